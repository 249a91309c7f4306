from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

import streamlit as st
from streamlit.typing import UploadedFile

from domainlock.deciding.inputs import gather
from domainlock.runs.kinds import ImportedRun, LockRun
from domainlock.runs.run import Run
from pages.parts.access import IMAGE_MEGABYTES, is_host, sees_images_of
from pages.parts.choosing import choose_finished_run, heading
from pages.parts.decision_cards import CARDS_ON_A_PAGE, decision_grid
from pages.parts.model_files import import_menu
from pages.parts.models import examiner_of
from pages.parts.notices import notice
from pages.parts.play import play

if TYPE_CHECKING:
    from domainlock.runs.examiner import Examination

MOST_IMAGES, MOST_IMAGES_OF_A_GUEST = 1000, 24


def examine_uploads(run: Run, uploads: list[UploadedFile]) -> list[Examination]:
    """Each upload is examined once, and remembered only in this visitor's session."""
    known, most = st.session_state.get("examined", {}), MOST_IMAGES if is_host() else MOST_IMAGES_OF_A_GUEST
    kept = {key: known[key] for upload in uploads if (key := (run.id, upload.file_id)) in known}
    new = {key: gather((file.name, file.getvalue())) for file in uploads if (key := (run.id, file.file_id)) not in kept}
    if sum(map(len, [*kept.values(), *new.values()])) > most:
        st.error(f"The page takes up to {most:,} images at once.{' For more, use `domainlock check`.' * is_host()}")
        st.stop()
    with st.spinner("Checking…"):
        found = iter(examiner_of(run).examine_inputs([image for images in new.values() for image in images]))
    st.session_state["examined"] = kept | {key: list(islice(found, len(images))) for key, images in new.items()}
    return [image for images in st.session_state["examined"].values() for image in images]


@st.cache_resource(max_entries=8, show_spinner=False)
def examine_samples(run_id: str, _run: Run, domains: list[str]) -> list[Examination]:
    return examiner_of(_run).examine_samples(domains, CARDS_ON_A_PAGE)


def check_images(run: Run) -> None:
    domains = list(run.config.names.values()) if sees_images_of(run) else []
    upload_column, sample_column = st.columns([2, 1], gap="medium")
    hint = "JPEG, PNG, HEIC, WebP, AVIF, TIFF, BMP or GIF, or a zip of them. Nobody else sees them, and none is stored."
    uploads = upload_column.file_uploader(
        "Your images", accept_multiple_files=True, help=hint, max_upload_size=IMAGE_MEGABYTES
    )
    domain = sample_column.selectbox(
        "Or samples of", domains, index=None, placeholder="Every domain" if domains else "None are shown",
        disabled=bool(uploads) or not domains, key="samples", bind="query-params",
    )  # fmt: skip
    if uploads:
        decision_grid(examine_uploads(run, uploads), run)
    elif domains:
        st.session_state.pop("examined", None)
        decision_grid(examine_samples(run.id, run, [domain] if domain else domains), run)
    else:
        st.info("Upload an image, and see whether this model takes it for one of its own.", title="No image yet")


beside = heading("Authorize").container(horizontal=True, vertical_alignment="bottom", horizontal_alignment="right")
slot = beside.container()
if is_host():
    with beside:
        import_menu()
run = choose_finished_run(slot, Run)
result = run.result
if isinstance(run, LockRun) and (outcome := run.result.with_guard).verdict != "locked":
    notice("warning", f"This model's verdict with its guard: {outcome.verdict}", outcome.reason)
if result.rate_warning:
    notice("warning", "The refusal rate was raised", result.rate_warning)

with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
    mode = st.segmented_control(
        "Mode", ["Check images", "Play"], default="Check images", required=True, key="mode", bind="query-params",
        label_visibility="collapsed",
    )  # fmt: skip
    st.caption(
        "The **p-value** is the share of authorized images that look at least as unusual. "
        f"The guard refuses an image at or below {result.refusal_rate:.3g}.",
        width="stretch",
    )
if mode == "Play":
    play(run, examiner_of(run))
else:
    check_images(run)
if isinstance(run, ImportedRun):
    with st.expander("Model card", expanded=True):
        st.code(run.result.card, None, wrap_lines=True)
