"""One image, drawn or given and shifted by hand, while the guard's decision follows."""

import base64
from typing import TYPE_CHECKING

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from domainlock.data.decoding import Pixels, pixels_of
from domainlock.data.shifting import Shift
from domainlock.evaluation.plotting import GREY, PALETTE, figure
from domainlock.runs.stored import Stored
from domainlock.storage import app_folder
from pages.parts.authorize.decision_cards import decision_card
from pages.parts.shared.access import access
from pages.parts.shared.memory import bound
from pages.parts.shared.notices import badge, errors_as
from pages.parts.shared.uploading import picture_input
from pages.parts.shared.widgets import one_of, show_figure

if TYPE_CHECKING:
    from domainlock.evaluation.explaining import Explainer

_PAD_SIDE = 224
_ANOTHER_DOMAIN = (
    "A photographed or uploaded image is often **another domain**: its pen, light and framing differ from those of the "
    "authorized images. If it is refused, the lock is doing its job."
)
_PAD = st.components.v2.component(
    "drawing_pad",
    html=f"""
        <canvas width="{_PAD_SIDE}" height="{_PAD_SIDE}" role="img" aria-label="A pad to draw on"></canvas>
        <button>Clear</button>
    """,
    css="""
        canvas { display: block; background: black; border-radius: 8px; cursor: crosshair; touch-action: none; }
        button {
            margin-top: 8px; padding: 6px 14px; font: inherit; color: inherit; background: none; cursor: pointer;
            border: 1px solid var(--st-border-color); border-radius: 8px;
        }
    """,
    js=(app_folder() / "assets" / "drawing.js").read_text("utf-8"),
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
        with st.container(horizontal=True, vertical_alignment="center", key="verdict"):  # Only a phone shows it.
            badge(found.decision.decision)
            st.text(found.decision.label or "")
        with st.container(border=True, key="decision-0"):
            decision_card(found, run)
        _p_value_chart(found.decision.p_value or 0, explainer.model.refusal_rate, len(explainer.model.calibration))


def _image_input(run: Stored, explainer: Explainer) -> Pixels | None:
    samples = explainer.gallery.samples if explainer.gallery and access().sees_images_of(run) else {}
    ways = ["Sample"] * bool(samples) + ["Draw", "Camera", "Upload"]
    way = one_of("Image", ways, **bound("image"))
    if way == "Sample":
        domain = st.selectbox("Domain", samples, **bound("of"))
        number = st.number_input("Sample", 1, len(samples[domain]), **bound("sample"))
        st.caption("Move a slider, and find where the guard starts to refuse.")
        return samples[domain][number - 1].numpy()
    if way == "Draw":
        return drawing_input(explainer.model.image_size)
    if way == "Camera" and (st.context.url or "").startswith(("https:", "http://localhost", "http://127.0.0.1")):
        content = photo.getvalue() if (photo := st.camera_input("Take a photograph")) else None
    else:
        if way == "Camera":
            st.caption("Browsers open a camera only over HTTPS. On a phone, this button offers the camera too.")
        content = file.content if (file := picture_input("One image", "play")) else None
    st.caption(_ANOTHER_DOMAIN)
    with errors_as("Unreadable"):
        return None if content is None else pixels_of(content, explainer.model.image_size)
    return None


def _shift_input() -> Shift:
    *amounts, turn = Shift._fields
    values = [st.slider(name.capitalize(), 0, 100, 0, format="%d%%", **bound(name)) for name in amounts]
    degrees = st.slider("Rotation", -180, 180, 0, format="%d°", **bound(turn))
    st.button("Reset", icon=":material/undo:", on_click=lambda: st.session_state.update(Shift()._asdict()))
    return Shift(*(value / 100 for value in values))._replace(rotation=degrees)


def _p_value_chart(p_value: float, threshold: float, calibrating: int) -> None:
    lowest = 0.7 / (calibrating + 1)
    band = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "opacity": 0.18, "line": {"width": 0}}
    word = {"yref": "paper", "y": 1, "yanchor": "bottom", "showarrow": False, "font": {"color": GREY}}
    sides = {"refused": (lowest, threshold, PALETTE[2]), "accepted": (threshold, 1.2, PALETTE[0])}
    dot = go.Scatter(x=[p_value], y=[0], mode="markers", marker={"size": 20, "color": GREY}, hoverinfo="x")
    x = {"type": "log", "range": np.log10([lowest, 1.2]), "title": "p-value", "tickvals": [0.001, 0.01, 0.1, 1]}
    bands = [band | {"x0": start, "x1": end, "fillcolor": colour} for start, end, colour in sides.values()]
    words = [word | {"text": name, "x": np.log10(side[:2]).mean()} for name, side in sides.items()]
    alt = f"The p-value is {p_value:.3g}, and the guard refuses at or below {threshold:.3g}"
    show_figure(figure([dot], alt, 110, x, {"visible": False}, shapes=bands, annotations=words), downloadable=False)


def drawing_input(size: int) -> Pixels | None:
    from domainlock.data.drawings import framed_drawing

    picture = _PAD(key="drawing", on_picture_change=lambda: None).picture
    return framed_drawing(pixels_of(base64.b64decode(picture.partition(",")[2]), _PAD_SIDE), size) if picture else None
