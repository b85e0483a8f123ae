"""`accept --ready`: which tasks it takes, and in what order they land."""

import sys
from collections.abc import Iterator
from functools import partial

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.spelling import real_path
from bifrost.base.text import counted
from bifrost.cli.terminal import asking, deciding
from bifrost.cli.terminal.console import Console
from bifrost.evidence import decisions
from bifrost.spool.records.decision import Decision
from bifrost.work.review import readiness, words
from bifrost.work.review.deciding import together
from bifrost.work.review.deciding.accept import Options
from bifrost.work.review.loaded import LoadedTask, Tasks
from bifrost.work.task.ids import short_id

_PROVING = ("held_back", "checker", "red_to_green")


def chosen(config: Config, repo: str | None, only_proven: bool) -> list[LoadedTask]:
    """In the order in which they land."""
    folder = real_path(config.workspace / (asking.repo_path(config, repo) if repo else ""))
    if repo == "" or not folder.is_dir():
        raise BifrostError(f"There is no folder {repo!r}.", "Name a repo of the workspace.")

    def is_wanted(task: LoadedTask) -> bool:
        is_proven = bool(task.proof and task.proof["kind"] in _PROVING)
        is_there = not repo or task.request.repo.is_relative_to(folder)
        return is_there and (is_proven or not only_proven)

    tasks = Tasks.of(config)
    # A task in failed/ is never ready, so its seal need not be checked.
    names = sorted(tasks.unmarked() & tasks.ids(["done"]))
    found = [
        task
        for task in filter(readiness.awaits_a_decision, tasks.each(names))
        if not readiness.objections(task, readiness.Consent.IN_BULK)
        # It would bring along those beneath it.
        if all(is_wanted(each) for each in (task, *task.beneath) if each.choice != "accepted")
    ]
    # An accept that was stopped goes first, since the folder may hold a part of its change.
    return sorted(found, key=lambda task: task.placement.operation != "accept")


def preview(tasks: list[LoadedTask], options: Options) -> Iterator[str]:
    landing: list[LoadedTask] = []
    for task in tasks:
        yield _heading(task)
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


def _heading(task: LoadedTask) -> str:
    return f"{short_id(task.id)}  {task.title}{' (no sandbox)' * task.is_unconfined}"


class Landing:
    def __init__(self, config: Config, console: Console, options: Options) -> None:
        self._config, self._console, self._options = config, console, options
        # Whether each task landed. One that another has settled is absent.
        self._landed: dict[str, bool] = {}

    def accepts(self, tasks: list[LoadedTask]) -> bool:
        """False if any was refused."""
        if again := sum(bool(readiness.obstacles(task)) for task in tasks):
            ready, more = len(tasks) - again, counted(again, "more task")
            self._console.line(
                f"{ready} ready. Trying {more} again, after a refusal or an interruption."
            )
        for repo in dict.fromkeys(task.request.repo for task in tasks):
            self._by_halves([task.id for task in tasks if task.request.repo == repo])
        self._console.line(f"Accepted {sum(self._landed.values())} of {len(self._landed)}.")
        return all(self._landed.values())

    def _by_halves(self, names: list[str], *, known_to_fail: bool = False) -> bool:
        """All at once, or else each half in turn, down to the task at fault."""
        accepted = None if known_to_fail and len(names) > 1 else self._together(names)
        if accepted is None:
            half = len(names) // 2
            self._by_halves(names[half:], known_to_fail=self._by_halves(names[:half]))
            return False
        # Each is loaded again in its turn, since those before it may have settled it.
        for task in Tasks.of(self._config).each(names):
            self._console.line(_heading(task))
            if decision := accepted.get(task.id):
                self._console.lines(decisions.with_notes(decision))
                self._landed[task.id] = True
            else:
                self._alone(task)
        return all(self._landed.get(name, True) for name in names)

    def _together(self, names: list[str]) -> dict[str, Decision] | None:
        """None if they fail together. Without --into, each gets a branch of its own."""
        into, say = self._options.into, partial(self._console.line, file=sys.stderr)
        try:
            return together.accept(self._config, names, into, say) if into and names[1:] else {}
        except BifrostError:
            say("They cannot all land, so each half is tried by itself.")
            return None

    def _alone(self, task: LoadedTask) -> None:
        config, console = self._config, self._console
        refused = [below.id for below in task.beneath if self._landed.get(below.id) is False]
        if task.decision:
            console.line(decisions.sentence(task.decision))
        elif refused:
            below = short_id(refused[0])
            console.line(f"Left out. It is stacked on {below}, which did not land.", sys.stderr)
            self._landed[task.id] = False
        else:
            self._landed[task.id] = deciding.accepts(config, console, task.id, self._options)
