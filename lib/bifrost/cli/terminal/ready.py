"""Which tasks `accept --ready` takes."""

from collections.abc import Iterator

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.text import counted
from bifrost.cli.terminal import asking
from bifrost.work.review import readiness, words
from bifrost.work.review.deciding.accept import Options
from bifrost.work.review.loaded import LoadedTask, Tasks
from bifrost.work.task.ids import short_id

_PROVING = ("held_back", "checker", "red_to_green")


def chosen(config: Config, repo: str | None, only_proven: bool) -> list[LoadedTask]:
    """In the order in which they land."""
    folder = (config.workspace / (asking.repo_path(config, repo) if repo else "")).resolve()
    if repo == "" or not folder.is_dir():
        raise BifrostError(f"There is no folder {repo!r}.", "Name a repo of the workspace.")

    def is_wanted(task: LoadedTask) -> bool:
        is_proven = bool(task.proof and task.proof["kind"] in _PROVING)
        is_there = not repo or task.request.repo.is_relative_to(folder)
        return is_there and (is_proven or not only_proven)

    tasks = Tasks.of(config)
    found = [
        task
        for task in filter(readiness.awaits_a_decision, tasks.each(sorted(tasks.unmarked())))
        if not readiness.objections(task, readiness.Consent.IN_BULK)
        # It would bring along those beneath it.
        if all(is_wanted(each) for each in (task, *task.beneath) if each.choice != "accepted")
    ]
    # An accept that was stopped goes first, since the folder may hold a part of its change.
    return sorted(found, key=lambda task: task.placement.operation != "accept")


def preview(tasks: list[LoadedTask], options: Options) -> Iterator[str]:
    landing: list[LoadedTask] = []
    for task in tasks:
        yield f"{short_id(task.id)}  {task.title}{' (no sandbox)' * task.is_unconfined}"
        in_place = task.request.isolation == "none"
        if not in_place and (rival := next(filter(task.is_rival_of, landing), None)):
            yield f"  It would be settled, if {short_id(rival.id)} lands."
            continue
        landing.append(task)
        place = "kept in your folder" if in_place else "on a new branch"
        place = (
            f"into {options.into}" if options.into else "as a pull request" if options.pr else place
        )
        proof = words.PROOFS[task.proof["kind"]] if task.proof else ""
        yield f"  In {task.repo_path}, {place}: {words.size(task.changes)}. {proof}".rstrip()
        yield from (f"  It would be tried again. {each.why}" for each in readiness.obstacles(task))
        yield from [f"  The agent asks: {task.question_for_you}"] * bool(task.question_for_you)
    yield (
        f"It would accept {counted(len(landing), 'task')}, unless one conflicts or fails its "
        "tests where it lands. Nothing was changed."
    )
