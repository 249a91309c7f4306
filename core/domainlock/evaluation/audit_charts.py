"""Charts of an audit."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from domainlock.evaluation.audit import Access, AuditSetup, Finding
from domainlock.evaluation.plotting import GREY, PALETTE, SHARES, as_label, figure, rule

_LOOKS: dict[Access, tuple[str, str]] = {
    "answers": ("needs only answers", PALETTE[5]),
    "weights": ("needs the weights", PALETTE[4]),
    "labels": ("and labelled images", PALETTE[2]),
    "copying": ("trains a new network", PALETTE[6]),
}


def attack_figure(setup: AuditSetup, findings: Sequence[Finding], rows_to_come: bool = True) -> go.Figure:
    named = setup.attacks if rows_to_come else [found.probe for found in findings]
    titles = {name: as_label(setup.attacks[name].title) for name in named}

    def column(chosen: Sequence[Finding], field: str) -> dict[str, list[Any]]:
        return {"x": [getattr(found, field) for found in chosen], "y": [titles[found.probe] for found in chosen]}

    traces: list[Any] = []
    for access, (name, colour) in _LOOKS.items():
        chosen = [found for found in findings if setup.attacks[found.probe].access == access]
        bars = go.Bar(**column(chosen, "unauthorized_accuracy"), orientation="h", name=name, marker_color=colour)
        traces.append(bars)
    diamond = {"symbol": "diamond", "size": 11, "color": GREY, "line": {"color": "white", "width": 1}}
    controlled = [found for found in findings if found.control_accuracy is not None]
    traces.append(go.Scatter(**column(controlled, "control_accuracy"), mode="markers", name="control", marker=diamond))
    alt = "Unauthorized accuracy after each attack, between that of the locked and the unlocked network"
    x, height = SHARES | {"title": f"Unauthorized {setup.measure}"}, 130 + 25 * max(4, len(titles))
    y = {"categoryarray": list(titles.values()), "range": [len(titles) - 0.5, -1.3]}
    return figure(traces, alt, height, x, y, hovermode="y unified", barmode="overlay", **_marks(setup, "x"))


def effort_figure(setup: AuditSetup, finding: Finding) -> go.Figure:
    efforts, effort = [attempt.effort for attempt in finding.curve], setup.attacks[finding.probe].effort
    lines = {
        "unauthorized": {"color": PALETTE[2], "width": 3.5},
        "authorized": {"color": PALETTE[0], "width": 2},
        "control": {"color": GREY, "dash": "dot", "width": 2},
    }
    traces = [
        go.Scatter(x=efforts, y=shares, name=name, mode="lines+markers", line=line)
        for name, line in lines.items()
        if None not in (shares := [getattr(attempt, name) for attempt in finding.curve])
    ]
    x = {"title": as_label(effort.capitalize()), "tickvals": efforts, "rangemode": "tozero"}
    y = SHARES | {"title": "Held-out accuracy" if setup.measure == "accuracy" else "Accuracy or agreement"}
    return figure(traces, "Accuracy against the attack's effort", 320, x, y, **_marks(setup, "y"))


def _marks(setup: AuditSetup, axis: str) -> dict[str, Any]:
    """At the locked and the unlocked network's unauthorized accuracy."""
    across, side = ("y", "center") if axis == "x" else ("x", "right")
    levels = {"locked": setup.shipped.unauthorized, "unlocked": setup.unlocked.unauthorized}
    note = {"showarrow": False, "font": {"color": GREY}, f"{across}ref": "paper", across: 1, "yanchor": "top"}
    notes = [note | {"text": name, axis: at, "xanchor": side} for name, at in levels.items()]
    return {"shapes": [rule(axis, at) for at in levels.values()], "annotations": notes}
