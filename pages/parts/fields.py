"""A widget for any setting, from its type, so that a new method's settings need no code here."""

from collections.abc import Mapping
from typing import Any, TypeVar, get_args

import streamlit as st
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from domainlock.models.architecture import BACKBONES
from domainlock.training.method import Named
from pages.parts.memory import kept

NamedT = TypeVar("NamedT", bound=Named)

_WIDTH = 230
_AUTOMATIC = "Automatic"


def _field_input(field: FieldInfo, key: str, default: Any) -> Any:
    """None stands for a setting left to be chosen automatically."""
    kinds = get_args(field.annotation) or (field.annotation,)
    label = field.title or key
    common: dict[str, Any] = {"help": field.description, **kept(key)}
    if int in kinds:
        return st.number_input(label, value=default, step=1, placeholder=_AUTOMATIC, **common)
    if float in kinds:
        return st.number_input(
            label, value=default and float(default), step=0.05, format="%g", placeholder=_AUTOMATIC, **common
        )
    choices: dict[str, Any] = {_AUTOMATIC: None} if default is None else {}
    choices |= {"Yes": True, "No": False} if bool in kinds else {option: option for option in kinds}
    return choices[st.selectbox(label, choices, list(choices.values()).index(default), **common)]


def fields_input(model: type[BaseModel], key: str, defaults: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """A widget for each of the model's settings that has a title."""
    values = {}
    with st.container(horizontal=True):
        for name, field in model.model_fields.items():
            if field.title:
                with st.container(width=_WIDTH):
                    default = (defaults or {}).get(name, field.default)
                    # A widget keeps its value when its default changes, so a preset's own default gets another.
                    values[name] = _field_input(field, f"{key}:{name}:{default}", default)
    return values


def backbone_input(key: str) -> str | None:
    return st.selectbox(
        "Backbone",
        BACKBONES,
        index=None,
        placeholder=_AUTOMATIC,
        accept_new_options=True,
        help="Pick one, or type any timm model name.",
        width=_WIDTH,
        **kept(key),
    )


def method_input(methods: Mapping[str, type[NamedT]], key: str) -> type[NamedT]:
    name = st.segmented_control(
        "Method",
        methods,
        default=next(iter(methods)),
        required=True,
        format_func=lambda name: methods[name].title,
        **kept(key, lambda name: name if name in methods else next(iter(methods))),
    )
    st.caption(methods[name].summary())
    return methods[name]
