"""Web servers on loopback, well-behaved and otherwise."""

import re
import threading
from contextlib import contextmanager, suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import MappingProxyType
from urllib.parse import urlsplit

_MANUAL = (Path(__file__).parents[2] / "docs/publishing.md").read_text("utf-8")
WORKING_POLICY = re.search(r"^Content-Security-Policy: (.*)", _MANUAL, re.MULTILINE)[1]
BLOCKING_POLICIES = [
    "script-src 'self' 'unsafe-eval' 'unsafe-inline'",  # Canvas's, for uploaded files.
    "script-src 'self' 'unsafe-inline' data:",
    "default-src 'self'",
]


class Handler(SimpleHTTPRequestHandler):
    """Serves a folder without compression. Subclass it to misbehave."""

    prefix = "/"

    def translate_path(self, path):
        inside = urlsplit(path).path.startswith(self.prefix)
        return super().translate_path(path[len(self.prefix) - 1 :] if inside else "/missing")

    def handle(self):
        with suppress(ConnectionError):  # A page may close in the middle of a download.
            super().handle()

    def log_message(self, *_):
        pass


class WithCors(Handler):
    """Lets any origin read its files, as GitHub Pages does."""

    def end_headers(self):
        self.send_header("Access-Control-Allow-Origin", "*")
        super().end_headers()


class WithWrongTypes(Handler):
    """Serves all but pages and scripts as plain text, as the file store of an LMS may."""

    def guess_type(self, path):
        return super().guess_type(path) if path.endswith((".html", ".js")) else "text/plain"

    def end_headers(self):
        self.send_header("X-Content-Type-Options", "nosniff")
        super().end_headers()


class Faulty(Handler):
    """A handler that damages or delays files, which are chosen by a part of their name.

    `faults` gives "missing", "cut" or "corrupt". `gates` gives an event for the file to wait for.
    """

    faults: dict
    gates = MappingProxyType({})

    def end_headers(self):
        self.send_header("Cache-Control", "no-store")  # Or a good copy would hide a later fault.
        super().end_headers()

    def do_GET(self):
        for name, gate in self.gates.items():
            if name in self.path:
                gate.wait(60)
        fault = next((fault for name, fault in self.faults.items() if name in self.path), None)
        if fault is None:
            return super().do_GET()
        if fault == "missing":
            return self.send_error(404)
        with self.send_head() as file:
            content = bytearray(file.read())
        if fault == "corrupt":
            content[len(content) // 2] ^= 0xFF
        return self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)


class WithPolicy(Handler):
    policy: str

    def end_headers(self):
        self.send_header("Content-Security-Policy", self.policy)
        super().end_headers()


@contextmanager
def serving(folder, handler=Handler, **attributes):
    """Yield the address of the folder. `attributes` override those of the handler."""
    configured = type("Configured", (handler,), attributes)
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), lambda *request: configured(*request, directory=str(folder))
    )
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}{configured.prefix}"
    finally:
        server.shutdown()
        server.server_close()
