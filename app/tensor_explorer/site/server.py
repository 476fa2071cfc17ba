"""Serves a built site on this computer only."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any


class SiteHandler(SimpleHTTPRequestHandler):
    def end_headers(self) -> None:
        hashed = "/assets/" in self.path
        self.send_header("Cache-Control", "max-age=31536000" if hashed else "no-store")
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """A line for every request would bury the address and the lessons' errors."""


def open_server(folder: Path, port: int) -> ThreadingHTTPServer:
    """Listen on `port`, or on a free one if that is busy."""
    handler = partial(SiteHandler, directory=str(folder))
    try:
        return ThreadingHTTPServer(("127.0.0.1", port), handler)
    except OSError:
        return ThreadingHTTPServer(("127.0.0.1", 0), handler)
