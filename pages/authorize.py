from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

import streamlit as st
from streamlit.typing import UploadedFile

from domainlock.data.thumbnails import data_url
from domainlock.deciding.decision import to_csv
from domainlock.runs.run import Run
from pages.parts.choosing import choose_run
from pages.parts.notices import badge, notice

if TYPE_CHECKING:
    from domainlock.runs.examiner import Examination, Examiner

MOST_UPLOADS = 1000
CARDS_ON_A_PAGE = 12


@st.cache_resource(max_entries=2, show_spinner="Loading the model…")
def load_examiner(run: Run, run_id: str) -> Examiner:
    """The id tells apart two runs that have used one folder."""
    from domainlock.runs.examiner import Examiner  # Loads torch, which the other pages do without.

    return Examiner(run)


def examine_uploads(examiner: Examiner, run: Run, uploads: list[UploadedFile]) -> list[Examination]:
    """Each upload is examined once, and remembered only in this visitor's session."""
    known = st.session_state.get("examined", {})
    new = [upload for upload in uploads if (run.id, upload.file_id) not in known]
    with st.spinner("Checking…"):
        found = examiner.examine([(upload.name, upload.getvalue()) for upload in new])
    known |= {(run.id, upload.file_id): result for upload, result in zip(new, found, strict=True)}
    st.session_state["examined"] = {
        (run.id, upload.file_id): known[run.id, upload.file_id] for upload in uploads
    }
    return list(st.session_state["examined"].values())


def card(found: Examination) -> None:
    decision = found.decision
    with st.container(horizontal=True, vertical_alignment="center"):
        badge(decision.decision)
        st.text(decision.file, width="stretch")
    if found.pixels is None:
        st.text(decision.reason)
        return
    with st.container(horizontal=True, wrap=False):
        st.image(data_url(found.pixels, 128), width=128, alt=f"{decision.file}, as the model saw it")
        st.text(
            f"Answer: {decision.label or 'refused'}\n"
            f"p-value: {decision.p_value:.3g}\n\n"
            f"Unlocked network: {found.unlocked_answer}\n"
            f"Locked network: {found.locked_answer}",
            width="stretch",
        )
    st.text(decision.reason)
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
            card(found)


run = choose_run("Authorize", prefer_finished=True)
if (state := run.status.state) != "finished":
    st.info(f"Images can be tested once the run has finished. Its state: {state}.", title="No model yet")
    st.page_link(
        "pages/train.py", label="Go to the run", icon=":material/monitoring:", query_params={"run": run.id}
    )
    st.stop()

result = run.result
if result.with_guard.verdict != "locked":
    notice(
        "warning",
        f"This model's verdict with its guard: {result.with_guard.verdict}",
        result.with_guard.reason,
    )
if result.rate_warning:
    notice("warning", "The refusal rate was raised", result.rate_warning)

upload_column, sample_column = st.columns([2, 1], gap="medium")
uploads = upload_column.file_uploader(
    "Your images",
    accept_multiple_files=True,
    help="JPEG, PNG, HEIC, WebP, AVIF, TIFF, BMP or GIF. None is stored.",
)
domain = sample_column.selectbox(
    "Or held-out samples of",
    [score.name for score in result.domains],
    index=None,
    placeholder="Every domain",
    disabled=bool(uploads),
)
st.caption(
    "The **p-value** is the share of authorized images that look at least as unusual. "
    f"The guard refuses an image at or below {result.refusal_rate:.3g}."
)
if len(uploads) > MOST_UPLOADS:
    st.error(f"The page takes up to {MOST_UPLOADS:,} files at once. For more, use `domainlock check`.")
    st.stop()

examiner = load_examiner(run, run.id)
results(
    examine_uploads(examiner, run, uploads)
    or examiner.examine_samples(
        [domain] if domain else [score.name for score in result.domains], CARDS_ON_A_PAGE
    )
)
