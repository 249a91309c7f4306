"""The browser app. Start it with `domainlock`."""

import streamlit as st
from starlette.middleware import Middleware
from starlette.routing import Route

from domainlock.errors import DomainLockError
from domainlock.storage import app_folder
from pages.parts.shared.access import SERVER, is_host
from pages.parts.shared.class_news import follow_class
from pages.parts.shared.models import warm_up
from pages.parts.shared.notices import notice
from pages.parts.shared.uploading import show_refusal

ICON = app_folder() / "assets" / "icon.svg"
NAVIGATION = (app_folder() / "assets" / "navigation.js").read_text("utf-8")


def main() -> None:
    st.set_page_config(page_icon=ICON, layout="wide")
    st.logo(str(ICON), size="large")
    st.html(app_folder() / "assets" / "style.css")
    pages = [
        st.Page("pages/home.py", title="Home", icon=":material/home:", default=True),
        st.Page("pages/tour.py", title="Tour", icon=":material/explore:"),
        st.Page("pages/setup.py", title="Set up", icon=":material/tune:"),
        st.Page("pages/train.py", title="Train", icon=":material/monitoring:"),
        st.Page("pages/map.py", title="Map", icon=":material/scatter_plot:"),
        st.Page("pages/authorize.py", title="Authorize", icon=":material/verified_user:"),
        st.Page("pages/adapt.py", title="Adapt", icon=":material/move_down:"),
        st.Page("pages/audit.py", title="Audit", icon=":material/lock_open:"),
        st.Page("pages/compare.py", title="Compare", icon=":material/leaderboard:"),
        *([st.Page("pages/classroom.py", title="Classroom", icon=":material/qr_code:")] if SERVER.room else []),
    ]
    page = st.navigation(pages, position="top")
    st.set_page_config(page_title=f"{page.title} · DomainLock")
    with st.container(key="news"):
        st.html(f"<script>{NAVIGATION}</script>", unsafe_allow_javascript=True)
        show_refusal()
        follow_class(with_links=page.title != "Home")
    page.run()
    warm_up()


def show_error(error: Exception) -> bool:
    if isinstance(error, DomainLockError | OSError) and is_host():  # The message may hold a path.
        notice("error", "That did not work", str(error))
    else:
        notice("error", "Something went wrong", "The terminal that started DomainLock has the details.")
    return True


# Given a function, Streamlit runs it for every address, so a deep link works on a fresh server.
app = st.App(
    main,
    routes=[Route("/host", SERVER.admit_host)],
    middleware=[Middleware(SERVER.know_visitors), Middleware(SERVER.bound_guests_uploads)],
    lifespan=SERVER.lifespan,
    on_script_error=show_error,
)
