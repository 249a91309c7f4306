"""Who is looking. The library says what they may see and do."""

import streamlit as st
from streamlit.runtime import Runtime

from domainlock.serving.access import Access
from domainlock.serving.http import Server

SERVER = Server(
    lambda: st.get_option("server.address"),
    lambda session, file: bool(Runtime.instance().uploaded_file_mgr.get_files(session, [file])),
)


def access() -> Access:
    return SERVER.access(st.context.cookies)


def is_host() -> bool:
    return access().is_host
