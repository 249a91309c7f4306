import streamlit as st

from domainlock.runs.stored import ImportedModel, Stored
from pages.parts.map.moving import moving_map
from pages.parts.map.still import still_map
from pages.parts.shared.access import access
from pages.parts.shared.choosing import choose_run, heading
from pages.parts.shared.memory import bound
from pages.parts.shared.widgets import one_of

run = choose_run(heading("Map"), Stored, prefer_finished=True)
if isinstance(run, ImportedModel):
    st.info("A model file holds no images, so there is nothing to map. Pick a run that trained here.", title="No map")
    st.stop()
if not access().sees_images_of(run):
    st.info("The map shows this run's images, and the host has not shared those.", title="No map")
    st.stop()

controls, stage = st.container(horizontal=True, gap="medium"), "moving"
if run.finished:
    stages = run.network_names | ({"moving": "In training"} if run.frame_files else {})
    with controls:
        hint = "The network before this run's training, after it, and step by step."
        stage = one_of("Network", stages, "after", help=hint, **bound("network"))
if stage == "moving":
    moving_map(run, controls)
else:
    still_map(run, "before" if stage == "before" else "after", controls)
