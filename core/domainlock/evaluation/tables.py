"""A comparison's rows as CSV and as LaTeX. Users' names stay text in both."""

from domainlock.evaluation.comparison import Cell, Spread
from domainlock.tabular import TableRows

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " ", "\r": " "}
    | {"±": r"$\pm$"}
)


def as_words(rows: TableRows) -> list[dict[str, str]]:
    return [{heading: "" if cell is None else str(cell) for heading, cell in row.items()} for row in rows]


def as_numbers(rows: TableRows) -> list[dict[str, Cell]]:
    """A mean and its deviation get a column each."""

    spread = {heading for row in rows for heading, cell in row.items() if isinstance(cell, Spread)}

    def cells(heading: str, cell: Spread | Cell) -> dict[str, Cell]:
        if not isinstance(cell, Spread):
            return {heading: cell} | ({f"{heading}, deviation": None} if heading in spread else {})
        return {heading: round(cell.mean, 3), f"{heading}, deviation": cell.deviation and round(cell.deviation, 3)}

    return [{key: value for item in row.items() for key, value in cells(*item).items()} for row in rows]


def as_latex(rows: TableRows) -> str:
    """It needs the booktabs package."""
    words = as_words(rows)
    head, *body = (
        " & ".join(cell.translate(_LATEX) for cell in row) + r" \\"
        for row in (words[0], *(row.values() for row in words))
    )
    columns = "".join("l" if isinstance(cell, str) else "r" for cell in rows[0].values())
    lines = [
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        head,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
