"""What pages remember, and where. Every widget belongs to one of these.

- The address holds what is being looked at: the run, and each control that changes a figure. It is `bound` or
  `addressed`.
- The visitor keeps what they fill in and upload, across pages, Back and a reload. A form's widget is `kept`.
- A run keeps what it was told and what it measured, in its folder. No page holds any of that.
"""

from collections.abc import Callable, Iterable
from typing import Any

import streamlit as st

from domainlock.serving.http import identity_in, new_identity
from domainlock.serving.visitors import Visitor
from pages.parts.shared.access import SERVER, is_host

_LISTS = ("own_domains", "uploads_seen")  # What a form offers, as against what was chosen in it.


def visitor() -> Visitor:
    """A browser that takes no cookies is known for as long as its tab's session."""
    identity = identity_in(st.context.cookies) or st.session_state.setdefault("identity", new_identity())
    return SERVER.visitors.find(identity, is_host())


def kept(key: str, still_valid: Callable[[Any], Any] = lambda value: value) -> dict[str, Any]:
    """Arguments for a form's widget. `still_valid` gives what is left of a value whose choices may have gone."""
    form = visitor().form
    widget = f"{key}:{form.get('resets', 0)}"  # Only a new key puts a widget back to its default.
    if key in form:
        value = still_valid(form[key])
        if widget not in st.session_state or st.session_state[widget] != value:
            st.session_state[widget] = value

    def keep() -> None:
        visitor().fill_in({key: st.session_state[widget]})

    return {"key": widget, "persist_state": "session", "on_change": keep}


def reset_button() -> None:
    def reset() -> None:
        form, visitor().form = visitor().form, {}
        visitor().fill_in({key: form[key] for key in form.keys() & _LISTS} | {"resets": form.get("resets", 0) + 1})

    hint = "Puts every form back to its defaults. Your own domains stay listed."
    st.button("Reset the forms", icon=":material/undo:", type="tertiary", on_click=reset, help=hint)


def bound(name: str) -> dict[str, Any]:
    """Arguments for a widget whose value the address holds."""
    return {"key": name, "bind": "query-params"}


def addressed(name: str, options: Iterable[Any], default: Any) -> dict[str, Any]:
    """Arguments for a widget that shows what the address says, and else its default.

    A bound widget would carry its last value over to other options, such as another run's steps.
    """
    key = f"addressed:{name}"
    st.session_state[key] = next((option for option in options if str(option) == st.query_params.get(name)), default)

    def follow() -> None:
        if st.session_state[key] == default:
            st.query_params.pop(name, None)
        else:
            st.query_params[name] = st.session_state[key]

    return {"key": key, "on_change": follow}
