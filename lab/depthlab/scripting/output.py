"""A script's printed output, on its way to the page, within a limit."""

import io
from collections import deque
from collections.abc import Callable
from typing import Literal

MAX_PIECES = 5_000  # each is a message to the page: a line, or a flushed part of one
MAX_CHARACTERS = 500_000
TAIL_CHARACTERS = 5_000

Kind = Literal["out", "error", "note"]


class Output:
    """The start is sent as it is printed. Past the limit only the end is kept, for `close`."""

    def __init__(self, send: Callable[[Kind, str], object]) -> None:
        self._send = send
        self._pieces = self._characters = self._held = 0
        self._tail: deque[str] = deque(maxlen=TAIL_CHARACTERS)
        self.stdout, self.stderr = _Stream(self, "out"), _Stream(self, "error")

    def add(self, kind: Kind, text: str) -> None:
        # A lone surrogate cannot cross as UTF-8.
        text = text.encode(errors="backslashreplace").decode()
        room = MAX_CHARACTERS - self._characters if self._pieces < MAX_PIECES else 0
        if room:
            self._send(kind, text[:room])
            self._pieces, self._characters = self._pieces + 1, self._characters + len(text[:room])
        if rest := text[room:]:
            if not self._held:
                self._send("note", "The output has reached its limit. Only its end will follow.")
            self._held += len(rest)
            self._tail.extend(rest[-TAIL_CHARACTERS:])

    def flush(self) -> None:
        self.stdout.flush()
        self.stderr.flush()

    def close(self) -> None:
        self.flush()
        if left_out := self._held - len(self._tail):
            self._send("note", f"{left_out:,} characters were left out.")
        if self._tail:
            self._send("out", "".join(self._tail))


class _Stream(io.TextIOBase):
    """Line-buffered, as a terminal is."""

    encoding = "utf-8"

    def __init__(self, output: Output, kind: Kind) -> None:
        self._output, self._kind = output, kind
        self._line = io.StringIO()

    def write(self, text: str) -> int:
        self._line.write(text)
        if "\n" in text or self._line.tell() > TAIL_CHARACTERS:
            self.flush()
        return len(text)

    def flush(self) -> None:
        if text := self._line.getvalue():
            self._line = io.StringIO()
            self._output.add(self._kind, text)
