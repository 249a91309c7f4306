from typing import Any

import streamlit as st

from domainlock.data.domain import count_files
from domainlock.data.honest_changes import REACH, tolerance_in_words
from domainlock.data.naming import BUILT_IN
from domainlock.evaluation.records import Plan
from domainlock.locking import METHODS
from domainlock.models.architecture import OWN
from domainlock.pipelines.lock.config import LockConfig
from domainlock.pipelines.plan import make_plan, seconds_on_two_cores
from domainlock.runs.status import duration
from pages.parts.setup.data_check import chosen_renames, data_check
from pages.parts.setup.guest_queue import guest_form
from pages.parts.shared.access import access, is_host
from pages.parts.shared.choosing import go_to, heading
from pages.parts.shared.domain_cards import choose_domains
from pages.parts.shared.fields import backbone_input, fields_input, method_input
from pages.parts.shared.memory import kept, reset_button
from pages.parts.shared.model_files import weights_input
from pages.parts.shared.notices import errors_as
from pages.parts.shared.widgets import one_of

CHECKED_AT_ONCE = 5000  # Images.
PRESETS = {"default": "Suit the data", "paper": "As in the paper"}
TOLERANCES = {"default": "Default", "strict": "Strict", "loose": "Loose"}


@st.cache_data(ttl=60, show_spinner="Looking at the images…")
def outlook(settings: dict[str, Any]) -> tuple[Plan, int, str]:
    """With the number of the user's own images."""
    config = LockConfig.from_settings(settings).located()
    plan, counts = make_plan(config), {location: count_files(location) for location in config.locations}
    seconds = seconds_on_two_cores(plan, sum(counts.values()), config.method.makes_images)
    time = "" if seconds is None else f" Roughly {duration(seconds)} on two CPU cores."
    is_published = plan.pretrained and not config.weights and not plan.backbone.startswith(OWN)
    download = " The pretrained weights are downloaded on first use." * is_published
    own = sum(count for location, count in counts.items() if location not in BUILT_IN)
    return plan, own, f"{config.method.title} locks {config.title}.\n{plan}.{time}{download}"


heading("Set up")
if (room := access().room) and not is_host():
    guest_form(room)
    st.stop()
st.subheader("1. Where should it work?", anchor=False)
settings: dict[str, Any] = dict(choose_domains())

st.subheader("2. How should it be locked?", anchor=False)
method = method_input(METHODS, "method")
settings["method"] = method.name
left, middle, right = st.columns([3, 3, 2], gap="medium")
with left:
    settings["preset"] = one_of("Preset", PRESETS, **kept("preset"))
    is_paper = settings["preset"] == "paper"
    st.caption(
        "Fine-tunes VGG-11 or ResNet-50 at the paper's size, rate and batch. Slow without a GPU."
        if is_paper
        else "A small network for digits and other small symbols, and a frozen, pretrained DINOv2 for photographs."
    )
with middle:
    settings["tolerance"] = one_of("Tolerance", TOLERANCES, **kept("tolerance"))
    st.caption(f"Images stay authorized {tolerance_in_words(REACH[settings['tolerance']])}.")
hint = (
    "A guard refuses images that look unlike the authorized ones. A higher rate makes it stricter. "
    "With few different images, the rate must be higher, and the data check says so."
)
label, usual = "Refusal rate to aim for (%)", 100 * LockConfig.model_fields["refusal_rate"].default
settings["refusal_rate"] = (
    right.number_input(label, 0.1, 50.0, usual, 0.5, "%g", help=hint, **kept("refusal_percent")) / 100
)

with st.expander("More settings"):
    settings |= fields_input(method, method.name, method.paper_settings if is_paper else {})
    settings |= {"backbone": backbone_input("backbone")}
    settings |= fields_input(LockConfig, "lock", {"balance_classes": not is_paper})
    settings["weights"] = weights_input("weights")

st.subheader("3. Check the data", anchor=False)
ready = False
with errors_as("Not ready to train", "warning"):
    settings["rename"] = chosen_renames(LockConfig.from_settings(settings).locations)
    plan, own_images, summary = outlook(settings)
    checked = data_check(LockConfig.from_settings(settings), plan.image_size, 0 < own_images <= CHECKED_AT_ONCE)
    ready = not (checked and checked.problem)

st.subheader("4. Train", anchor=False)
if ready:
    rate = checked and f"\nThe guard will refuse up to about {checked.refusal_rate:.1%} of new authorized images."
    st.text(summary + (rate or ""))
with st.container(horizontal=True, vertical_alignment="center"):
    if st.button("Train", type="primary", icon=":material/play_arrow:", disabled=not ready):
        go_to(access().start(LockConfig.from_settings(settings)))
    reset_button()
