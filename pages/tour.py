import streamlit as st

from pages.parts.tour.steps import STEPS

numbers = [str(number) for number in range(1, len(STEPS) + 1)]
words, steps = st.columns([3, 2], vertical_alignment="bottom")
with steps.container(horizontal=True, horizontal_alignment="right", vertical_alignment="bottom"):
    number = st.segmented_control(
        "Step", numbers, default="1", required=True, key="part", bind="query-params", label_visibility="collapsed"
    )
    if number != numbers[-1]:
        following = {"part": numbers[int(number)]}
        st.button(
            "Next", type="primary", icon=":material/arrow_forward:", on_click=st.session_state.update, args=(following,)
        )
title, step = list(STEPS.items())[int(number) - 1]
words.header(title, anchor=False)
step(*st.columns([2, 3], gap="large"))
