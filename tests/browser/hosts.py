"""Web servers on loopback, well-behaved and otherwise."""

import threading
from contextlib import contextmanager, suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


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
    """Knows the types of pages and plain scripts only, as the file store of an LMS may."""

    def guess_type(self, path):
        return super().guess_type(path) if path.endswith((".html", ".js")) else "text/plain"

    def end_headers(self):
        self.send_header("X-Content-Type-Options", "nosniff")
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
