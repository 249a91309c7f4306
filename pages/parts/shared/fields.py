"""A widget for any setting, from its type, so that a new method's settings need no code here."""

import json
from collections.abc import Collection, Iterable, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import streamlit as st
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from domainlock.models.architecture import BACKBONES, OWN_MODULES
from domainlock.training.method import Named
from pages.parts.shared.memory import kept
from pages.parts.shared.widgets import one_of

_WIDTH = 230
_AUTOMATIC = "Automatic"


def _field_input(name: str, field: FieldInfo, key: str, default: Any) -> Any:
    """None stands for a setting left to be chosen automatically."""
    is_union = get_origin(field.annotation) in (Union, UnionType)
    kinds = [kind for kind in (get_args(field.annotation) if is_union else [field.annotation]) if kind is not NoneType]
    kinds = [get_args(kind)[0] if get_origin(kind) is Annotated else kind for kind in kinds]
    label = field.title or name.replace("_", " ").capitalize()
    common: dict[str, Any] = {"help": field.description, **kept(key)}
    empty: dict[str, Any] = {"placeholder": "Required" if field.is_required() else _AUTOMATIC}
    if kinds == [int]:
        return st.number_input(label, value=default, step=1, **empty, **common)
    if kinds == [float]:
        value = None if default is None else float(default)
        return st.number_input(label, value=value, step=0.05, format="%g", **empty, **common)
    if kinds != [bool] and (len(kinds) > 1 or get_origin(kinds[0]) is not Literal):  # A list or a table is JSON.
        text = default if isinstance(default, str) else "" if default is None else json.dumps(default)
        return typed if (typed := st.text_input(label, text, **empty, **common)) or default is not None else None
    choices: dict[str, Any] = {empty["placeholder"]: None} if default is None else {}
    choices |= {"Yes": True, "No": False} if kinds == [bool] else {str(option): option for option in get_args(kinds[0])}
    return choices[st.selectbox(label, choices, list(choices.values()).index(default), **common)]


def fields_input(
    model: type[BaseModel], key: str, defaults: Mapping[str, Any] | None = None, without: Collection[str] = ()
) -> dict[str, Any]:
    """A widget for each setting of a method or an attack, and for each of a config's that has a description."""
    values = {}
    with st.container(horizontal=True):
        for name, field in model.model_fields.items():
            if (field.description or issubclass(model, Named)) and name not in without:
                usual = None if field.is_required() else field.get_default(call_default_factory=True, validated_data={})
                default = to_jsonable_python((defaults or {}).get(name, usual))
                with st.container(width=_WIDTH):
                    # A widget keeps its value when its default changes, so a preset's own default gets another.
                    values[name] = _field_input(name, field, f"{key}:{name}:{default}", default)
    return values


def backbone_input(key: str) -> str | None:
    looks: dict[str, Any] = {"placeholder": _AUTOMATIC, "help": "Pick one, or type any timm name.", "width": _WIDTH}
    return st.selectbox("Backbone", [*BACKBONES, *OWN_MODULES], None, accept_new_options=True, **looks, **kept(key))


def method_input[NamedT: Named](methods: Mapping[str, type[NamedT]], key: str) -> type[NamedT]:
    titles = {name: method.title for name, method in methods.items()}
    name = one_of("Method", titles, **kept(key, lambda name: name if name in methods else next(iter(methods))))
    st.caption(methods[name].summary())
    return methods[name]


def several_of(label: str, titles: Mapping[str, str], usual: Iterable[str], key: str) -> list[str]:
    """A choice that is no longer on offer is dropped."""
    present = kept(key, lambda chosen: [name for name in chosen if name in titles])
    return st.multiselect(label, titles, list(usual), titles.__getitem__, **present)
