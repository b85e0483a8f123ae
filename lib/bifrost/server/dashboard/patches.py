"""A task's diff for a page, and the parts of it that the page asks for later."""

from collections import deque
from functools import partial

from starlette.exceptions import HTTPException
from starlette.responses import Response

from bifrost.server.dashboard import diffs, render
from bifrost.server.dashboard.address import Address
from bifrost.server.dashboard.diffs import FileDiff, Reason
from bifrost.server.dashboard.site import Visit
from bifrost.work.review import patch, since, sources
from bifrost.work.review.loaded import LoadedTask

# The diffs of the last pages that were made, which ask for their colours a block at a time.
_RECENT: deque[tuple[object, list[FileDiff]]] = deque(maxlen=8)


def numbered(task: LoadedTask) -> list[Reason]:
    """The findings, and then the notes."""
    return [{**each, "number": n} for n, each in enumerate([*task.reasons, *task.notes])]


def shown(
    renderer: render.Renderer,
    at: Address,
    task: LoadedTask,
    *,
    split: bool = False,
    most_bytes: int = diffs.MOST_BYTES,
) -> dict[str, object]:
    files, is_whole = _read(renderer, at, task, split, most_bytes)
    # The numbers of the reasons that it shows.
    placed = {number for file in files for number in file.flagged}
    facts = {"is_whole": is_whole, "is_available": task.changes["diff_available"]}
    return {"files": files, "placed": placed, "is_since": False, **facts}


def since_last_try(visit: Visit, task: LoadedTask) -> dict[str, object] | None:
    found = _read_since(visit, task)
    return found and {"files": found[0], "is_whole": found[1], "is_since": True}


def _read(
    renderer: render.Renderer, at: Address, task: LoadedTask, split: bool, most_bytes: int
) -> tuple[list[FileDiff], bool]:
    redactor, only = renderer.redactor, at.number("file")
    text, is_whole = patch.read(task.folder, redactor, most_bytes)
    files = patch.files(text, numbered(task), redactor)
    source = partial(sources.lines, task, redactor=redactor)
    diff = diffs.laid_out(files, source, split=split, only=only)
    _RECENT.appendleft(((task, split, only), diff))
    return diff, is_whole


def _read_since(visit: Visit, task: LoadedTask) -> tuple[list[FileDiff], bool] | None:
    redactor = visit.renderer.redactor
    if (found := since.last_try(task, redactor, diffs.MOST_BYTES)) is None:
        return None
    source = partial(sources.lines, task, redactor=redactor)
    diff = diffs.laid_out(patch.files(found[0], (), redactor), source, split=False, only=None)
    _RECENT.appendleft(((task, "since"), diff))
    return diff, found[1]


def _file(visit: Visit) -> FileDiff:
    task, split, number = visit.task, visit.at.is_split, visit.at.number("number")
    is_since = "since" in visit.at.query
    wanted = (task, "since") if is_since else (task, split, visit.at.number("file"))
    if not (diff := next((diff for key, diff in [*_RECENT] if key == wanted), None)):
        read = (
            _read_since(visit, task)
            if is_since
            else _read(visit.renderer, visit.at, task, split, diffs.MOST_BYTES)
        )
        diff = read[0] if read else []
    if number not in range(len(diff)):
        raise HTTPException(404, "The diff has no such file.")
    return diff[number or 0]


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
