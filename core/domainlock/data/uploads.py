"""Files that came through a browser or from Python. Each lies in a folder named by its content, never its name."""

import hashlib
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePath, PurePosixPath

from domainlock.data.archives import ENDINGS
from domainlock.data.entry import parts_of
from domainlock.data.image_cache import forget_images
from domainlock.data.limits import require_few_files
from domainlock.storage import uploads_folder, write_atomically

_NAME_FILE = "name.txt"
_WEIGHTS_FILE = "weights.safetensors"


def keep_archive(name: str, content: bytes) -> Path:
    ending = next((ending for ending in ENDINGS if name.lower().endswith(ending)), ".zip")
    write_atomically(path := _folder(name, [content]) / f"images{ending}", content)
    return path


def keep_folder(files: Sequence[tuple[str, bytes]]) -> Path:
    """From each file's path within the uploaded folder, and its content."""
    require_few_files(len(files), "The upload")
    tops = {parts[0] if len(parts := parts_of(name)) > 1 else "" for name, _ in files}
    return keep_files((len(tops) == 1 and tops.pop()) or "uploaded images", dict(files).items())


def keep_files(title: str, files: Iterable[tuple[str, bytes]]) -> Path:
    """As one zip, without holding them in memory. The same files give the same zip."""
    uploads_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=uploads_folder()) as scratch:

        def written() -> Iterator[bytes]:
            with zipfile.ZipFile(draft, "w") as archive:
                for name, content in files:
                    archive.writestr(zipfile.ZipInfo("/".join(parts_of(name)) or "unnamed"), content)
                    yield from (name.encode(), content)

        draft = Path(scratch, "draft")
        if not (path := _folder(title, written()) / "images.zip").exists():  # Its decoded images stay cached.
            draft.replace(path)
    return path


def keep_weights(name: str, content: bytes) -> Path:
    if not (path := _folder(name, [content]) / _WEIGHTS_FILE).exists():
        write_atomically(path, content)
    return path


def uploaded_archives() -> list[Path]:
    """Oldest first."""
    return sorted(uploads_folder().glob("*/images.*"), key=lambda path: path.stat().st_mtime)


def delete_upload(archive: Path, keep_name: bool = False) -> None:
    """With the decoded copies of its images. Runs that used it still need its name."""
    if archive.parent.parent == uploads_folder():
        forget_images(archive)
        archive.unlink(missing_ok=True)
        if not keep_name:
            shutil.rmtree(archive.parent, ignore_errors=True)


def shown_path(path: Path) -> PurePath:
    """For showing only: an upload's own name in place of the file that holds it."""
    if not path.is_relative_to(uploads_folder()) or len(parts := path.relative_to(uploads_folder()).parts) < 2:
        return path
    name_file = uploads_folder() / parts[0] / _NAME_FILE
    name = name_file.read_text("utf-8") if name_file.exists() else "deleted upload"
    return PurePosixPath("/", parts[0][:6], name, *parts[2:])


def upload_of(location: str) -> Path | None:
    """The archive that holds a domain, or held it."""
    path = Path(location)
    return next((above for above in (path, *path.parents) if above.parent.parent == uploads_folder()), None)


def _folder(name: str, contents: Iterable[bytes]) -> Path:
    digest = hashlib.sha256(name.encode(errors="replace"))
    for content in contents:
        digest.update(content)
    folder = uploads_folder() / digest.hexdigest()[:24]
    write_atomically(folder / _NAME_FILE, ("upload", *parts_of(name))[-1].encode(errors="replace"))
    return folder
