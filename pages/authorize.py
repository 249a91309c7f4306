from itertools import islice
from typing import TYPE_CHECKING

import streamlit as st

from domainlock.runs.stored import Stored
from domainlock.serving.visitors import MINUTES_KEPT, Upload
from pages.parts.authorize.decision_cards import CARDS_ON_A_PAGE, decision_grid
from pages.parts.authorize.play import play
from pages.parts.shared.access import access, is_host
from pages.parts.shared.choosing import choose_finished_run, heading
from pages.parts.shared.memory import bound, visitor
from pages.parts.shared.model_files import import_menu
from pages.parts.shared.models import explainer_of, identity_of
from pages.parts.shared.notices import warn
from pages.parts.shared.uploading import clear, uploader
from pages.parts.shared.widgets import one_of

if TYPE_CHECKING:
    from domainlock.evaluation.explaining import Explanation


def explain_uploads(run: Stored, uploads: list[Upload]) -> list[Explanation]:
    """Each is explained once, until another run is chosen."""
    if new := [upload for upload in uploads if upload.explained[0] != identity_of(run)]:
        with st.spinner("Checking…"):
            found = iter(explainer_of(run).explain((upload.name, upload.content) for upload in new))
            for upload in new:
                upload.explained = identity_of(run), list(islice(found, upload.images))
    return [image for upload in uploads for image in upload.explained[1]]


@st.cache_resource(max_entries=8, show_spinner=False)
def explain_samples(identity: str, _run: Stored, domains: list[str]) -> list[Explanation]:
    return explainer_of(_run).explain_samples(domains, CARDS_ON_A_PAGE)


def check_images(run: Stored) -> None:
    domains = explainer_of(run).domains if access().sees_images_of(run) else []
    upload_column, sample_column = st.columns([2, 1], gap="medium")
    hint = (
        "JPEG, PNG, HEIC, WebP, AVIF, TIFF, BMP or GIF, or a zip of them. Nobody else sees them. They stay in the "
        f"server's memory until you clear them, or have been away for {MINUTES_KEPT} minutes."
    )
    with upload_column:
        uploader("Your images", "check", visitor().add_to_check, accept_multiple_files=True, help=hint)
    uploads = visitor().uploads.get("check", [])
    usual, is_off = "Every domain" if domains else "None are shown", bool(uploads) or not domains
    with sample_column:
        domain = st.selectbox("Or samples of", domains, None, placeholder=usual, disabled=is_off, **bound("samples"))
    if uploads:
        decision_grid(explain_uploads(run, uploads), run, lambda: clear("check"))
    elif domains:
        decision_grid(explain_samples(identity_of(run), run, [domain] if domain else domains), run)
    else:
        st.info("Upload an image, and see whether this model takes it for one of its own.", title="No image yet")


beside = heading("Authorize").container(horizontal=True, vertical_alignment="bottom", horizontal_alignment="right")
slot = beside.container()
if is_host():
    with beside:
        import_menu()
run = choose_finished_run(slot, Stored)
model = explainer_of(run).model
warn("This model was not shown to be locked", model.verdict_warning)
warn("About the refusal rate", model.rate_warning)

with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
    mode = one_of("Mode", ["Check images", "Play"], label_visibility="collapsed", **bound("mode"))
    st.caption(
        "The **p-value** is the share of authorized images that look at least as unusual. "
        f"The guard refuses an image at or below {model.refusal_rate:.3g}.",
        width="stretch",
    )
if mode == "Play":
    play(run, explainer_of(run))
else:
    check_images(run)
if model.card:
    with st.expander("Model card", expanded=True):
        st.code(model.card, None, wrap_lines=True)
