"""Models on their way out and in. Torch loads only when a file is asked for."""

from functools import partial
from importlib.util import find_spec

import streamlit as st

from domainlock.data.uploads import keep_weights
from domainlock.errors import ModelError
from domainlock.runs.stored import Stored
from pages.parts.shared.access import access
from pages.parts.shared.choosing import go_to
from pages.parts.shared.memory import kept, visitor
from pages.parts.shared.notices import notice
from pages.parts.shared.own_domains import unquoted
from pages.parts.shared.uploading import empty_uploader, uploader_key


def export_menu(run: Stored) -> None:
    access().require_host()
    with st.popover("Export", icon=":material/download:"):
        st.caption(
            "One file with the weights, the guard and a model card, and no training images. Use it with "
            "`domainlock.load(file).check(images)`."
        )
        for label, ending in (("Model file", ".safetensors"), ("ONNX", ".onnx")):
            lacking = ending == ".onnx" and not find_spec("onnxscript")
            st.download_button(
                label, partial(_exported, run, ending), f"{run.id}{ending}", "application/octet-stream",
                on_click="ignore", disabled=lacking, width="stretch",
                help='Needs `pip install ".[onnx]"`.' if lacking else None,
            )  # fmt: skip
        st.download_button(
            "Model card", partial(_card, run), f"{run.id}.txt", "text/plain", on_click="ignore", width="stretch"
        )


def import_menu() -> None:
    access().require_host()
    with st.popover("Import a model", icon=":material/upload:"):
        if upload := st.file_uploader("An exported model file", key=uploader_key("import")):
            from domainlock.runs.exporting import import_model

            try:
                with st.spinner("Reading the model…"):
                    run = import_model(upload.name, upload.getvalue())
            except ModelError as error:
                notice("error", "It cannot be imported", str(error))
                return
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
    return (
        unquoted(typed.text_input("Your own weights", placeholder="~/model.safetensors", help=hint, **kept(key)))
        or None
    )


def _exported(run: Stored, ending: str) -> bytes:
    from domainlock.runs.exporting import exported_bytes

    return exported_bytes(run, ending)


def _card(run: Stored) -> str:
    from domainlock.runs.exporting import carded_model

    return carded_model(run).card or ""
