"""A loopback server for the site's files and nothing else."""

import contextlib
import threading
from collections.abc import Iterator
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from depthlab.errors import LabError
from depthlab.paths import SITE


class SiteHandler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    isolated = True  # cross-origin isolation, which threads need
    # Stated, because the system's own table maps these wrongly on some Windows machines.
    extensions_map = {  # noqa: RUF012
        ".css": "text/css",
        ".js": "text/javascript",
        ".mjs": "text/javascript",
        ".wasm": "application/wasm",
    }

    def end_headers(self) -> None:
        if self.isolated:
            self.send_header("Cross-Origin-Opener-Policy", "same-origin")
            self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
        self.send_header("Cache-Control", "no-cache")
        self.send_header("X-Content-Type-Options", "nosniff")
        super().end_headers()

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # Stop cancels downloads
            super().handle()

    def list_directory(self, path: Any) -> None:
        self.send_error(HTTPStatus.NOT_FOUND)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


def built_site() -> Path:
    if not (SITE / "index.html").exists():
        raise LabError("the site is not built: run `python build.py site`")
    return SITE


@contextlib.contextmanager
def serving(
    directory: Path, port: int = 0, handler: type[SiteHandler] = SiteHandler
) -> Iterator[str]:
    """Serve a folder in the background, and give its URL."""
    try:
        server = _Server(("127.0.0.1", port), partial(handler, directory=str(directory)))
    except OSError as error:
        raise LabError(f"cannot listen on port {port} ({error.strerror}); try --port") from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
