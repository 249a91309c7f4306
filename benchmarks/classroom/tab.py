"""A browser tab, as the server sees it. Thirty real ones would take the cores that are being measured."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urljoin

import requests
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.proto.Common_pb2 import FileURLs, FileURLsRequest
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect


class Tab:
    def __init__(self, server: str, socket: ClientConnection, page: str, query: str) -> None:
        self._server, self._socket, self._page, self._query = server, socket, page, query
        self._cached: dict[str, ForwardMsg] = {}
        self._session = self._page_hash = self._uploader = ""
        self._timers: dict[str, list[float]] = {}  # Each fragment's interval, and when it is next due.
        self.elements: list[Any] = []  # Those of the latest answer.

    def shown(self, kind: str) -> list[Any]:
        return [getattr(element, kind) for element in self.elements if element.HasField(kind)]

    async def load(self) -> None:
        await self._rerun()

    @property
    def due(self) -> float:
        return min(due for _, due in self._timers.values())

    async def refresh(self) -> None:
        """What the timer that is due next does."""
        fragment, timer = min(self._timers.items(), key=lambda item: item[1][1])
        timer[1] = time.time() + timer[0]
        await self._rerun(fragment_id=fragment, is_auto_rerun=True)

    async def idle_until(self, end: float) -> None:
        while self.due < end:
            await asyncio.sleep(self.due - time.time())
            await self.refresh()
        await asyncio.sleep(end - time.time())

    def button(self, label: str) -> str:
        return next(str(button.id) for button in self.shown("button") if button.label == label)

    async def press(self, button: str) -> None:
        await self._rerun(widget_states={"widgets": [{"id": button, "trigger_value": True}]})

    async def upload(self, name: str, content: bytes) -> None:
        wish = FileURLsRequest(request_id=name, file_names=[name], session_id=self._session)
        await self._socket.send(BackMsg(file_urls_request=wish).SerializeToString())
        while not (message := await self._receive()).HasField("file_urls_response"):
            pass
        (urls,) = message.file_urls_response.file_urls
        await asyncio.to_thread(self._send_file, urls, name, content)
        file = {"name": name, "size": len(content), "file_id": urls.file_id, "file_urls": urls}
        widget = {"id": self._uploader, "file_uploader_state_value": {"uploaded_file_info": [file]}}
        await self._rerun(widget_states={"widgets": [widget]})

    def _send_file(self, urls: FileURLs, name: str, content: bytes) -> None:
        with requests.Session() as session:
            session.trust_env = False
            session.get(f"{self._server}/_stcore/health", timeout=30)
            headers = {"X-Xsrftoken": str(session.cookies["_streamlit_xsrf"])}
            address = urljoin(self._server, urls.upload_url)
            session.put(address, files={"file": (name, content)}, headers=headers).raise_for_status()

    async def _rerun(self, **fields: Any) -> None:
        state = ClientState(**fields)
        state.query_string, state.page_name, state.page_script_hash = self._query, self._page, self._page_hash
        state.cached_message_hashes.extend(self._cached)
        await self._socket.send(BackMsg(rerun_script=state).SerializeToString())
        self.elements, held = [], {}
        while True:
            message = await self._receive()
            message = self._cached[message.ref_hash] if message.ref_hash else message
            if message.metadata.cacheable:
                held[message.hash] = message
            if message.new_session.initialize.session_id:
                self._session = message.new_session.initialize.session_id
            elif message.HasField("navigation"):
                self._page_hash = message.navigation.page_script_hash
            elif message.HasField("auto_rerun"):
                interval = message.auto_rerun.interval
                self._timers.setdefault(message.auto_rerun.fragment_id, [interval, time.time() + interval])
            elif message.delta.HasField("new_element"):
                self.elements.append(message.delta.new_element)
                self._uploader = message.delta.new_element.file_uploader.id or self._uploader
            elif message.HasField("script_finished") and message.script_finished != message.FINISHED_EARLY_FOR_RERUN:
                self._cached = held
                return

    async def _receive(self) -> ForwardMsg:
        return ForwardMsg.FromString(await asyncio.wait_for(self._socket.recv(decode=False), 120))


@asynccontextmanager
async def opened(server: str, page: str, query: str) -> AsyncIterator[Tab]:
    address = f"{server.replace('http', 'ws', 1)}/_stcore/stream"
    async with connect(address, proxy=None, max_size=None, ping_interval=None) as socket:
        await (tab := Tab(server, socket, page, query)).load()
        yield tab
