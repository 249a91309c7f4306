"""A domain's images, with the class and part of each, before any is decoded."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from domainlock.data.archives import is_archive
from domainlock.data.decoding import ENDINGS
from domainlock.data.entry import Entry, Parts, parts_of
from domainlock.data.files import file_entry, holds_files, list_files
from domainlock.data.layout import DomainFolders, Folders, Part, class_key, place, without_part
from domainlock.data.lists import Finder, Row, Table, is_list, read_table
from domainlock.data.naming import container_of
from domainlock.errors import DataError, SeveralDomainsError

_MOST_LISTS = 50  # More text files than this are notes on single images.


class Listed(NamedTuple):
    entry: Entry
    label: str | None
    part: Part | None
    group: str | None = None


@dataclass(frozen=True)
class Listing:
    images: list[Listed]
    skipped: list[tuple[str, str]]  # (file, reason)
    lists: list[str] = field(default_factory=list)  # The files that the labels come from, if not from folders.

    @property
    def held_out(self) -> Part:
        """The part to test on. An unlabelled test part, as competitions have, cannot score a labelled domain."""
        labelled = {image.part for image in self.images if image.label is not None}
        return "test" if "test" in (labelled or {image.part for image in self.images}) else "val"


def find_domains(location: str) -> list[str]:
    """The location itself, or the several domains inside it."""
    try:
        list_domain(location)
    except SeveralDomainsError as error:
        return error.choices
    return [location]


def list_domain(location: str) -> Listing:
    container, inner = container_of(location)
    if not holds_files(container):
        return _from_list(_table_on_host(container), inner, location)
    files = list_files(container)
    if not files:
        raise DataError(f"{location} holds no files.")
    problems = {entry: problem for entry in files if (problem := _why_no_image(entry))}
    images = [entry for entry in files if entry not in problems]
    if not images and container.is_dir() and (archives := [entry for entry in files if is_archive(entry.name)]):
        raise SeveralDomainsError(f"{location} holds archives.", [f"{location}/{entry.name}" for entry in archives])
    lists, finder = [entry for entry in problems if is_list(entry.name)], cache(partial(Finder, images))

    def read(file: Entry) -> Table:
        return read_table(file, lambda cell: finder().find(cell, file.parts))

    if chosen := next((file for file in lists if inner[: len(file.parts)] == file.parts), None):
        return _from_list(read(chosen), inner[len(chosen.parts) :], location)
    folders = _inside(files, inner)
    if not folders:
        raise DataError(f"{container.name} has no folder or list {'/'.join(inner)}.")
    tables = []
    # A competition's sample submission holds made-up labels.
    for file in (file for file in lists if len(lists) <= _MOST_LISTS and "submission" not in file.name.lower()):
        try:
            tables.append(read(file))
        except DataError as error:
            problems[file] = str(error)
    placed = _placed({entry: path for entry, path in folders.items() if entry not in problems}, location, container)
    skipped = [(entry.name, problem) for entry, problem in problems.items() if entry in folders]
    return _with_lists(Listing(placed, skipped), tables, str(container))


def _why_no_image(entry: Entry) -> str | None:
    try:
        if not entry.parts[-1].lower().endswith(ENDINGS):
            entry.require_image()
    except DataError as error:
        return str(error)
    return None


def _inside(files: list[Entry], inner: Parts) -> dict[Entry, Folders]:
    """The files below the shallowest folders called `inner`, and their other folders."""
    for start in range(max(len(entry.parts) for entry in files)):
        end = start + len(inner)
        folders = ((entry, entry.parts[:-1]) for entry in files)
        if found := {entry: path[:start] + path[end:] for entry, path in folders if path[start:end] == inner}:
            return found
    return {}


def _placed(folders: dict[Entry, Folders], location: str, container: Path) -> list[Listed]:
    try:
        placements = place(set(folders.values()))
    except DomainFolders as found:
        # In an archive, a domain's name finds it in every part.
        above = () if found.within_parts and not container.is_dir() else found.above
        raise SeveralDomainsError(
            f"{' and '.join(found.names[:2])} hold folders of the same names, so they seem to be domains.",
            ["/".join((location, *above, name)) for name in found.names],
        ) from None
    return [Listed(entry, *placements[path]) for entry, path in folders.items()]


def _with_lists(by_folder: Listing, tables: list[Table], container: str) -> Listing:
    """Lists that lie among the images label them where folders do not, and may name the test part."""
    own = {image.entry: image for image in by_folder.images}
    tables = [table._replace(rows=rows) for table in tables if (rows := _of_use(table.rows, own))]
    rows = [row for table in tables for row in table.rows]
    names = [table.file.name for table in tables if any(row.label for row in table.rows)]
    if len({image.label for image in own.values()} - {None}) > 1:
        pairs = {(own[row.entry].label, class_key(row.label)) for row in rows if row.label}
        if any(len(set(side)) < len(pairs) for side in zip(*pairs, strict=True)):
            raise SeveralDomainsError(
                f"{names[0]} gives other classes than the folders do. To go by the folders, remove it.",
                [f"{container}/{name}" for name in names],
            )
        rows, names = [row._replace(label=own[row.entry].label) for row in rows], []
    elif len({without_part(Path(name).stem) for name in names}) > 1:
        raise SeveralDomainsError("There are several lists.", [f"{container}/{name}" for name in names])
    elif names:
        own = {entry: image._replace(label=None) for entry, image in own.items()}
    if not rows:
        return by_folder
    _require_one_domain(rows, f"{container}/{tables[0].file.name}")
    listed, skipped = _settled(rows, {entry: image.part for entry, image in own.items()})
    used, named = {table.file.name for table in tables}, {row.entry for row in rows}
    skipped += [file for file in by_folder.skipped if file[0] not in used]
    skipped += [line for table in tables for line in table.missing]
    images = [*listed, *(image for entry, image in own.items() if entry not in named)]
    return Listing(sorted(images, key=lambda image: image.entry.parts), skipped, names)


def _of_use(rows: list[Row], images: Collection[Entry]) -> list[Row]:
    """Those about these images, if they give classes or groups. Captions and the like differ from image to image."""
    rows = [row for row in rows if row.entry in images]
    counts = Counter(row.label for row in rows if row.label)
    if 0 < len(counts) < counts.total():
        return rows
    return [row._replace(label=None) for row in rows if row.group]


def _from_list(table: Table, inner: Parts, location: str) -> Listing:
    """Only the images that the list names. If it gives no labels, their folders do."""
    rows = [row for row in table.rows if not inner or parts_of(row.domain or "") == inner]
    if not rows:
        raise DataError(f"{table.file.name} has no domain {'/'.join(inner)}.")
    _require_one_domain(rows, location)
    if not (labelled := any(row.label for row in rows)):
        placed = _placed({row.entry: row.entry.parts[:-1] for row in rows}, location, Path())
        labels = {image.entry: image.label for image in placed}
        rows = [row._replace(label=labels[row.entry]) for row in rows]
    images, skipped = _settled(rows, {})
    return Listing(images, skipped + table.missing, [table.file.name] * labelled)


def _table_on_host(file: Path) -> Table:
    """The user chose this list, so it may name images anywhere on the machine."""
    if not is_list(file.name):
        raise DataError(f"{file} is no folder, archive (zip, tar or tar.gz) or list (CSV, TSV or TXT).")
    finder = cache(lambda: Finder([entry for entry in list_files(file.parent) if not is_list(entry.name)]))
    at = cache(lambda path: file_entry(path, parts_of(os.path.relpath(path, file.parent))))

    def find(cell: str) -> Entry | None:
        path = os.path.normpath(file.parent / cell.replace("\\", "/"))
        if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a long cell.)
            return at(path)
        near = finder().find(cell, (file.name,))
        return near and at(str(file.parent.joinpath(*near.parts)))

    return read_table(file_entry(file, (file.name,)), find)


def _require_one_domain(rows: Sequence[Row], location: str) -> None:
    if len(domains := sorted({row.domain for row in rows if row.domain})) > 1:
        raise SeveralDomainsError("The list names several domains.", [f"{location}/{name}" for name in domains])


def _settled(rows: Sequence[Row], usual_parts: dict[Entry, Part | None]) -> tuple[list[Listed], list[tuple[str, str]]]:
    """Each image once. One that is listed under two classes is skipped."""
    kept: dict[Entry, Listed] = {}
    disputed = {}
    for row in rows:
        earlier = kept.get(row.entry, Listed(row.entry, None, usual_parts.get(row.entry)))
        if earlier.label and row.label and class_key(earlier.label) != class_key(row.label):
            disputed[row.entry] = f"It is listed both as {earlier.label} and as {row.label}."
        part = earlier.part if earlier.part == "test" else row.part or earlier.part
        kept[row.entry] = Listed(row.entry, earlier.label or row.label, part, earlier.group or row.group)
    images = sorted((image for image in kept.values() if image.entry not in disputed), key=lambda i: i.entry.parts)
    return images, [(entry.name, reason) for entry, reason in disputed.items()]
