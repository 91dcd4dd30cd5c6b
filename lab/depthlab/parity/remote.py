"""Driving the lab in any browser. A page asks this server for tasks, so no driver is needed."""

import asyncio
import contextlib
import queue
import secrets
from collections.abc import Iterator
from concurrent.futures import Future, InvalidStateError
from http import HTTPStatus
from pathlib import Path
from typing import Any

import msgspec

from depthlab.errors import LabError
from depthlab.site.server import SiteHandler, built_site, serving

FILES = ("remote.html", "remote.js")
PATIENCE_SECONDS = 600


class Remote:
    """The tasks are those of remote.js, one at a time."""

    url: str

    def __init__(self) -> None:
        self._tasks: queue.SimpleQueue[tuple[bytes, Future[Any]] | None] = queue.SimpleQueue()
        self._awaited: Future[Any] = Future()

    async def call(self, task: str, *given: Any, seconds: float = PATIENCE_SECONDS) -> Any:
        pending: Future[Any] = Future()
        self._tasks.put((msgspec.json.encode([task, *given]), pending))
        try:
            answer = await asyncio.wait_for(asyncio.wrap_future(pending), seconds)
        except TimeoutError:
            raise TimeoutError(f"the browser gave no answer to {task!r} in {seconds:g} s") from None
        if "error" in answer:
            raise LabError(answer["error"])
        return answer["value"]

    def exchange(self, answer: Any) -> bytes | None:
        """Take the page's last answer, and wait for its next task. None when there are no more."""
        if answer is not None:
            with contextlib.suppress(InvalidStateError):  # it came too late
                self._awaited.set_result(answer)
        if (entry := self._tasks.get()) is None:
            return None
        task, self._awaited = entry
        return task

    def close(self) -> None:
        self._tasks.put(None)


@contextlib.contextmanager
def remote_lab() -> Iterator[Remote]:
    """Serve the lab. Calls are answered once a browser has opened the `url`."""
    # Secret, so that no other page can take tasks or forge their answers.
    remote, folder = Remote(), f"/{secrets.token_urlsafe()}/"
    files = {folder + name: str(Path(__file__).with_name(name)) for name in FILES}

    class Handler(SiteHandler):
        def translate_path(self, path: str) -> str:
            return files.get(path) or super().translate_path(path)

        def do_POST(self) -> None:
            if self.path != f"{folder}next":
                return self.send_error(HTTPStatus.NOT_FOUND)
            answer = self.rfile.read(int(self.headers["Content-Length"]))
            if (task := remote.exchange(msgspec.json.decode(answer))) is None:
                return self.send_error(HTTPStatus.GONE)
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Length", str(len(task)))
            self.end_headers()
            self.wfile.write(task)
            return None

    with serving(built_site(), handler=Handler) as site, contextlib.closing(remote):
        remote.url = site.rstrip("/") + folder + FILES[0]
        yield remote
