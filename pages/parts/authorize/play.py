"""One image, shifted by hand, while the guard's decision follows."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from domainlock.data.decoding import Pixels, pixels_of
from domainlock.data.shifting import Shift
from domainlock.errors import UnreadableImageError
from domainlock.evaluation.plotting import GREY, PALETTE
from domainlock.runs.stored import Stored
from pages.parts.authorize.decision_cards import decision_card
from pages.parts.authorize.drawing import drawing_input
from pages.parts.shared.access import access
from pages.parts.shared.notices import notice
from pages.parts.shared.plotting import show_chart
from pages.parts.shared.uploading import picture_input

if TYPE_CHECKING:
    from domainlock.evaluation.explaining import Explainer

_ANOTHER_DOMAIN = (
    "A drawn or photographed image is often **another domain**: its pen, light and framing differ from those of the "
    "authorized images. If it is refused, the lock is doing its job."
)


def play(run: Stored, explainer: Explainer) -> None:
    origin, answer, sliders = st.columns([3, 4, 3], gap="medium")  # On a phone, the answer lies between the two.
    with origin:
        pixels = _image_input(run, explainer)
    with sliders:
        shift = _shift_input()
    with answer:
        if pixels is None:
            st.info("The decision appears here, and follows the sliders.", title="No image yet")
            return
        (found,) = explainer.explain([("Your image", shift.apply(pixels))])
        with st.container(border=True, key="decision-0"):
            decision_card(found, run)
        _p_value_chart(found.decision.p_value or 0, explainer.model.refusal_rate, len(explainer.model.calibration))


def _image_input(run: Stored, explainer: Explainer) -> Pixels | None:
    samples = explainer.gallery.samples if explainer.gallery and access().sees_images_of(run) else {}
    ways = ["Sample"] * bool(samples) + ["Draw", "Camera", "Upload"]
    way = st.segmented_control("Image", ways, default=ways[0], required=True, key="image", bind="query-params")
    if way == "Sample":
        domain = st.selectbox("Domain", samples, key="of", bind="query-params")
        number = st.number_input("Sample", 1, len(samples[domain]), key="sample", bind="query-params")
        st.caption("Move a slider, and find where the guard starts to refuse.")
        return samples[domain][number - 1].numpy()
    if way == "Draw":
        content = drawing_input()
    elif way == "Camera" and (st.context.url or "").startswith(("https:", "http://localhost", "http://127.0.0.1")):
        content = photo.getvalue() if (photo := st.camera_input("Take a photograph")) else None
    else:
        if way == "Camera":
            st.caption("Browsers open a camera only over HTTPS. On a phone, this button offers the camera too.")
        content = file.content if (file := picture_input("One image", "play")) else None
    st.caption(_ANOTHER_DOMAIN)
    try:
        return None if content is None else pixels_of(content, explainer.model.info.architecture.image_size)
    except UnreadableImageError as error:
        notice("error", "Unreadable", str(error))
        return None


def _shift_input() -> Shift:
    *amounts, turn = Shift._fields
    values = [st.slider(name.capitalize(), 0, 100, 0, format="%d%%", key=name, bind="query-params") for name in amounts]
    degrees = st.slider("Rotation", -180, 180, 0, format="%d°", key=turn, bind="query-params")
    st.button(
        "Reset", icon=":material/undo:", on_click=st.session_state.update, args=(dict.fromkeys(Shift._fields, 0),)
    )
    return Shift(*(value / 100 for value in values))._replace(rotation=degrees)


def _p_value_chart(p_value: float, threshold: float, calibrating: int) -> None:
    lowest = 0.7 / (calibrating + 1)
    band = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "opacity": 0.18, "line": {"width": 0}}
    word = {"yref": "paper", "y": 1, "yanchor": "bottom", "showarrow": False, "font": {"color": GREY}}
    sides = {"refused": (lowest, threshold, PALETTE[2]), "accepted": (threshold, 1.2, PALETTE[0])}
    show_chart(
        [go.Scatter(x=[p_value], y=[0], mode="markers", marker={"size": 20, "color": GREY}, hoverinfo="x")],
        f"The p-value is {p_value:.3g}, and the guard refuses at or below {threshold:.3g}",
        height=110,
        downloadable=False,
        xaxis={"type": "log", "range": np.log10([lowest, 1.2]), "title": "p-value", "tickvals": [0.001, 0.01, 0.1, 1]},
        yaxis={"visible": False},
        shapes=[band | {"x0": start, "x1": end, "fillcolor": colour} for start, end, colour in sides.values()],
        annotations=[word | {"text": name, "x": np.log10(side[:2]).mean()} for name, side in sides.items()],
    )
