"""An agent's output for a person: its last lines, and then each line as it is written."""

import io
import os
import re
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import BinaryIO

from bifrost.base.config import Config
from bifrost.base.files import open_regular
from bifrost.base.system.files import OPEN_FILES_PIN_FOLDERS
from bifrost.base.text import printable, tail_of
from bifrost.guard.excerpt import MARGIN, read_page, read_tail
from bifrost.guard.redact import Redacted, Redactor
from bifrost.spool.layout import Spool, Task
from bifrost.work.agents import registry
from bifrost.work.agents.output import events_in, steps_so_far
from bifrost.work.agents.steps import Step
from bifrost.work.task import status

STREAMS = ("stdout", "stderr")
_LINE_LENGTH = 200
_PLAIN_TAIL_BYTES = 100_000
_GLANCE_BYTES = 60_000
_PAGE_BYTES = 256 * 1024
# Colours and the erasing of a line. Any other escape stays, and is shown spelt out.
_DECORATION = re.compile(r"\x1b\[[0-9;]*[mK]|\r+(?=\n)")


def plain(text: str) -> str:
    return _DECORATION.sub("", text)


def readable_tail(config: Config, task: Task, lines: int, redactor: Redactor) -> list[Redacted]:
    """The agent's last steps, one short line each. Plain output is given as it is."""
    if (steps := steps_so_far(config, task)) is not None:
        return [_step_line(step, redactor) for step in steps[-lines:]]
    text = redactor.redact(tail_of(task.path / "stdout.log", _PLAIN_TAIL_BYTES))[0]
    return [_short(line) for line in text.splitlines()[-lines:]]


def _step_line(step: Step, redactor: Redactor) -> Redacted:
    return _short(" ".join(f"{step.kind}: {redactor.redact(step.text)[0]}".split()))


def _short(redacted_line: str) -> Redacted:
    """Cut only now, since half a secret would not be known for one."""
    line = printable(redacted_line, keep="\t")
    return Redacted(line if len(line) <= _LINE_LENGTH else line[: _LINE_LENGTH - 1] + "…")


def _prints_events(config: Config, task: Task) -> bool:
    agent = config.agents.get(status.request_or_stand_in(task).agent)
    return bool(agent and registry.needs_of(agent).reader)


def last_lines(config: Config, stream: str, count: int, redactor: Redactor, task: Task) -> Redacted:
    if stream == "stdout" and _prints_events(config, task):
        return Redacted("\n".join(readable_tail(config, task, count, redactor)))
    if (file := _open(task, stream)) is None:
        return Redacted()
    with file:
        return Redacted(plain(read_tail(file, count, _GLANCE_BYTES, redactor).text))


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
        self._identity = os.fstat(self._file.fileno()) if self._file else None
        self._let_go()

    def _let_go(self) -> None:
        if OPEN_FILES_PIN_FOLDERS:  # Or the task could not end while someone follows it.
            self.close()
            self._file = None

    def _current(self) -> BinaryIO | None:
        return self._spool.read(self._task_id, lambda task: _open(task, self._stream))

    def new_lines(self, *, finished: bool) -> list[Redacted]:
        """Until `finished`, half a line is held back: it may end in half a secret."""
        lines = []
        if (current := self._current()) is not None:
            identity = os.fstat(current.fileno())
            if not self._identity or not os.path.samestat(identity, self._identity):
                lines = self._read(finished=True)
                self._offset = self._seen_size = 0
            self.close()
            self._file, self._identity = current, identity
        lines += self._read(finished)
        self._let_go()
        return lines

    def _read(self, finished: bool) -> list[Redacted]:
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
        self._file.seek(base)
        data = self._file.read(max(size - base, 0))
        data = data if finished else data[: data.rfind(b"\n") + 1]
        text, written = "", io.BytesIO(data)
        while self._offset < base + len(data):
            page = read_page(written, self._offset - base, _PAGE_BYTES, self._redactor)
            text, self._offset = text + page.text, base + page.end
        lines += plain(text).removesuffix("\n").split("\n") if text else []
        return [*map(Redacted, lines)]

    def close(self) -> None:
        if self._file:
            self._file.close()


class _StepFollower(Follower):
    """An agent's JSON events, as one short line for each thing that it does."""

    def __init__(self, config: Config, task_id: str, redactor: Redactor, last: int | None) -> None:
        super().__init__(Spool(config.spool_dir), task_id, "stdout", redactor, last)
        self._config = config
        self._told: list[Step] = []
        self._has_events = self._is_behind = False
        self._due = 0.0
        if last is not None and self._spool.read(task_id, _has_events):
            steps = self._steps()
            self._told = steps[: max(len(steps) - last, 0)]
            self._has_events = self._is_behind = True

    def _steps(self) -> list[Step]:
        return self._spool.read(self._task_id, lambda task: steps_so_far(self._config, task)) or []

    def new_lines(self, *, finished: bool) -> list[Redacted]:
        raw = super().new_lines(finished=finished)
        if not self._has_events and any(line.startswith('{"') for line in raw):
            self._has_events = self._spool.read(self._task_id, _has_events)
        if not self._has_events:
            return raw
        self._is_behind |= bool(raw)
        if not finished and (not self._is_behind or time.monotonic() < self._due):
            return []
        began, steps = time.monotonic(), self._steps()
        # The whole log is read each time, so a long one is read less often.
        self._due, self._is_behind = began + 10 * (time.monotonic() - began), False
        if not finished and steps and steps[-1].kind == "says":
            steps.pop()  # Words may come a few at a time.
        told, self._told = self._told, steps
        news = (n for n, step in enumerate(steps) if n >= len(told) or step != told[n])
        return [_step_line(step, self._redactor) for step in steps[next(news, len(steps)) :]]


def _has_events(task: Task) -> bool:
    return bool(events_in(task.path / "stdout.log"))


@contextmanager
def followed(
    config: Config, task_id: str, redactor: Redactor, last: int | None, raw: bool
) -> Iterator[list[Follower]]:
    """One for the agent's output and one for its errors, from their start or `last` lines."""
    spool = Spool(config.spool_dir)
    as_steps = not raw and spool.read(task_id, lambda task: _prints_events(config, task))
    of_stream = partial(Follower, spool, task_id, redactor=redactor, last=last)
    printed = _StepFollower(config, task_id, redactor, last) if as_steps else of_stream("stdout")
    with closing(printed), closing(of_stream("stderr")) as errors:
        yield [printed, errors]
