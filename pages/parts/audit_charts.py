"""The Audit page's charts."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from domainlock.analysis.audit.findings import PROBES, Access, AuditSetup, Finding
from pages.parts.plotting import GREY, PALETTE, show_chart

_LOOKS: dict[Access, tuple[str, str]] = {
    "answers": ("needs only answers", PALETTE[5]),
    "weights": ("needs the weights", PALETTE[4]),
    "labels": ("and labelled images", PALETTE[2]),
}
_SHARES = {"range": [-0.02, 1.03], "tickformat": ".0%", "hoverformat": ".1%"}


def probe_chart(setup: AuditSetup, findings: Sequence[Finding]) -> None:
    def column(chosen: list[Finding], field: str) -> dict[str, list[Any]]:
        return {"x": [getattr(found, field) for found in chosen], "y": [PROBES[found.probe].title for found in chosen]}

    traces: list[Any] = [
        go.Bar(
            **column([found for found in findings if found.access == access], "unauthorized_accuracy"),
            orientation="h", name=name, marker={"color": colour},
        )
        for access, (name, colour) in _LOOKS.items()
    ]  # fmt: skip
    diamond = {"symbol": "diamond", "size": 11, "color": GREY, "line": {"color": "white", "width": 1}}
    traces.append(go.Scatter(**column([*findings], "control_accuracy"), mode="markers", name="control", marker=diamond))
    show_chart(
        traces,
        "Unauthorized accuracy after each probe, between that of the locked and the unlocked network",
        height=430,
        hovermode="y unified",
        barmode="overlay",
        xaxis=_SHARES | {"title": f"Unauthorized {setup.measure}"},
        yaxis={"categoryarray": [probe.title for probe in PROBES.values()], "range": [len(PROBES) - 0.5, -1.3]},
        **_marks(setup, "x"),
    )


def effort_chart(setup: AuditSetup, finding: Finding) -> None:
    efforts = [attempt.effort for attempt in finding.curve]
    lines = {
        "unauthorized": {"color": PALETTE[2], "width": 3.5},
        "authorized": {"color": PALETTE[0], "width": 2},
        "control": {"color": GREY, "dash": "dot", "width": 2},
    }
    show_chart(
        [
            go.Scatter(x=efforts, y=shares, name=name, mode="lines+markers", line=line)
            for name, line in lines.items()
            if None not in (shares := [getattr(attempt, name) for attempt in finding.curve])
        ],
        "Accuracy against the probe's effort",
        height=320,
        xaxis={"title": PROBES[finding.probe].effort.capitalize(), "tickvals": efforts, "rangemode": "tozero"},
        yaxis=_SHARES | {"title": "Held-out accuracy" if setup.measure == "accuracy" else "Accuracy or agreement"},
        **_marks(setup, "y"),
    )


def _marks(setup: AuditSetup, axis: str) -> dict[str, Any]:
    """Dashed lines at the locked and the unlocked network's unauthorized accuracy."""
    across = "y" if axis == "x" else "x"
    levels = {"locked": setup.shipped.unauthorized, "unlocked": setup.unlocked.unauthorized}
    rule = {"type": "line", "line": {"color": GREY, "width": 1, "dash": "dash"}, f"{across}ref": "paper"}
    note = {"showarrow": False, "font": {"color": GREY}, f"{across}ref": "paper", across: 1, "yanchor": "top"}
    return {
        "shapes": [rule | {f"{across}0": 0, f"{across}1": 1, f"{axis}0": at, f"{axis}1": at} for at in levels.values()],
        "annotations": [
            note | {"text": name, axis: at, "xanchor": "left" if axis == "x" else "right"}
            for name, at in levels.items()
        ],
    }
