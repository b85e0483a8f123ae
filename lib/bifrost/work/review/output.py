"""An agent's output for a person: its last lines, and then each line as it is written."""

import io
import os
import re
from contextlib import suppress
from typing import BinaryIO

from bifrost.base.files import open_regular
from bifrost.guard.excerpt import MARGIN, read_page, read_tail
from bifrost.guard.redact import Redactor
from bifrost.spool.layout import Spool, Task
from bifrost.work.outgoing import redacted

STREAMS = ("stdout", "stderr")
_PAGE_BYTES = 256 * 1024
# Colours and the erasing of a line. Any other escape stays, and is shown spelt out.
_DECORATION = re.compile(r"\x1b\[[0-9;]*[mK]|\r+(?=\n)")


def plain(text: str, redactor: Redactor) -> str:
    # Again, because a colour in the middle of a secret may have hidden it.
    return str(redacted(_DECORATION.sub("", text), redactor))


def last_lines(task: Task, stream: str, count: int, redactor: Redactor, most_bytes: int) -> str:
    if (file := _open(task, stream)) is None:
        return ""
    with file:
        return plain(read_tail(file, count, most_bytes, redactor).text, redactor)


def _open(task: Task, stream: str) -> BinaryIO | None:
    with suppress(FileNotFoundError):
        return open_regular(task.path / f"{stream}.log", follow_links=False)
    return None


class Follower:
    """One log. It is held open, since its folder moves and a new attempt renames it."""

    def __init__(
        self, spool: Spool, task_id: str, stream: str, redactor: Redactor, last: int | None = None
    ) -> None:
        self._spool, self._task_id, self._stream, self._redactor = spool, task_id, stream, redactor
        self._file = self._current()
        self._offset = self._seen_size = 0
        if self._file and last is not None:
            self._offset = read_tail(self._file, last, 32 * _PAGE_BYTES, redactor).start

    def _current(self) -> BinaryIO | None:
        return self._spool.read(self._task_id, lambda task: _open(task, self._stream))

    def new_lines(self, *, finished: bool) -> list[str]:
        """Until `finished`, half a line is held back: it may end in half a secret."""
        lines = []
        if (current := self._current()) is not None:
            if self._file and os.path.sameopenfile(current.fileno(), self._file.fileno()):
                current.close()
            else:
                lines = self._read(finished=True)
                self.close()
                self._file, self._offset, self._seen_size = current, 0, 0
        return lines + self._read(finished)

    def _read(self, finished: bool) -> list[str]:
        if self._file is None:
            return []
        size = self._file.seek(0, os.SEEK_END)
        if size == self._seen_size and not finished:
            return []
        lines = []
        if size < self._seen_size:
            lines.append("[bifrost: the log passed its cap, and its middle was dropped]")
            self._offset = read_tail(self._file, 20, _PAGE_BYTES, self._redactor).start
        self._seen_size = size
        # With what came before it, so that a secret of several lines is known for one.
        base = max(0, self._offset - MARGIN)
        data = os.pread(self._file.fileno(), max(size - base, 0), base)
        data = data if finished else data[: data.rfind(b"\n") + 1]
        text, written = "", io.BytesIO(data)
        while self._offset < base + len(data):
            page = read_page(written, self._offset - base, _PAGE_BYTES, self._redactor)
            text, self._offset = text + page.text, base + page.end
        return lines + (plain(text, self._redactor).removesuffix("\n").split("\n") if text else [])

    def close(self) -> None:
        if self._file:
            self._file.close()
