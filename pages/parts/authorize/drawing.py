"""A pad to draw a digit on."""

import base64

import streamlit as st

from domainlock.storage import app_folder

_PAD = st.components.v2.component(
    "drawing_pad",
    html='<canvas width="224" height="224" role="img" aria-label="A pad to draw on"></canvas><button>Clear</button>',
    css="""
        canvas { display: block; background: black; border-radius: 8px; cursor: crosshair; touch-action: none; }
        button {
            margin-top: 8px; padding: 6px 14px; font: inherit; color: inherit; background: none; cursor: pointer;
            border: 1px solid var(--st-border-color); border-radius: 8px;
        }
    """,
    js=(app_folder() / "assets" / "drawing.js").read_text("utf-8"),
)


def drawing_input() -> bytes | None:
    """A PNG file, once something is drawn."""
    picture = _PAD(key="drawing", on_picture_change=lambda: None).picture
    return base64.b64decode(picture.partition(",")[2]) if picture else None
