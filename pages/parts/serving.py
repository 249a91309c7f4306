"""What the server does apart from pages: knowing visitors, letting the host in, and bounding guests' uploads."""

import os
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from domainlock.command.server import OPEN_VARIABLE
from domainlock.errors import AccessError
from pages.parts.access import HOST_COOKIE, classroom
from pages.parts.memory import VISITOR_COOKIE, identity_in, new_identity, visitors
from pages.parts.uploading import is_in_an_uploader

_SECONDS_AS_HOST, _SECONDS_KNOWN = 24 * 3600, 30 * 24 * 3600


async def admit_host(request: Request) -> Response:
    """The token moves into a cookie, so that it is not in the address bar on a projector."""
    room, token = classroom(), request.query_params.get("token")
    if room is None or not token or not room.is_host(token):
        return PlainTextResponse("This is not the host's link. The terminal that started DomainLock has it.", 403)
    response = RedirectResponse("classroom", 303)
    response.set_cookie(HOST_COOKIE, token, _SECONDS_AS_HOST, httponly=True, samesite="lax")
    return response


def know_visitors(app: ASGIApp) -> ASGIApp:
    """Each page that is opened gives the browser its identity, or renews it."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if "text/html" in request.headers.get("accept", ""):
                    cookie = f"{VISITOR_COOKIE}={identity_in(request.cookies) or new_identity()}"
                    headers.append("set-cookie", f"{cookie}; Max-Age={_SECONDS_KNOWN}; Path=/; HttpOnly; SameSite=lax")
            await send(message)

        if scope["type"] != "http":
            return await app(scope, receive, send)
        request = Request(scope)
        await app(scope, receive, send_with_cookie)

    return serve


def bound_guests_uploads(app: ASGIApp) -> ASGIApp:
    """An uploader's own limits are held by the browser alone."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        room = classroom()
        if scope.get("method") != "PUT" or room is None or room.is_host(Request(scope).cookies.get(HOST_COOKIE)):
            return await app(scope, receive, send)
        request, (*_, session, file), arriving = Request(scope), scope["path"].split("/"), True
        try:
            if "content-length" not in request.headers or "transfer-encoding" in request.headers:
                raise AccessError("A guest's upload must state its length.")
            guest, size = identity_in(request.cookies) or session, int(request.headers["content-length"])
            visitors().admit(guest, size, lambda: arriving or is_in_an_uploader(session, file))
        except AccessError as error:
            return await PlainTextResponse(str(error), 413)(scope, receive, send)
        try:
            await app(scope, receive, send)
        finally:
            arriving = False

    return serve


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    if address := os.environ.pop(OPEN_VARIABLE, None):
        threading.Timer(0.5, webbrowser.open, [address]).start()
    yield
