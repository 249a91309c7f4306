"""What the server does apart from pages: letting the host in, and getting ready."""

import os
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from domainlock.command.server import OPEN_VARIABLE
from pages.parts.access import HOST_COOKIE, classroom

_SECONDS_AS_HOST = 24 * 3600


async def admit_host(request: Request) -> Response:
    """The token moves into a cookie, so that it is not in the address bar on a projector."""
    room, token = classroom(), request.query_params.get("token")
    if room is None or not token or not room.is_host(token):
        return PlainTextResponse("This is not the host's link. The terminal that started DomainLock has it.", 403)
    response = RedirectResponse("classroom", 303)
    response.set_cookie(HOST_COOKIE, token, _SECONDS_AS_HOST, httponly=True, samesite="lax")
    return response


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    if address := os.environ.pop(OPEN_VARIABLE, None):
        threading.Timer(0.5, webbrowser.open, [address]).start()
    yield
