"""A widget for any setting, from its type, so that a new method's settings need no code here."""

from typing import Any, get_args

import streamlit as st
from pydantic.fields import FieldInfo

_AUTOMATIC = "Automatic"


def field_input(field: FieldInfo, key: str, default: Any) -> Any:
    """None stands for a setting left to be chosen automatically."""
    kinds = get_args(field.annotation) or (field.annotation,)
    label = field.title or key
    common: dict[str, Any] = {"key": key, "help": field.description, "persist_state": "session"}
    if int in kinds:
        return st.number_input(label, value=default, step=1, placeholder=_AUTOMATIC, **common)
    if float in kinds:
        return st.number_input(label, value=default, step=0.05, format="%g", placeholder=_AUTOMATIC, **common)
    choices: dict[str, Any] = {_AUTOMATIC: None} if default is None else {}
    choices |= {"Yes": True, "No": False} if bool in kinds else {option: option for option in kinds}
    return choices[st.selectbox(label, choices, list(choices.values()).index(default), **common)]
