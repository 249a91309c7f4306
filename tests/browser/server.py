import socket
import subprocess
import sys
import tempfile

from tests.helpers import until


class Server:
    """The real server, started as a user starts it, from a folder outside the checkout. It must print no traceback."""

    def __init__(self, folder, python=sys.executable, options=()):
        self.folder, self.python, self.options = folder, python, options
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        arguments = [self.python, "-m", "domainlock", "app", "--no-browser", "--port", str(self.port), *self.options]
        self.log = tempfile.TemporaryFile("w+")
        self.process = subprocess.Popen(arguments, cwd=self.folder, stdout=self.log, stderr=subprocess.STDOUT)
        until(self._listening)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        with self.log:
            self.log.seek(0)
            assert "Traceback" not in (printed := self.log.read()), printed

    def restart(self):
        self.__exit__()
        self.__enter__()

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
