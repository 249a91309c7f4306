"""Who is looking, and what they may see. Without `--share`, whoever reaches loopback is the host."""

import os
from functools import cache

import streamlit as st

from domainlock.errors import AccessError
from domainlock.runs.catalogue import list_runs, recorded_run
from domainlock.runs.classroom import RUNS_VARIABLE, Classroom
from domainlock.runs.run import Run

HOST_COOKIE = "domainlock_host"
IMAGE_MEGABYTES = 100  # For uploads of images, which guests may make too.
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


@cache
def classroom() -> Classroom | None:
    """A server that listens beyond loopback is shared, however it was started."""
    is_shared = RUNS_VARIABLE in os.environ or st.get_option("server.address") not in _LOOPBACK
    return Classroom.from_environment() if is_shared else None


def is_host() -> bool:
    room = classroom()
    return room is None or room.is_host(st.context.cookies.get(HOST_COOKIE))


def require_host() -> None:
    """Called by each action itself, whatever the page has drawn."""
    if not is_host():
        raise AccessError("Only the host can do this.")


def visible_runs() -> list[Run]:
    """Newest first, and then the recorded one."""
    runs, room = [*list_runs(), recorded_run()], classroom()
    return runs if room is None or is_host() else list(filter(room.shows, runs))


def sees(run: Run) -> bool:
    room = classroom()
    return room is None or room.shows(run) or is_host()


def sees_images_of(run: Run) -> bool:
    room = classroom()
    return room is None or is_host() or room.shows_images_of(run)
