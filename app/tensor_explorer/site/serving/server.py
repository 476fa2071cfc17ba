"""An HTTP server for a built site, which listens on this computer only."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from ..templates import templates


@dataclass
class BuildStatus:
    """The outcome of the latest build, and the `script` (reload.js) with which pages poll it."""

    script: str
    built: str = ""
    mistake: str = ""


class SiteHandler(SimpleHTTPRequestHandler):
    """Serves a folder, and lets browsers cache only the assets."""

    def handle(self) -> None:
        with suppress(ConnectionError):  # A page may close in the middle of a download.
            super().handle()

    def end_headers(self) -> None:
        hashed = "/assets/" in self.path
        self.send_header("Cache-Control", "max-age=31536000" if hashed else "no-store")
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing: a line for every request would bury the address and the lessons' errors."""


class ReloadingHandler(SiteHandler):
    """Adds to every page the script that reloads it after a build."""

    def __init__(self, *request: Any, directory: str, status: BuildStatus) -> None:
        self.status = status
        super().__init__(*request, directory=directory)

    def do_GET(self) -> None:
        status, path = self.status, Path(self.translate_path(self.path))
        built, page = status.built, path / "index.html" if path.is_dir() else path
        if self.path == "/build-status.json":
            self._send(200, "application/json", json.dumps([built, status.mistake]))
        elif page.suffix == ".html":
            found = page.is_file()
            html = page.read_text("utf-8") if found else _missing_page(bool(built))
            script = f'<script data-built="{built}">{status.script}</script>'
            html = f"{script}</body>".join(html.rsplit("</body>", 1))
            self._send(200 if found else 404, "text/html", html)
        else:
            super().do_GET()

    def _send(self, code: int, media_type: str, text: str) -> None:
        content = text.encode()
        self.send_response(code)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


def _missing_page(built: bool) -> str:
    return templates().get_template("missing.html").render(built=built)


def open_server(folder: Path, port: int, status: BuildStatus | None = None) -> ThreadingHTTPServer:
    """Listen on `port`, or on a free one if that is busy."""
    kind = partial(ReloadingHandler, status=status) if status else SiteHandler
    handler = partial(kind, directory=str(folder))
    try:
        return ThreadingHTTPServer(("127.0.0.1", port), handler)
    except OSError:
        return ThreadingHTTPServer(("127.0.0.1", 0), handler)
