"""A task's diff for a page, and the parts of it that the page asks for later."""

from collections import deque
from dataclasses import dataclass
from functools import partial

from starlette.exceptions import HTTPException
from starlette.responses import Response

from bifrost.guard.redact import Redactor
from bifrost.server.dashboard import diffs, render
from bifrost.server.dashboard.diffs import FileDiff, Reason
from bifrost.server.dashboard.site import Visit
from bifrost.work.review import patch, since, sources
from bifrost.work.review.loaded import LoadedTask


@dataclass
class Diff:
    files: list[FileDiff]
    # The numbers of the findings that it shows.
    placed: set[int]
    is_whole: bool
    is_since: bool


# The diffs of the last pages that were made, which ask for their colours a block at a time.
_RECENT: deque[tuple[object, Diff]] = deque(maxlen=8)


def numbered(task: LoadedTask) -> list[Reason]:
    """The findings, and then the notes."""
    return [{**each, "number": n} for n, each in enumerate([*task.reasons, *task.notes])]


def shown(
    redactor: Redactor,
    task: LoadedTask,
    only: int | None = None,
    split: bool = False,
    is_since: bool = False,
    most_bytes: int = diffs.MOST_BYTES,
) -> Diff | None:
    """The whole change or, if there is one, that since the last try."""
    if not is_since:
        text, is_whole = patch.read(task.folder, redactor, most_bytes)
    elif step := since.last_try(task, redactor, most_bytes):
        text, is_whole = step
    else:
        return None
    changed = patch.files(text, () if is_since else numbered(task), redactor)
    files = diffs.laid_out(changed, partial(sources.lines, task, redactor=redactor), split, only)
    diff = Diff(files, {number for file in files for number in file.flagged}, is_whole, is_since)
    _RECENT.appendleft(((task, only, split, is_since), diff))
    return diff


def _file(visit: Visit) -> FileDiff:
    at, number = visit.at, visit.at.number("number")
    is_since = "since" in at.query
    wanted = visit.task, None if is_since else at.number("file"), at.is_split, is_since
    diff = next((diff for key, diff in [*_RECENT] if key == wanted), None)
    diff = diff or shown(visit.renderer.redactor, *wanted)
    if not diff or number not in range(len(diff.files)):
        raise HTTPException(404, "The diff has no such file.")
    return diff.files[number or 0]


def coloured(visit: Visit) -> Response:
    file, block = _file(visit), visit.at.number("block")
    if block not in range(len(file.blocks)):
        raise HTTPException(404, "The file has no such lines.")
    return render.fragment(file.coloured(block or 0))


def context(visit: Visit) -> Response:
    first, last, shift = (visit.at.number(name) or 0 for name in ("first", "last", "shift"))
    if not 1 <= first <= last or (found := _file(visit).context(first, last, shift)) is None:
        raise HTTPException(404, "The rest of this file is not kept, is too large, or is in doubt.")
    html, length = found
    response = render.fragment(html)
    response.headers["X-Lines"] = str(length)
    return response
