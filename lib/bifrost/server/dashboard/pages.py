"""The pages of one task. `render` redacts and escapes all that they hold."""

from contextlib import suppress
from itertools import zip_longest
from os.path import lexists
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.responses import Response

from bifrost.base import clock
from bifrost.base.errors import BifrostError
from bifrost.base.files import open_regular
from bifrost.guard.excerpt import read_page
from bifrost.guard.redact import Redacted
from bifrost.server.dashboard import actions, families, patches
from bifrost.server.dashboard.site import Visit, unchanged, version_of
from bifrost.spool.layout import Task
from bifrost.work import views
from bifrost.work.queue import retries
from bifrost.work.review import night, output
from bifrost.work.review.deciding import background, landing
from bifrost.work.review.deciding.background import Progress
from bifrost.work.review.details import Details
from bifrost.work.review.loaded import LoadedTask
from bifrost.work.review.rows import Row
from bifrost.work.run import recovery

_LOG_LINES = 300
_LOG_PAGE_BYTES = 1 << 20
_MOST_RIVALS = 4


def task(visit: Visit) -> Response:
    config, name, redactor = visit.config, visit.task_id, visit.renderer.redactor
    recovery.recover_elsewhere(config, name)
    progress = _progress(visit, name)
    if "deciding" in visit.at.query and actions.is_over(progress):
        return visit.go(actions.onward(visit))
    shown = Details.of(config, name, visit.index.tasks)
    task, last = shown.task, result(visit)
    relatives = families.relatives(visit.index, task)
    # Known before the page is made, so that an open page with a huge diff costs little.
    version = _version(visit, [task], relatives, shown.opinions, progress, last)
    if version and visit.is_known(version):
        return unchanged()

    def written(folder: Task) -> dict[str, object]:
        streams = output.STREAMS
        tails = {s: output.last_lines(config, s, _LOG_LINES, redactor, folder) for s in streams}
        return {"output": tails, "logs": [*_logs(folder)]}

    phases = task.status["phases"]
    facts = {
        **_column(visit, shown, progress),
        **visit.index.spool.read(name, written),
        "since": patches.shown(redactor, task, is_since=True),
        "findings": patches.numbered(task),
        "relatives": relatives,
        "notices": night.notices(config, True) if shown.standing == "waiting" else [],
        "result": last,
        "timeline": [
            (step, later and clock.seconds_between(step["at"], later["at"]))
            for step, later in zip_longest(phases, phases[1:])
        ],
    }
    return visit.page("task.html", facts, version)


def _logs(task: Task) -> dict[str, Path]:
    found = {path.name: path for path in sorted(task.path.glob("*.log"))}
    found["accept.log"] = landing.log_of(task)
    return {name: path for name, path in found.items() if lexists(path) and path.lstat().st_size}


def _progress(visit: Visit, name: str) -> Progress:
    found = background.progress(visit.config, name)
    return {**found, "step": visit.site.writing.get(name) or found["step"]}


def _column(
    visit: Visit, shown: Details, progress: Progress, prefix: str = ""
) -> dict[str, object]:
    """A task with its diff, and what its buttons need. One of several has a prefix for its ids."""
    task, split = shown.task, visit.at.is_split and not prefix
    # `seen` is sent back with each button, so that a page that is behind changes nothing.
    controls = {
        "progress": progress,
        "seen": actions.state_of(task),
        "agents": [*visit.config.agents],
        "resolvers": retries.resolvers(visit.config),
        "prefix": prefix,
    }
    redactor, only = visit.renderer.redactor, visit.at.number("file")
    diff = patches.shown(redactor, task, only, split) if task.ended else None
    return {"shown": shown, "task": task, "diff": diff, "controls": controls}


def _version(visit: Visit, tasks: list[LoadedTask], *more: object) -> str | None:
    """None while any of them may still change."""
    versions = [each.version for task in tasks for each in (task, *task.beneath)]
    facts = versions, visit.config.settings, visit.request.url.query, more
    return None if None in versions else version_of(repr(facts))


def result(visit: Visit) -> tuple[Row, list[str], str] | None:
    """What became of the task that the reader has just left."""
    with suppress(KeyError, BifrostError):
        row = visit.index.tasks.read(views.full_id(visit.config, visit.at.query["after"]), Row)
        notes = visit.site.said.get(row.task.id, []) + row.decision_notes
        return row, notes, actions.state_of(row.task)
    return None


def rivals(visit: Visit) -> Response:
    task, tasks = visit.task, visit.index.tasks
    if not (chosen := families.compared([task, *tasks.rivals(task)])):
        raise HTTPException(404, "No other task answers this plan in this repo.")
    first = min(visit.at.number("first") or 0, len(chosen) - 1)
    in_sight = chosen[max(first, 0) :][:_MOST_RIVALS]
    progress = {other.id: _progress(visit, other.id) for other in in_sight}
    version = _version(visit, in_sight, progress, len(chosen))
    if version and visit.is_known(version):
        return unchanged()
    columns = [
        _column(visit, Details.of(visit.config, name, tasks), step, f"rival-{number}-")
        for number, (name, step) in enumerate(progress.items(), 1)
    ]
    following = first + _MOST_RIVALS if chosen[first + _MOST_RIVALS :] else 0
    facts = {"columns": columns, "total": len(chosen), "following": following}
    return visit.page("compare.html", facts, version)


def log(visit: Visit) -> Response:
    name, offset = visit.request.path_params["name"], visit.at.number("offset") or 0

    def read(task: LoadedTask) -> dict[str, object]:
        if name not in (logs := _logs(task.folder)):
            raise HTTPException(404, "The task has no such log.")
        with open_regular(logs[name], follow_links=False) as file:
            part = read_page(file, offset, _LOG_PAGE_BYTES, visit.renderer.redactor)
        text = Redacted(output.plain(part.text))
        place = {"offset": offset, "following": part.next_offset}
        return {"task": task, "name": name, "logs": [*logs], "text": text, **place}

    return visit.page("log.html", visit.index.tasks.read(visit.task_id, read))
