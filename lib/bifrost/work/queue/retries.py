"""Where a retry starts: from its original's result, where that started, or on another branch."""

from dataclasses import replace

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.text import listed
from bifrost.evidence import decisions, placement, seal
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.work.queue import bases
from bifrost.work.task import start
from bifrost.work.task.request import Request


def placed(request: Request, original: Task, asked: Request) -> Request:
    """`request` is the retry of `original`, which was `asked`."""
    if asked.judges and (judged := original.spool.find(asked.judges)):
        asked = Request.of(judged)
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


def without_an_agent(request: Request, original: Task, asked: Request) -> Request:
    """It starts where its original did, and is given the same patch."""
    if why := _why_not_judged(original):
        raise BifrostError(f"{original.id} {why}.", "Retry it with its agent.")
    in_place, began = request.isolation == "none", start.of(original)
    is_landed = decisions.choice(original) == "accepted"
    if in_place and (is_landed or placement.of(original).state not in ("as_it_ended", "in")):
        raise BifrostError(
            f"The change of {original.id} was accepted or undone, so it cannot be judged again.",
            f"If you undid it, bring it back with `bifrost redo {original.id}`.",
        )
    return replace(
        request,
        judges=asked.judges or original.id,
        continues=None if in_place else original.id,
        from_task=began and began["from_task"],
        base_commit=asked.base_commit,
        base_branch=asked.base_branch,
        resolves=asked.resolves,
    )


def _why_not_judged(original: Task) -> str | None:
    if not _has_a_change(original):
        return "has no change to judge"
    # A new verdict would leave out what the old one found.
    if seal.problems(original):
        return "has evidence that was altered"
    if original.load(stored.CHANGES)["out_of_scope_changes"]:
        return "changed files outside its repo"
    return None


def _has_a_change(task: Task) -> bool:
    return _has_a_result(task) and bool(task.load(stored.CHANGES)["changed_files"])


def resolvers(config: Config) -> list[str]:
    """The agents that can fit a change onto another branch."""
    return [agent.name for agent in config.agents.values() if agent.profile != "patch"]


def onto(config: Config, request: Request, original: Task, branch: str) -> Request:
    if request.agent not in (able := resolvers(config)):
        raise BifrostError(
            f"{request.agent} only applies a plan's own diff, so it cannot fit it to {branch}.",
            f"Name another agent: {listed(able)}." if able else "Add another agent to the config.",
        )
    if not _has_a_change(original):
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
