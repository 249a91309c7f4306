"""Starting the browser app."""

import os
import sys
from pathlib import Path

import domainlock


def serve(port: int | None, open_browser: bool) -> None:
    """Become the Streamlit server, so that signals and the exit status are its own."""
    arguments = [sys.executable, "-P", "-m", "streamlit", "run", str(_app_file())]
    arguments += [] if open_browser else ["--server.headless=true"]
    arguments += [] if port is None else [f"--server.port={port}"]
    os.execv(sys.executable, arguments)


def _app_file() -> Path:
    """Inside the package when installed from a wheel, and at the top of the checkout otherwise."""
    package = Path(domainlock.__file__).parent
    installed = package / "_app" / "app.py"
    return installed if installed.exists() else package.parents[1] / "app.py"
