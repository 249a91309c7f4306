"""The browser app. Start it with `domainlock`."""

from pathlib import Path

import streamlit as st

from domainlock.errors import DomainLockError
from pages.parts.notices import notice

ASSETS = Path(__file__).parent / "assets"


def main() -> None:
    st.set_page_config(page_icon=ASSETS / "icon.svg", layout="wide")
    st.logo(str(ASSETS / "icon.svg"), size="large")
    pages = [
        st.Page("pages/home.py", title="Home", icon=":material/home:", default=True),
        st.Page("pages/setup.py", title="Set up", icon=":material/tune:"),
        st.Page("pages/train.py", title="Train", icon=":material/monitoring:"),
        st.Page("pages/map.py", title="Map", icon=":material/scatter_plot:"),
        st.Page("pages/authorize.py", title="Authorize", icon=":material/verified_user:"),
        st.Page("pages/adapt.py", title="Adapt", icon=":material/move_down:"),
    ]
    page = st.navigation(pages, position="top")
    st.set_page_config(page_title=f"{page.title} · DomainLock")
    page.run()


def show_error(error: Exception) -> bool:
    if isinstance(error, DomainLockError | OSError):
        notice("error", "That did not work", str(error))
    else:
        notice("error", "Something went wrong", "The terminal that started DomainLock has the details.")
    return True


# Given a function, Streamlit runs it for every address, so a deep link works on a fresh server.
app = st.App(main, on_script_error=show_error)
