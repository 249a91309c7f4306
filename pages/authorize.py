from __future__ import annotations

from collections import Counter
from itertools import islice
from typing import TYPE_CHECKING

import streamlit as st
from streamlit.typing import UploadedFile

from domainlock.data.thumbnails import data_url
from domainlock.deciding.decision import to_csv
from domainlock.deciding.inputs import gather
from domainlock.runs.kinds import ImportedRun, LockRun
from domainlock.runs.run import Run
from pages.parts.choosing import choose_finished_run, heading
from pages.parts.model_files import import_menu
from pages.parts.models import NETWORK_NAMES, examiner_of
from pages.parts.notices import badge, notice

if TYPE_CHECKING:
    from domainlock.runs.examiner import Examination, Examiner

MOST_UPLOADS = 1000
CARDS_ON_A_PAGE = 12


def examine_uploads(examiner: Examiner, run: Run, uploads: list[UploadedFile]) -> list[Examination]:
    """Each upload is examined once, and remembered only in this visitor's session."""
    known = st.session_state.get("examined", {})
    kept = {key: known[key] for upload in uploads if (key := (run.id, upload.file_id)) in known}
    new = {key: gather((file.name, file.getvalue())) for file in uploads if (key := (run.id, file.file_id)) not in kept}
    if sum(map(len, [*kept.values(), *new.values()])) > MOST_UPLOADS:
        st.error(f"The page takes up to {MOST_UPLOADS:,} images at once. For more, use `domainlock check`.")
        st.stop()
    with st.spinner("Checking…"):
        found = iter(examiner.examine_inputs([image for images in new.values() for image in images]))
    st.session_state["examined"] = kept | {key: list(islice(found, len(images))) for key, images in new.items()}
    return [image for images in st.session_state["examined"].values() for image in images]


def card(found: Examination, networks: dict[str, str]) -> None:
    decision = found.decision
    with st.container(horizontal=True, vertical_alignment="center"):
        badge(decision.decision)
        st.text(decision.file, width="stretch")
    if found.pixels is None:
        st.text(decision.reason)
        return
    with st.container(horizontal=True, wrap=False):
        st.image(data_url(found.pixels, 128), width=128, alt=f"{decision.file}, as the model saw it")
        answers = {"before": found.unlocked_answer, "after": found.locked_answer}
        st.text(
            f"Answer: {decision.label or ('unknown' if decision.decision == 'unknown' else 'refused')}\n"
            f"p-value: {decision.p_value:.3g}\n\n"
            + "\n".join(f"{name} network: {answers[stage]}" for stage, name in networks.items()),
            width="stretch",
        )
    st.text(decision.reason)
    if not found.neighbours:
        return
    st.space("stretch")
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.caption("Nearest authorized", width=76)
        for pixels, label in found.neighbours:
            st.image(data_url(pixels, 64), width=52, alt=f"A similar authorized image, of class {label}")


def results(examined: list[Examination]) -> None:
    counts = Counter(found.decision.decision for found in examined)
    with st.container(horizontal=True, vertical_alignment="center"):
        summary = ", ".join(f"{count:,} {decision}" for decision, count in sorted(counts.items()))
        st.subheader(summary, anchor=False, width="stretch")
        # With a byte-order mark, Excel reads the names as UTF-8.
        table = to_csv(found.row() for found in examined).encode("utf-8-sig")
        st.download_button(
            "Download CSV", table, "decisions.csv", "text/csv", icon=":material/download:", on_click="ignore"
        )
    starts = range(0, len(examined), CARDS_ON_A_PAGE)
    grid = st.container()
    start = starts[st.pagination(len(starts)) - 1] if len(starts) > 1 else 0
    for index, found in enumerate(examined[start : start + CARDS_ON_A_PAGE]):
        if index % 3 == 0:
            columns = grid.columns(3)
        with columns[index % 3].container(border=True, height="stretch", key=f"decision-{index}"):
            card(found, NETWORK_NAMES[run.kind])


beside = heading("Authorize").container(horizontal=True, vertical_alignment="bottom", horizontal_alignment="right")
slot = beside.container()
with beside:
    import_menu()
run = choose_finished_run(slot)
result = run.result
if isinstance(run, LockRun) and (outcome := run.result.with_guard).verdict != "locked":
    notice("warning", f"This model's verdict with its guard: {outcome.verdict}", outcome.reason)
if result.rate_warning:
    notice("warning", "The refusal rate was raised", result.rate_warning)

domains = list(run.config.names.values())
upload_column, sample_column = st.columns([2, 1], gap="medium")
uploads = upload_column.file_uploader(
    "Your images",
    accept_multiple_files=True,
    help="JPEG, PNG, HEIC, WebP, AVIF, TIFF, BMP or GIF, or a zip of them. None is stored.",
)
domain = sample_column.selectbox(
    "Or samples of",
    domains,
    index=None,
    placeholder="Every domain",
    disabled=bool(uploads) or not domains,
)
st.caption(
    "The **p-value** is the share of authorized images that look at least as unusual. "
    f"The guard refuses an image at or below {result.refusal_rate:.3g}."
)
examiner = examiner_of(run)
if examined := examine_uploads(examiner, run, uploads) or examiner.examine_samples(
    [domain] if domain else domains, CARDS_ON_A_PAGE
):
    results(examined)
if isinstance(run, ImportedRun):
    with st.expander("Model card", expanded=not examined):
        st.code(run.result.card, None, wrap_lines=True)
