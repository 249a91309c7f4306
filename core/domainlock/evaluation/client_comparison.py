"""Clients' runs side by side: means and deviations over seeds, each beside its unadapted vendor."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import plotly.graph_objects as go

from domainlock.evaluation.comparison import Cell, Compared, Spread, variant_names
from domainlock.evaluation.open_set import OpenSetResult
from domainlock.evaluation.plotting import GREY, PALETTE, as_label, figure
from domainlock.tabular import TableRows

READING = (
    "Percent on the unlabelled images that each client adapted to, as mean ± standard deviation over seeds. “In doubt” "
    "counts the runs whose method said that it could not tell something."
)


@dataclass(frozen=True)
class ClientSummary(Compared):
    target: str
    vendor_seed: int | None
    result: OpenSetResult


def client_table(runs: Sequence[ClientSummary]) -> list[dict[str, Spread | Cell]]:
    """A run that was repeated counts once, by the first given: repeats would shrink the error bars."""
    variants = variant_names(runs)
    groups: dict[tuple[str, ...], dict[object, OpenSetResult]] = defaultdict(dict)
    for run in runs:
        key = variants[run.id], " + ".join(run.source), run.target, repr(sorted(run.settings.items()))
        groups[key].setdefault((run.seed, run.vendor_seed), run.result)
    rows: list[dict[str, Spread | Cell]] = []
    for (variant, source, target, _), by_seed in sorted(groups.items()):
        results = list(by_seed.values())
        after = {name: _spread([one.after.named()[name] for one in results]) for name in results[0].after.named()}
        vendor = {"Vendor's HOS": _spread([one.before.hos if one.before else None for one in results])}
        counts = {"Seeds": len(results), "In doubt": sum(bool(one.doubts) for one in results)}
        rows.append({"Method": variant, "Source": source, "Target": target, **vendor, **after, **counts})
    return rows


def client_figure(rows: TableRows) -> go.Figure:
    """Of the rows that have a HOS."""
    bars, places = [], list(range(len(rows)))
    for name, heading, colour in (("unadapted vendor", "Vendor's HOS", GREY), ("adapted", "HOS", PALETTE[0])):
        means, deviations = zip(*(row[heading] for row in rows), strict=True)
        looks = {"orientation": "h", "marker_color": colour, "error_x": {"array": deviations, "thickness": 1}}
        bars.append(go.Bar(x=means, y=places, name=name, **looks))
    names = [as_label(f"{row['Source']} → {row['Target']}") + f"<br>{as_label(row['Method'])}" for row in rows]
    x = {"title": "HOS", "range": [0, 103], "ticksuffix": "%", "hoverformat": ".1f"}
    y = {"tickvals": places, "ticktext": names, "autorange": "reversed"}
    return figure(bars, "HOS before and after adapting", 110 + 52 * len(rows), x, y, hovermode="y unified")


def _spread(shares: Sequence[float | None]) -> Spread | None:
    return None if None in shares else Spread.of(share or 0 for share in shares)
