"""Models on their way out and in. Torch loads only when a file is asked for."""

from functools import partial
from importlib.util import find_spec

import streamlit as st

from domainlock.data.uploads import keep_weights
from domainlock.runs.exporting import carded_model, exported_bytes, import_model, protection_of
from domainlock.runs.stored import Stored
from pages.parts.shared.access import access
from pages.parts.shared.choosing import go_to
from pages.parts.shared.memory import kept, visitor
from pages.parts.shared.notices import errors_as
from pages.parts.shared.own_domains import unquoted
from pages.parts.shared.uploading import empty_uploader, uploader_key
from pages.parts.shared.widgets import download


def export_menu(run: Stored) -> None:
    access().require_host()
    with st.popover("Export", icon=":material/download:"):
        st.caption(
            "One file with the weights, the guard and a model card, and no training images. Use it with "
            "`domainlock.load(file).check(images)`."
        )
        st.text(protection_of(run))
        looks, lacking = {"width": "stretch", "icon": None}, not find_spec("onnxscript")
        download("Model file", partial(exported_bytes, run, ".safetensors"), f"{run.id}.safetensors", **looks)
        hint = 'Needs `pip install ".[onnx]"`.' if lacking else None
        download("ONNX", partial(exported_bytes, run, ".onnx"), f"{run.id}.onnx", disabled=lacking, help=hint, **looks)
        download("Model card", lambda: carded_model(run).card, f"{run.id}.txt", **looks)


def import_menu() -> None:
    access().require_host()
    with st.popover("Import a model", icon=":material/upload:"):
        if upload := st.file_uploader("An exported model file", key=uploader_key("import")):
            with errors_as("It cannot be imported"):
                with st.spinner("Reading the model…"):
                    run = import_model(upload.name, upload.getvalue())
                empty_uploader("import", [upload])
                go_to(run)


def weights_input(key: str) -> str | None:
    """The path of the user's own weights, if they give any."""
    access().require_host()
    typed, uploaded = st.columns(2, vertical_alignment="bottom")
    hint = "To lock a model that you have: safetensors weights of the timm architecture chosen as the backbone."
    if upload := uploaded.file_uploader("Or upload them", "safetensors", key=uploader_key(key)):
        visitor().fill_in({key: str(keep_weights(upload.name, upload.getvalue()))})
        empty_uploader(key, [upload])
        st.rerun()
    path = typed.text_input("Your own weights", placeholder="~/model.safetensors", help=hint, **kept(key))
    return unquoted(path) or None
