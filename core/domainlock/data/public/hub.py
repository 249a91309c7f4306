"""A public set from its Parquet files on huggingface.co."""

import json
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow.parquet
from huggingface_hub import HfApi, hf_hub_download
from huggingface_hub.utils import tqdm

from domainlock.data.public.sets import PublicImage, PublicSet
from domainlock.errors import DataError, downloading
from domainlock.progress import Begin
from domainlock.storage import cache_folder

_SECONDS_TO_ANSWER = 5


def samples(name: str, found: PublicSet, begin: Begin) -> Iterator[PublicImage]:
    folder = cache_folder() / "public" / f"{name}.download"  # Kept after a failure, so that a new try goes on.
    for file in _download(name, found, folder, begin):
        part = _part(file.name)
        yield from _rows(file, part, begin(f"Unpacking {found.title}, {part}"))
    shutil.rmtree(folder)


def _part(file_name: str) -> str:
    return file_name.split("-")[0]


def _download(name: str, found: PublicSet, folder: Path, begin: Begin) -> list[Path]:
    assert found.repository is not None
    problem = f"{found.title} is not cached, and could not be fetched from huggingface.co."
    advice = f"Connect once and run `domainlock fetch {name}`, or give a folder or archive of your own copy."
    with downloading(DataError, f"{problem} {advice}"):
        # One short request first: on a dead link, a download would retry for minutes.
        info = HfApi().dataset_info(found.repository, timeout=_SECONDS_TO_ANSWER)
        files = [
            str(path)
            for path in sorted(PurePosixPath(sibling.rfilename) for sibling in info.siblings or [])
            if (str(path.parent), path.suffix) == (found.folder, ".parquet") and _part(path.name) in ("train", "test")
        ]
        paths = []
        for number, file in enumerate(files, 1):
            bar = _bar(begin(f"Downloading {found.title}, file {number} of {len(files)}"))
            where: dict[str, Any] = {"repo_type": "dataset", "revision": info.sha, "local_dir": folder}
            paths.append(Path(hf_hub_download(found.repository, file, tqdm_class=bar, **where)))
        return paths


def _bar(progress: Callable[[int, int], None]) -> Any:
    class Bar(tqdm):
        def __init__(self, *_: object, **options: Any) -> None:
            super().__init__(total=options.get("total"), initial=options.get("initial", 0), disable=True)

        def update(self, count: float | None = 1) -> None:
            self.n += count or 0
            progress(int(self.n), int(self.total or 0))

    return Bar


def _rows(file: Path, part: str, progress: Callable[[int, int], None]) -> Iterator[PublicImage]:
    """The `datasets` library records in the schema which column holds images, and the names of numbered classes."""
    try:
        with pyarrow.parquet.ParquetFile(file) as table:
            features = json.loads(table.schema_arrow.metadata[b"huggingface"])["info"]["features"]
            image = next(column for column, feature in features.items() if feature.get("_type") == "Image")

            def named(row: dict[str, Any], column: str) -> str:
                names = features.get(column, {}).get("names")
                return str(names[row[column]] if names else row.get(column, ""))

            rows = (row for batch in table.iter_batches(256) for row in batch.to_pylist())
            for done, row in enumerate(rows, 1):
                yield PublicImage(named(row, "domain"), part, named(row, "label"), row[image]["bytes"])
                progress(done, table.metadata.num_rows)
    except (KeyError, TypeError, ValueError, StopIteration) as error:
        file.unlink()
        raise DataError(f"{file.name} is damaged, or is laid out in a new way ({error!r}).") from None
