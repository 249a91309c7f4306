"""A public set is fetched once, and kept as a zip for each domain."""

import sys
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from filelock import FileLock

from domainlock.data.layout import class_key
from domainlock.data.public.sets import PUBLIC, SETS, PublicImage, PublicSet
from domainlock.errors import DataError
from domainlock.progress import Begin, shown_progress
from domainlock.storage import atomic_file, cache_folder


def is_fetched(domain: str) -> bool:
    return _file(domain).exists()


def fetched(domain: str) -> Path:
    if not is_fetched(domain):
        fetch(PUBLIC[domain])
    return _file(domain)


def fetch(name: str, archive: Path | None = None, begin: Begin | None = None) -> list[str]:
    """Returns the set's domains that are now at hand. Without `begin`, terms and progress go to standard error."""
    if (found := SETS.get(name := PUBLIC.get(name, name))) is None:
        raise DataError(f"There is no public set '{name}'. Choose from: {', '.join(SETS)}.")
    with FileLock(cache_folder() / "public" / f"{name}.lock"), ExitStack() as stack:
        if archive is None and all(map(is_fetched, found.domains)):
            return list(found.domains)
        if archive is None and found.repository is None:
            raise DataError(
                f"{found.title} has no dependable link. Get {found.archive}, and run: "
                f"domainlock fetch {name} --from ARCHIVE"
            )
        # Imported late: every run loads this module, and few of them fetch.
        from domainlock.data.public import by_hand, hub

        if begin is None:
            print(found.about, file=sys.stderr)
            begin = stack.enter_context(shown_progress())
        _keep(found, by_hand.samples(found, archive, begin) if archive else hub.samples(name, found, begin))
    return [domain for domain in found.domains if is_fetched(domain)]


def _file(domain: str) -> Path:
    return cache_folder() / "public" / f"{domain}.zip"


def _keep(found: PublicSet, samples: Iterable[PublicImage]) -> None:
    """All of the zips appear at the end, or none does."""
    domains = {class_key(theirs): ours for ours, theirs in found.domains.items()}
    zips: dict[str, zipfile.ZipFile] = {}
    with ExitStack() as stack:
        for number, sample in enumerate(samples):
            if (domain := domains.get(class_key(sample.domain))) is None:
                raise DataError(f"This copy of {found.title} has an unexpected domain, {sample.domain}.")
            if domain not in zips:
                file = stack.enter_context(atomic_file(_file(domain)))
                zips[domain] = stack.enter_context(zipfile.ZipFile(file, "w"))
            if label := found.renamed.get(sample.label, sample.label):
                ending = "png" if sample.content.startswith(b"\x89PNG") else "jpg"
                zips[domain].writestr(zipfile.ZipInfo(f"{sample.part}/{label}/{number}.{ending}"), sample.content)
    if not zips:
        raise DataError(f"No image of {found.title} was found. It needs {found.archive or 'domain/class/image'}.")
