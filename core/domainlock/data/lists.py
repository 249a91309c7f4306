"""CSV and list files, which name images and give their labels."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from domainlock.data.decoding import ENDINGS
from domainlock.data.entry import Entry, Parts, parts_of
from domainlock.data.layout import Part, class_key, part_named
from domainlock.data.limits import MAX_FILES, require_few_files
from domainlock.errors import DataError

# The image that a cell names, if exactly one fits.
Find = Callable[[str], Entry | None]
Line = tuple[int, list[str]]

LIST_ENDINGS = (".csv", ".tsv", ".txt", ".lst")
_MAX_BYTES = 256 << 20
_LINES_SAMPLED = 300
_PATH_HEADING = re.compile("path|file( ?name| ?path)?|image( path| id)?|id")
_LABEL_HEADINGS = ("class name", "label name", "label", "labels", "class", "category", "target", "species")
_PART_HEADINGS = ("split", "part", "set", "subset", "partition")
_PATH_THEN_LABEL = re.compile(rf"(.*(?:{'|'.join(map(re.escape, ENDINGS))}))\s+(.*)", re.IGNORECASE)


class Row(NamedTuple):
    entry: Entry
    label: str | None
    part: Part | None
    domain: str | None
    group: str | None


class Table(NamedTuple):
    file: Entry
    rows: list[Row]
    missing: list[tuple[str, str]]  # (what a line names, reason)


def is_list(name: str) -> bool:
    return name.lower().endswith(LIST_ENDINGS)


class Finder:
    """Looks up what a list names among the images at hand. A list is often written for another machine's folders."""

    def __init__(self, images: Sequence[Entry]) -> None:
        self._by_ending: dict[Parts, list[Entry]] = defaultdict(list)
        for entry in images:
            *folders, name = map(_folded, entry.parts)
            for last in {name, name.rpartition(".")[0] or name}:
                for depth in range(len(folders) + 1):
                    self._by_ending[*folders[depth:], last].append(entry)

    def find(self, cell: str, listed_in: Parts) -> Entry | None:
        wanted = tuple(map(_folded, parts_of(cell)))
        for start in range(len(wanted)):
            found = self._by_ending.get(wanted[start:], [])
            # Folders may be dropped from the front only if that leaves none in dispute.
            found = [entry for entry in found if not start or len(wanted) - start >= min(2, len(entry.parts))]
            if len(found) > 1:
                exact = (*listed_in[:-1], *parts_of(cell))
                found = [entry for entry in found if entry.parts == exact] or [
                    entry for entry in found if part_named("/".join(entry.parts[:-1])) == part_named(listed_in[-1])
                ]
            if len(found) == 1:
                return found[0]
        return None


def read_table(file: Entry, find: Find) -> Table:
    if file.size > _MAX_BYTES:
        raise DataError(f"{file.name} is larger than {_MAX_BYTES >> 20} MB, too large for a list of images.")
    try:
        text = file.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise DataError(f"{file.name} is not UTF-8 text. Save it again as CSV UTF-8.") from None
    separator, paths = _layout(file.name, text, find)
    lines = _lines(text, separator, MAX_FILES + 2)
    require_few_files(len(lines) - 1, file.name)
    headings, lines = _split_heading(lines, paths, find)
    parts, domains = _column(headings, _PART_HEADINGS), _column(headings, ("domain",))
    groups = _column(headings, ("group",))
    labels = _label_column(file.name, headings, lines, {paths, parts, domains, groups})
    table = Table(file, [], [])
    for number, cells in lines:
        path, label, part, domain, group = (_cell(cells, at) for at in (paths, labels, parts, domains, groups))
        if entry := find(path):
            # Spreadsheets and pandas write whole numbers so when a column has a gap.
            label = re.sub(r"^(\d+)\.0+$", r"\1", " ".join(label.replace("\0", "").split()))
            row = Row(entry, label or None, part_named(part or file.parts[-1]), domain or None, group or None)
            table.rows.append(row)
        else:
            table.missing.append((path, f"Line {number} of {file.name} names it, but no one image fits that name."))
    return table


def _folded(name: str) -> str:
    return name.lower() if name.isascii() else class_key(name)


def _cell(cells: list[str], column: int | None) -> str:
    return cells[column] if column is not None and column < len(cells) else ""


def _lines(text: str, separator: str, most: int) -> list[Line]:
    """Those that hold something, with their numbers."""
    stream = io.StringIO(text, newline=None)
    is_spaced = separator == " "
    rows = map(_split_at_space, stream) if is_spaced else csv.reader(stream, delimiter=separator, skipinitialspace=True)
    lines: list[Line] = []
    try:
        for number, row in enumerate(rows, 1):
            cells = [cell.strip() for cell in row]
            lines += [(number, cells)] * any(cells)
            if len(lines) == most:
                break
    except csv.Error as error:
        raise DataError(f"The list cannot be read ({error}).") from None
    return lines


def _split_at_space(line: str) -> list[str]:
    """A path and a label may both hold spaces."""
    match = _PATH_THEN_LABEL.fullmatch(line.strip())
    return list(match.groups()) if match else line.split()


def _layout(name: str, text: str, find: Find) -> tuple[str, int]:
    """The separator, and the column of paths, under which the first lines name the most images."""
    merits = {}
    for separator in ",;\t ":
        lines = _lines(text, separator, _LINES_SAMPLED)
        for column in range(max((len(cells) for _, cells in lines), default=0)):
            cells = [_cell(cells, column) for _, cells in lines]
            if found := len(set(map(find, cells)) - {None}):
                # A column of row numbers or labels fits images that are named by number.
                whole = any(cell.lower().endswith(ENDINGS) for cell in cells)
                merits[separator, column] = (whole, bool(_PATH_HEADING.fullmatch(class_key(cells[0]))), found, -column)
    if not merits:
        raise DataError(f"{name} names none of the images in or below its folder.")
    return max(merits, key=merits.__getitem__)


def _split_heading(lines: list[Line], paths: int, find: Find) -> tuple[list[str], list[Line]]:
    """The heading is the last line before the data. Titles above it are passed over."""
    for index, (_, cells) in enumerate(lines):
        if _column(list(map(class_key, cells)), _LABEL_HEADINGS) is not None and not find(_cell(cells, paths)):
            return list(map(class_key, cells)), lines[index + 1 :]
        if find(path := _cell(cells, paths)) or path.lower().endswith(ENDINGS):
            return list(map(class_key, lines[index - 1][1])) if index else [], lines[index:]
    return [], lines


def _column(headings: list[str], wanted: Sequence[str]) -> int | None:
    return next((headings.index(name) for name in wanted if name in headings), None)


def _label_column(name: str, headings: list[str], lines: list[Line], taken: set[int | None]) -> int | None:
    if (named := _column(headings, _LABEL_HEADINGS)) is not None:
        return named
    used = {column for _, cells in lines for column, cell in enumerate(cells) if cell}
    others = sorted(column for column in used - taken if not headings or _cell(headings, column))
    if len(others) > 1:
        shown = ", ".join(_cell(headings or lines[0][1], column) for column in others[:8])
        raise DataError(f"It is unclear which column of {name} holds the classes ({shown}). Head it 'label'.")
    return others[0] if others else None
