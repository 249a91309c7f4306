"""The map as a film of training, while the run goes on and afterwards."""

from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from domainlock.runs.training_run import TrainingRun
from pages.parts.map.charts import film_figure, usual_colouring
from pages.parts.shared.access import access
from pages.parts.shared.memory import addressed
from pages.parts.shared.widgets import link, one_of, show_figure

if TYPE_CHECKING:
    from torch import Tensor

    from domainlock.pipelines.map.film import Frame

_SECONDS_BETWEEN_REFRESHES = 2


def moving_map(run: TrainingRun, controls: DeltaGenerator) -> None:
    options, usual = ["Domain", "Class"], usual_colouring(run.kind)
    with controls:
        colouring = one_of("Colour by", options, usual, **addressed("colour_by", options, usual))
        if not run.finished:
            with st.container(width="content", height="stretch", vertical_alignment="bottom"):
                link("Go to the run", run.page, "monitoring", run=run.id)
    active = run.is_active

    @st.fragment(run_every=_SECONDS_BETWEEN_REFRESHES if active else None)
    def refresh() -> None:
        if run.is_gone or not access().sees_images_of(run) or run.is_active != active:
            st.rerun()
        if not (files := tuple((file, file.stat().st_mtime_ns) for file in run.frame_files)):
            st.info(
                f"The map appears once training is under way. This run's state: {run.standing}.", title="No map yet"
            )
            return
        with st.spinner("Laying out the map…"):
            film = [_laid_out(files[: count + 1]) for count in range(len(files))]
        show_figure(film_figure(film, colouring), key="film")
        st.caption(
            "A UMAP of the same points at each of these steps. Each layout goes on from the one before, so a point "
            "travels only when its neighbours change. The figures are of these points alone."
        )

    refresh()


@st.cache_resource(max_entries=120, show_spinner=False)
def _laid_out(files: tuple[tuple[Path, int], ...]) -> tuple[Frame, Tensor]:
    """The last of these frames."""
    from domainlock.pipelines.map.film import Frame

    frame = Frame.load(files[-1][0])
    return frame, frame.layout(_laid_out(files[:-1])[1] if len(files) > 1 else None)
