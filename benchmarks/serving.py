"""The real server, on loopback."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil


@contextmanager
def served(*options: str) -> Iterator[tuple[str, psutil.Process]]:
    """Its address and its process, as soon as it listens."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host, port = probe.getsockname()
    process = psutil.Popen(
        [sys.executable, "-m", "domainlock", "app", "--no-browser", "--port", str(port), *options],
        env=os.environ | {"STREAMLIT_SERVER_ADDRESS": host},
        stdout=subprocess.DEVNULL,
    )
    try:
        while not _listens(host, port):
            if process.poll() is not None:
                raise RuntimeError("The server did not start.")
            time.sleep(0.02)
        yield f"http://{host}:{port}", process
    finally:
        process.kill()


def _listens(host: str, port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0
