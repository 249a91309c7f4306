from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

import streamlit as st

from domainlock.deciding.inputs import gather
from domainlock.runs.kinds import ImportedRun, LockRun
from domainlock.runs.run import Run
from domainlock.runs.visitors import MINUTES_KEPT, Upload
from pages.parts.access import is_host, sees_images_of
from pages.parts.choosing import choose_finished_run, heading
from pages.parts.decision_cards import CARDS_ON_A_PAGE, decision_grid
from pages.parts.memory import visitor
from pages.parts.model_files import import_menu
from pages.parts.models import examiner_of, identity_of
from pages.parts.notices import notice
from pages.parts.play import play
from pages.parts.uploading import clear, uploader

if TYPE_CHECKING:
    from domainlock.runs.examiner import Examination

MOST_IMAGES, MOST_IMAGES_OF_A_GUEST = 1000, 24


def add_uploads(uploads: list[Upload]) -> None:
    """The newest come first."""
    for upload in uploads:
        upload.images = len(gather((upload.name, upload.content)))
    every, most = uploads + visitor().uploads.get("check", []), MOST_IMAGES if is_host() else MOST_IMAGES_OF_A_GUEST
    if sum(upload.images for upload in every) > most:
        others = "use `domainlock check`" if is_host() else "send fewer"
        visitor().refusal = f"The page holds up to {most:,} images at once. Clear the earlier ones, or {others}."
    else:
        visitor().uploads["check"] = every


def examine_uploads(run: Run, uploads: list[Upload]) -> list[Examination]:
    """Each is examined once, until another run is chosen."""
    if new := [upload for upload in uploads if upload.examined[0] != identity_of(run)]:
        with st.spinner("Checking…"):
            found = iter(examiner_of(run).examine((upload.name, upload.content) for upload in new))
            for upload in new:
                upload.examined = identity_of(run), list(islice(found, upload.images))
    return [image for upload in uploads for image in upload.examined[1]]


@st.cache_resource(max_entries=8, show_spinner=False)
def examine_samples(identity: str, _run: Run, domains: list[str]) -> list[Examination]:
    return examiner_of(_run).examine_samples(domains, CARDS_ON_A_PAGE)


def check_images(run: Run) -> None:
    domains = examiner_of(run).domains if sees_images_of(run) else []
    upload_column, sample_column = st.columns([2, 1], gap="medium")
    hint = (
        "JPEG, PNG, HEIC, WebP, AVIF, TIFF, BMP or GIF, or a zip of them. Nobody else sees them. They stay in the "
        f"server's memory until you clear them, or have been away for {MINUTES_KEPT} minutes."
    )
    with upload_column:
        uploader("Your images", "check", add_uploads, accept_multiple_files=True, help=hint)
    uploads = visitor().uploads.get("check", [])
    domain = sample_column.selectbox(
        "Or samples of", domains, index=None, placeholder="Every domain" if domains else "None are shown",
        disabled=bool(uploads) or not domains, key="samples", bind="query-params",
    )  # fmt: skip
    if uploads:
        decision_grid(examine_uploads(run, uploads), run, lambda: clear("check"))
    elif domains:
        decision_grid(examine_samples(identity_of(run), run, [domain] if domain else domains), run)
    else:
        st.info("Upload an image, and see whether this model takes it for one of its own.", title="No image yet")


beside = heading("Authorize").container(horizontal=True, vertical_alignment="bottom", horizontal_alignment="right")
slot = beside.container()
if is_host():
    with beside:
        import_menu()
run = choose_finished_run(slot, Run)
result = run.result
if isinstance(run, LockRun):
    verdict: tuple[str, str] | None = run.result.with_guard.verdict, run.result.with_guard.reason
elif (verdict := examiner_of(run).model.verdict) is None and examiner_of(run).model.info.kind == "lock":
    verdict = "not known", "The file was not exported from its run, so it does not say whether its lock holds."
if verdict and verdict[0] != "locked":
    notice(
        "warning", "This model was not shown to be locked", f"Its verdict with its guard is: {verdict[0]}. {verdict[1]}"
    )
if result.rate_warning:
    notice("warning", "About the refusal rate", result.rate_warning)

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
