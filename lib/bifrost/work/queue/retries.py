"""Where a retry starts: from its original's result, where that started, or on another branch."""

from dataclasses import replace

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.evidence import placement
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.work.queue import bases
from bifrost.work.task import start
from bifrost.work.task.request import Request


def placed(request: Request, original: Task, asked: Request) -> Request:
    """`request` is the retry of `original`, which was `asked`."""
    request = replace(
        request,
        base_commit=asked.base_commit,
        base_branch=asked.base_branch,
        resolves=asked.resolves,
    )
    if request.fresh and finds_the_change(request, original):
        raise BifrostError(
            f"The change of {original.id} is in your folder, so a retry would find it there.",
            f"Take it out first, with `bifrost undo {original.id}`.",
        )
    if request.isolation == "none" or finds_the_change(request, original):
        return request
    if request.feedback and not request.fresh and _has_a_result(original):
        began = start.of(original)
        return replace(request, continues=original.id, from_task=began and began["from_task"])
    if asked.continues and not request.fresh:
        return replace(
            request, continues=asked.continues, feedback=request.feedback or asked.feedback
        )
    if asked.from_task is None:
        return request
    earlier = bases.mended(original.spool, asked.from_task)
    if why := bases.objection(original.spool, earlier):
        raise BifrostError(why, "Retry that task first.")
    return bases.on_top_of(request, earlier)


def onto(config: Config, request: Request, original: Task, branch: str) -> Request:
    if not (_has_a_result(original) and original.load(stored.CHANGES)["changed_files"]):
        raise BifrostError(
            f"{original.id} has no change to fit to {branch}.", "Submit its plan with --base."
        )
    moved = replace(request, base=branch, from_task=None, depends_on=[], resolves=original.id)
    return bases.checked(config, moved, None)


def finds_the_change(request: Request, original: Task) -> bool:
    """Whether a retry starts from the user's folder, and its original's change is there."""
    # A worktree goes on from the original's own result, rather than from a part of it.
    is_enough = request.isolation == "none" or placement.of(original).state == "in"
    is_from_the_folder = request.base is None and request.from_task is None
    return is_from_the_folder and is_enough and placement.is_in_the_folder(original)


def _has_a_result(task: Task) -> bool:
    changed = task.load_if_sound(stored.CHANGES) if task.ended else None
    return bool(changed and changed["snapshots"])
