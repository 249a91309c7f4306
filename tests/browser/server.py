import socket
import subprocess
import sys

from tests.helpers import until


class Server:
    """The real server, started as a user starts it, from a folder outside the checkout."""

    def __init__(self, folder, python=sys.executable, options=()):
        self.folder, self.python, self.options = folder, python, options
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        arguments = [self.python, "-m", "domainlock", "app", "--no-browser", "--port", str(self.port), *self.options]
        self.process = subprocess.Popen(arguments, cwd=self.folder)
        until(self._listening)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.__exit__()
        self.__enter__()

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
