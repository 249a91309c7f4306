from functools import partial

import streamlit as st

from pages.parts.shared.memory import bound
from pages.parts.shared.widgets import one_of
from pages.parts.tour.steps import STEPS

numbers = [str(number) for number in range(1, len(STEPS) + 1)]
words, steps = st.columns([3, 2], vertical_alignment="bottom")
with steps.container(horizontal=True, horizontal_alignment="right", vertical_alignment="bottom"):
    number = one_of("Step", numbers, label_visibility="collapsed", **bound("part"))
    if number != numbers[-1]:
        advance = partial(st.session_state.update, part=numbers[int(number)])
        st.button("Next", type="primary", icon=":material/arrow_forward:", on_click=advance)
title, step = list(STEPS.items())[int(number) - 1]
words.header(title, anchor=False)
step(*st.columns([2, 3], gap="large"))
