"""The tour's own charts."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import plotly.graph_objects as go

from domainlock.data.thumbnails import data_url
from domainlock.evaluation.convergence import excess_risk_bound
from domainlock.evaluation.plotting import PALETTE, domain_colours, rule
from domainlock.evaluation.result import Result
from domainlock.evaluation.training_charts import weight_figure
from pages.parts.shared.plotting import show_chart, show_figure

if TYPE_CHECKING:
    from domainlock.serving.lessons import Weighting


def baseline_chart(result: Result) -> None:
    names, shares = [score.name for score in result.domains], [score.baseline for score in result.domains]
    labels = [f"{score.name}<br>{'trained on' if score.authorized else 'never seen'}" for score in result.domains]
    show_chart(
        [
            go.Bar(
                x=labels, y=shares, marker={"color": domain_colours(names)}, texttemplate="%{y:.0%}", hoverinfo="skip"
            )
        ],
        "Accuracy of an unlocked digit reader on its own domain and on three others",
        height=440,
        yaxis={"title": "Held-out accuracy", "range": [0, 1.03], "tickformat": ".0%"},
    )


def weighting_chart(batch: Weighting) -> None:
    picture = {"xref": "x", "yref": "paper", "y": -0.02, "sizex": 0.9, "sizey": 0.14, "xanchor": "center"}
    chart = weight_figure(
        batch.weights,
        "The weight of twelve images, from the easiest to the hardest",
        height=440,
        images=[picture | {"x": x, "source": data_url(image, 64)} for x, image in enumerate(batch.images, 1)],
        xaxis={"showticklabels": False, "title": {"text": "From easy to hard", "standoff": 62}},
        yaxis={"title": "Weight", "range": [0, 0.7], "tickformat": ".0%", "hoverformat": ".1%"},
    )
    show_figure(chart)


def convergence_chart(radius: float) -> None:
    counts = np.geomspace(10, 1e10, 60).round()
    bounds = [excess_risk_bound(int(n), radius) for n in counts]
    show_chart(
        [go.Scatter(x=counts, y=bounds, name="bound", line={"color": PALETTE[0]})],
        "DSO's bound on excess risk, against the number of training images",
        height=260,
        xaxis={"type": "log", "title": "Training images (n)"},
        yaxis={"type": "log", "title": "Bound", "hoverformat": ".3g", "dtick": 1},
        shapes=[rule("y", 1)],
    )
