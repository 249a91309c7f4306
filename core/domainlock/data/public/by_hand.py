"""A public set from an archive or folder that the user has got from its authors."""

import io
from collections.abc import Iterator
from pathlib import Path

import scipy.io
from PIL import Image

from domainlock.data.decoding import ENDINGS
from domainlock.data.entry import Entry
from domainlock.data.files import holds_files, list_files
from domainlock.data.layout import class_key, part_named
from domainlock.data.public.sets import PublicImage, PublicSet
from domainlock.errors import DataError
from domainlock.progress import Begin

_SYNTH_DIGITS = ("synth_train_32x32.mat", "synth_test_32x32.mat")


def samples(found: PublicSet, archive: Path, begin: Begin) -> Iterator[PublicImage]:
    if not archive.exists() or not holds_files(archive):
        raise DataError(f"{archive} is no folder or archive.")
    progress, entries = begin(f"Reading {archive.name}"), list_files(archive)
    domains = set(map(class_key, found.domains.values()))
    for done, entry in enumerate(entries, 1):
        folders = (archive.name, *entry.parts[:-1])
        if entry.parts[-1] in _SYNTH_DIGITS and "syn-d" in found.domains:
            yield from _matlab_digits(entry)
        elif entry.parts[-1].lower().endswith(ENDINGS) and len(folders) > 1:
            # The last folder is the class, which in VisDA may be "train" too.
            *above, label = folders
            place = next((place for place in reversed(range(len(above))) if class_key(above[place]) in domains), None)
            if place is not None or "" in domains:
                part = part_named("/".join(above[1 if place is None else place + 1 :])) or "train"
                yield PublicImage("" if place is None else above[place], part, label, entry.read())
        progress(done, len(entries))


def _matlab_digits(entry: Entry) -> Iterator[PublicImage]:
    """SVHN's format: X is (32, 32, 3, n), and a label of 10 means zero."""
    with entry.open() as file:
        try:
            arrays = scipy.io.loadmat(io.BytesIO(file.read(entry.size)))
            images, labels = arrays["X"].transpose(3, 0, 1, 2), arrays["y"].ravel()
        except (KeyError, ValueError, OSError, scipy.io.matlab.MatReadError) as error:
            raise DataError(f"{entry.name} is damaged ({error}).") from None
    for pixels, label in zip(images, labels, strict=True):
        Image.fromarray(pixels).save(content := io.BytesIO(), "PNG", compress_level=1)
        yield PublicImage("", part_named(entry.parts[-1]) or "train", str(int(label) % 10), content.getvalue())
