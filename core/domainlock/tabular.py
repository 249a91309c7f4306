"""Results as tables: for pandas, a notebook and a spreadsheet. Users' text stays text in each."""

import csv
import html
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame

TableRows = Sequence[Mapping[str, Any]]

_MOST_ROWS_SHOWN = 40


class Tabular:
    def rows(self) -> TableRows:
        """The figures, as numbers."""
        raise NotImplementedError

    def table(self) -> TableRows:
        """The figures, worded for people."""
        return self.rows()

    def remarks(self) -> list[str]:
        """The sentences that go with the table."""
        return []

    def to_frame(self) -> DataFrame:
        """The figures as a pandas DataFrame."""
        from pandas import DataFrame

        return DataFrame(self.rows())

    def _repr_html_(self) -> str:
        rows = self.table()
        more = [f"These are the first rows of {len(rows):,}. to_frame() has all."] * (len(rows) > _MOST_ROWS_SHOWN)
        paragraphs = "".join(f"<p>{html.escape(line)}</p>" for line in [*more, *self.remarks()])
        # The classes keep a notebook from reading dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{to_html(rows[:_MOST_ROWS_SHOWN])}{paragraphs}</div>'


def percent(share: float | None, digits: int = 1) -> str:
    return "" if share is None else f"{share:z.{digits}%}"


def to_html(rows: TableRows) -> str:
    def line(tag: str, cells: Iterable[object]) -> str:
        texts = ("" if cell is None else f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
        return f"<tr>{''.join(f'<{tag}>{html.escape(text)}</{tag}>' for text in texts)}</tr>"

    headings = dict.fromkeys(heading for row in rows for heading in row)
    return f"<table>{line('th', headings)}{''.join(line('td', map(row.get, headings)) for row in rows)}</table>"


def to_csv(rows: Iterable[Mapping[str, object]]) -> bytes:
    """For Excel, with a byte-order mark. Text that it would run as a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell

    text = io.StringIO()
    writer = csv.writer(text)
    for number, row in enumerate(rows):
        if number == 0:
            writer.writerow(row.keys())
        writer.writerow(map(inert, row.values()))
    return text.getvalue().encode("utf-8-sig", "replace")
