"""The tour's own charts."""

from typing import TYPE_CHECKING

import numpy as np
import plotly.graph_objects as go

from domainlock.data.thumbnails import data_url
from domainlock.evaluation.plotting import GREY, PALETTE, SHARES, bound_figure, domain_colours, figure
from domainlock.evaluation.published import excess_risk_bound
from domainlock.evaluation.result import Result
from domainlock.evaluation.training_charts import weight_figure
from pages.parts.shared.widgets import show_figure

if TYPE_CHECKING:
    from domainlock.serving.lessons import Weighting


_LEVEL = {"tickangle": 0}


def _labels(result: Result) -> list[str]:
    """Narrow enough for a phone."""
    return [
        f"{score.name.removesuffix('-digits').removesuffix('-5k')}<br>({'seen' if score.authorized else 'new'})"
        for score in result.domains
    ]


def baseline_chart(result: Result) -> None:
    names, shares = [score.name for score in result.domains], [score.baseline for score in result.domains]
    bars = go.Bar(
        x=_labels(result), y=shares, marker_color=domain_colours(names), texttemplate="%{y:.0%}", hoverinfo="skip"
    )
    alt = "Accuracy of an unlocked digit reader on its own domain and on three others"
    show_figure(figure([bars], alt, 440, _LEVEL, y=SHARES | {"title": "Held-out accuracy"}))


def dso_chart(printed: Result, default: Result) -> None:
    names = _labels(default)
    shares = {
        "No lock": ([score.baseline for score in default.domains], GREY),
        "DSO as printed": ([score.network for score in printed.domains], PALETTE[4]),
        "DSO with a restyled batch": ([score.network for score in default.domains], PALETTE[0]),
    }
    bars = [
        go.Bar(x=names, y=values, name=name, marker_color=colour, texttemplate="%{y:.0%}", hoverinfo="skip")
        for name, (values, colour) in shares.items()
    ]
    alt = "Accuracy on each domain with no lock, with DSO as printed, and with DSO on a restyled batch"
    show_figure(figure(bars, alt, 280, _LEVEL, y=SHARES | {"title": "Accuracy"}))


def weighting_chart(batch: Weighting) -> None:
    picture = {"xref": "x", "yref": "paper", "y": -0.02, "sizex": 0.9, "sizey": 0.24, "xanchor": "center"}
    images = [picture | {"x": x, "source": data_url(image, 64)} for x, image in enumerate(batch.images, 1)]
    x = {"showticklabels": False, "title": {"text": "From easy to hard", "standoff": 62}}
    y, alt = SHARES | {"title": "Weight", "range": [0, 0.85]}, "The weight of twelve images, from easiest to hardest"
    show_figure(weight_figure(batch.weights, alt, height=270, x=x, y=y, images=images))


def convergence_chart(radius: float) -> None:
    counts = np.geomspace(10, 1e10, 60).round()
    bounds = [excess_risk_bound(int(n), radius) for n in counts]
    alt = "DSO's bound on excess risk, against the number of training images"
    show_figure(bound_figure(counts, bounds, alt, "Training images (n)", "Bound"))
