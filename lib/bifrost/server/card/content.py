"""What a card holds, made with the dashboard's templates."""

from functools import partial

from bifrost.base.files import read_small
from bifrost.server.dashboard import patches, render
from bifrost.server.dashboard.address import Address
from bifrost.server.dashboard.site import version_of
from bifrost.server.tasks.records import Card
from bifrost.server.tool import Call
from bifrost.work.review import night, output
from bifrost.work.review.deciding import background
from bifrost.work.review.details import Details
from bifrost.work.review.loaded import LoadedTask
from bifrost.work.run import recovery

# A host passes all of it through its own servers.
_MOST_PATCH_BYTES, _MOST_PATCH_LINES = 200_000, 3_000
_LATEST_STEPS = 8
_POLL_SECONDS = {"waiting": 3, "running": 1}


def show_task(call: Call) -> Card:
    config, name, renderer = call.config, call.task_id, render.Renderer(call.config)
    recovery.recover_elsewhere(config, name)
    progress, shown = background.progress(config, name), Details.of(config, name)
    task, redactor, only = shown.task, renderer.redactor, call.arguments.get("file")
    steps = partial(output.last_lines, config, "stdout", _LATEST_STEPS, redactor)
    facts = {
        "shown": shown,
        "task": task,
        "findings": patches.numbered(task),
        "diff": task.ended and patches.shown(redactor, task, only, most_bytes=_room(task)),
        "steps": not task.ended and call.spool.read(name, steps),
        "notices": night.notices(config, True) if shown.standing == "waiting" else [],
        "logs": [],
        "progress": progress,
        "may_decide": config.decision_tools,
    }
    html = renderer.html("card.html", facts, Address("", {}))
    version = version_of(html).strip('"')[:12]
    return {
        "version": version,
        "again_in": 1 if progress["step"] else _POLL_SECONDS.get(shown.standing),
        "card": None if version == call.arguments.get("version") else html,
    }


def _room(task: LoadedTask) -> int:
    """How much of the patch to show. Each line costs more in markup than most hold."""
    start = read_small(task.folder.path / "diff.patch", _MOST_PATCH_BYTES, follow_links=False)
    return sum(map(len, start.splitlines(keepends=True)[:_MOST_PATCH_LINES]))
