"""What the tests share. They use the airlock on PATH."""

import contextlib
import http.server
import os
import tempfile
import threading
import unittest
from collections.abc import Iterator
from pathlib import Path

import airlock

BIG = bytes(range(256)) * 12_000
"""Not UTF-8, and longer than two windows."""


class Case(unittest.TestCase):
    """Runs each test in an empty workspace, beside a folder that is outside it."""

    def setUp(self) -> None:
        root = tempfile.TemporaryDirectory(dir="/var/tmp")
        self.addCleanup(root.cleanup)
        self.workspace, self.outside = Path(root.name, "work"), Path(root.name, "outside")
        self.workspace.mkdir()
        self.outside.mkdir()
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.workspace)

    @contextlib.contextmanager
    def fails(self, code: str) -> Iterator[None]:
        with self.assertRaises(airlock.AirlockError) as caught:
            yield
        self.error = caught.exception
        self.assertEqual(self.error.code, code, self.error)
        self.assertTrue(self.error.hint)

    def web_server(self) -> tuple[int, list[str]]:
        """Returns the port of a new server, and a command that gets "hello" from it through the proxy."""

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nhello")

        server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return server.server_port, ["curl", "-fsS", "--noproxy", "", f"http://127.0.0.1:{server.server_port}"]


def children(parent: int | str = "self") -> list[int]:
    """Returns the processes that one has started and not yet waited for."""
    found: list[int] = []
    for thread in os.listdir(f"/proc/{parent}/task"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found += map(int, Path(f"/proc/{parent}/task/{thread}/children").read_text().split())
    return found
