"""Starting the browser app, alone or for a class."""

import ipaddress
import os
import secrets
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn
from urllib.parse import quote

from domainlock.errors import ConfigError
from domainlock.storage import app_folder

_FIRST_PORT = 8501
_SHORTEST_TOKEN = 16


def serve(port: int | None, open_browser: bool) -> NoReturn:
    _become_server(["--server.headless=true"] * (not open_browser) + [f"--server.port={port}"] * bool(port))


def serve_class(port: int | None, open_browser: bool, link: str | None, runs: Sequence[str]) -> NoReturn:
    import segno

    from domainlock.runs.catalogue import find_run
    from domainlock.serving.classroom import LINK_VARIABLE, RUNS_VARIABLE, TOKEN_VARIABLE
    from domainlock.serving.http import OPEN_VARIABLE

    token = os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(24)
    if len(token) < _SHORTEST_TOKEN:
        raise ConfigError(f"{TOKEN_VARIABLE} must have at least {_SHORTEST_TOKEN} characters, or be unset.")
    shared, port = " ".join(find_run(run).id for run in runs), port or _free_port()
    link = link or f"http://{_address_on_network()}:{port}"
    host_link = f"http://localhost:{port}/host?token={quote(token)}"
    os.environ.update({TOKEN_VARIABLE: token, LINK_VARIABLE: link, RUNS_VARIABLE: shared})
    os.environ[OPEN_VARIABLE] = host_link if open_browser else ""
    leave_a_core()
    if sys.stdout.isatty():
        segno.make(link, micro=False).terminal(compact=True)
    print(f"Guests join at {link}\nKeep this to yourself. It makes you the host: {host_link}", flush=True)
    address = os.environ.get("STREAMLIT_SERVER_ADDRESS", "0.0.0.0")
    options = {"address": address, "port": port, "headless": "true", "allowedHosts": "*"}
    _become_server([*(f"--server.{key}={value}" for key, value in options.items()), "--logger.hideWelcomeMessage=true"])


def leave_a_core() -> None:
    """To the pages, in runs started from here on. Training's threads wait for each other, and lose more by sharing."""
    from domainlock.data.entry import CORE_COUNT

    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, CORE_COUNT - 1)))
    os.environ.setdefault("OMP_PROC_BIND", "false")


def _become_server(options: list[str]) -> NoReturn:
    """So that signals and the exit status are the server's own."""
    os.execv(sys.executable, [sys.executable, "-P", "-m", "streamlit", "run", str(app_folder() / "app.py"), *options])


def _free_port() -> int:
    for port in range(_FIRST_PORT, _FIRST_PORT + 100):
        with suppress(OSError), socket.create_server(("", port)):
            return port
    raise ConfigError("No free port was found. Give one with --port.")


def _address_on_network() -> str:
    """From the list of interfaces: nothing is sent. Bridges of containers and virtual machines come last."""
    import psutil

    up = {name for name, facts in psutil.net_if_stats().items() if facts.isup}
    found = [
        (name.startswith(("docker", "br-", "veth", "virbr", "vmnet", "utun", "tun")), address.address)
        for name, addresses in psutil.net_if_addrs().items()
        for address in addresses
        if name in up and address.family == socket.AF_INET
        and not ((ip := ipaddress.ip_address(address.address)).is_loopback or ip.is_link_local)
    ]  # fmt: skip
    return min(found, key=lambda pair: pair[0])[1] if found else "localhost"
