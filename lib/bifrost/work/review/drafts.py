"""What a reviewer has typed about a task and not yet sent. Comments at lines become feedback."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from bifrost.base.errors import BifrostError, Blocked, InvalidFile
from bifrost.base.text import clip, code
from bifrost.spool import locks, stored
from bifrost.spool.layout import Task
from bifrost.work.review import patch
from bifrost.work.task import plans

_COMMENT = re.compile(r"(old|new):(\d{1,9}):(.+)", re.S)
_FIELDS = ("feedback", "reason")


def of(task: Task) -> dict[str, str]:
    """By key: `feedback`, `reason`, or a line, such as `new:12:src/app.py`."""
    with suppress(OSError, InvalidFile):
        return stored.DRAFT.load(_file_of(task))["texts"]
    return {}


def keep(task: Task, key: str, text: str) -> None:
    """One text at a time, so that two tabs do not undo each other's. An empty one is removed."""
    if key not in _FIELDS and not _COMMENT.fullmatch(key):
        raise BifrostError(f"{clip(key, 100)!r} is not a field of a draft.")
    _change(task, lambda texts: texts | {key: text})


def forget(task: Task, sent: Mapping[str, str]) -> None:
    """Only what was sent: another tab may have written more."""
    _change(task, lambda texts: {key: text for key, text in texts.items() if sent.get(key) != text})


def _change(task: Task, changed: Callable[[dict[str, str]], dict[str, str]]) -> None:
    path = _file_of(task)
    with locks.lock(task.spool, "drafts"):
        texts = {key: text for key, text in changed(of(task)).items() if text.strip()}
        if sum(len(key) + len(text) for key, text in texts.items()) > plans.MAX_PLAN_BYTES:
            raise BifrostError("The draft is too long to keep.", "Shorten it.")
        if texts:
            path.parent.mkdir(mode=0o700, exist_ok=True)
            stored.DRAFT.save(path, {"texts": texts})
        else:
            path.unlink(missing_ok=True)


def _file_of(task: Task) -> Path:
    return task.spool.root / "drafts" / f"{task.id}.json"


def as_feedback(texts: Mapping[str, str], files: Callable[[], list[patch.File]]) -> str | None:
    """The general words, then each comment under its place and its line."""
    places = ((_COMMENT.fullmatch(key), text.strip()) for key, text in texts.items())
    comments = sorted((m[3], int(m[2]), m[1], text) for m, text in places if m and text)
    by_path = {file.path: file.lines for file in files()} if comments else {}
    parts = [texts.get("feedback", "").strip()]
    for path, number, side, text in comments:
        lines = by_path.get(path, [])
        meant = (line for line in lines if (line.old if side == "old" else line.new) == number)
        quoted = _quoted(next((line.text.strip() for line in meant), ""))
        where = f"removed line {number}" if side == "old" else f"line {number}"
        parts.append(f"On {code(path)}, {where}{quoted}:\n{text}")
    return "\n\n".join(filter(None, parts)) or None


def _quoted(line: str) -> str:
    """Left out if a plan may not say it: a dangerous line is just what gets a comment."""
    with suppress(Blocked):
        if line:
            plans.check("Feedback", quoted := f" ({code(clip(line, 200))})")
            return quoted
    return ""
