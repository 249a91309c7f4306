"""What the server does apart from pages: letting the host in, bounding guests' uploads, and getting ready."""

import os
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from domainlock.command.server import OPEN_VARIABLE
from pages.parts.access import HOST_COOKIE, IMAGE_MEGABYTES, classroom

_SECONDS_AS_HOST = 24 * 3600


async def admit_host(request: Request) -> Response:
    """The token moves into a cookie, so that it is not in the address bar on a projector."""
    room, token = classroom(), request.query_params.get("token")
    if room is None or not token or not room.is_host(token):
        return PlainTextResponse("This is not the host's link. The terminal that started DomainLock has it.", 403)
    response = RedirectResponse("classroom", 303)
    response.set_cookie(HOST_COOKIE, token, _SECONDS_AS_HOST, httponly=True, samesite="lax")
    return response


def bound_guests_uploads(app: ASGIApp) -> ASGIApp:
    """An uploader's own limit is held by the browser alone."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        answer = app
        if scope.get("method") == "PUT" and (room := classroom()):
            request = Request(scope)
            length = int(request.headers.get("content-length", -1))
            if not (room.is_host(request.cookies.get(HOST_COOKIE)) or 0 <= length <= (IMAGE_MEGABYTES + 1) << 20):
                answer = PlainTextResponse(f"A guest's file may have {IMAGE_MEGABYTES} MB.", 413)
        await answer(scope, receive, send)

    return serve


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    if address := os.environ.pop(OPEN_VARIABLE, None):
        threading.Timer(0.5, webbrowser.open, [address]).start()
    yield
