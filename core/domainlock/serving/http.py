"""What the server does apart from pages: knowing visitors, letting the host in, and bounding guests' uploads."""

import json
import os
import re
import secrets
import threading
import webbrowser
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from domainlock.errors import AccessError
from domainlock.pipelines.plugins import load_plugins
from domainlock.serving.access import Access
from domainlock.serving.classroom import RUNS_VARIABLE, Classroom
from domainlock.serving.visitors import Visitors

OPEN_VARIABLE = "DOMAINLOCK_OPEN"  # An address for the server to open in a browser, once it listens.
HOST_COOKIE, VISITOR_COOKIE = "domainlock_host", "domainlock_visitor"
_SECONDS_AS_HOST, _SECONDS_KNOWN = 24 * 3600, 30 * 24 * 3600


def new_identity() -> str:
    return secrets.token_hex(16)


def identity_in(cookies: Mapping[str, str]) -> str | None:
    identity = cookies.get(VISITOR_COOKIE, "")
    return identity if re.fullmatch("[0-9a-f]{32}", identity) else None


@dataclass
class Server:
    address: Callable[[], str]  # That it listens on.
    is_in_an_uploader: Callable[[str, str], bool]  # Given a session and a file's id.
    visitors: Visitors = field(default_factory=Visitors)

    @cached_property
    def room(self) -> Classroom | None:
        """A server that listens beyond loopback is shared, however it was started."""
        is_shared = RUNS_VARIABLE in os.environ or self.address() not in ("127.0.0.1", "localhost", "::1")
        return Classroom.from_environment() if is_shared else None

    def access(self, cookies: Mapping[str, str]) -> Access:
        return Access(self.room, self.room is None or self.room.is_host(cookies.get(HOST_COOKIE)))

    async def admit_host(self, request: Request) -> Response:
        """The token moves into a cookie, so that it is not in the address bar on a projector."""
        if self.room is None or not self.room.is_host(token := request.query_params.get("token", "")):
            return PlainTextResponse("This is not the host's link. The terminal that started DomainLock has it.", 403)
        response = RedirectResponse("classroom", 303)
        response.set_cookie(HOST_COOKIE, token, _SECONDS_AS_HOST, httponly=True, samesite="lax")
        return response

    def know_visitors(self, app: ASGIApp) -> ASGIApp:
        """Each page that is opened gives the browser its identity, or renews it."""

        async def serve(scope: Scope, receive: Receive, send: Send) -> None:
            async def send_with_cookie(message: Message) -> None:
                if message["type"] == "http.response.start" and "text/html" in request.headers.get("accept", ""):
                    cookie = f"{VISITOR_COOKIE}={identity_in(request.cookies) or new_identity()}"
                    terms = f"Max-Age={_SECONDS_KNOWN}; Path=/; HttpOnly; SameSite=lax"
                    MutableHeaders(scope=message).append("set-cookie", f"{cookie}; {terms}")
                await send(message)

            if scope["type"] != "http":
                return await app(scope, receive, send)
            request = Request(scope)
            await app(scope, receive, send_with_cookie)

        return serve

    def bound_guests_uploads(self, app: ASGIApp) -> ASGIApp:
        """An uploader's own limits are held by the browser alone."""

        async def serve(scope: Scope, receive: Receive, send: Send) -> None:
            if scope.get("method") != "PUT" or self.access(Request(scope).cookies).is_host:
                return await app(scope, receive, send)
            request, (*_, session, file), arriving = Request(scope), scope["path"].split("/"), True
            try:
                if "content-length" not in request.headers or "transfer-encoding" in request.headers:
                    raise AccessError("A guest's upload must state its length.")
                guest, size = identity_in(request.cookies) or session, int(request.headers["content-length"])
                self.visitors.admit(guest, size, lambda: arriving or self.is_in_an_uploader(session, file))
            except AccessError as error:
                return await PlainTextResponse(str(error), 413)(scope, receive, send)
            try:
                await app(scope, receive, send)
            finally:
                arriving = False

        return serve

    @asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        load_plugins(*json.loads(os.environ.get("DOMAINLOCK_PLUGINS", "[]")))  # The command's --plugin files.
        if address := os.environ.pop(OPEN_VARIABLE, None):
            threading.Timer(0.5, webbrowser.open, [address]).start()
        yield
