"""Accepting several tasks of one folder into a branch: a commit each, one test and one move."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError, Blocked
from bifrost.evidence import decisions, placement
from bifrost.spool.records.decision import Decision
from bifrost.work.review import readiness
from bifrost.work.review.deciding import branch, commits, landing, outcome, step, turn
from bifrost.work.review.deciding.candidate import Candidate
from bifrost.work.review.deciding.commits import Made
from bifrost.work.review.deciding.step import Step
from bifrost.work.review.deciding.users_repo import UsersRepo
from bifrost.work.review.loaded import LoadedTask, Tasks
from bifrost.work.review.recorded import Recorded


def accept(
    config: Config, task_ids: Sequence[str], into: str, say: Callable[[str], None]
) -> dict[str, Decision]:
    """All land or none, but for those that need a turn of their own, which are left undecided."""
    with turn.take(turn.decidable(config, task_ids[0])):
        stacks = [*_stacks(config, task_ids)]
        if len(stacks) < 2:
            return {}
        with step.users_repo([each for stack in stacks for each in stack], ()) as repo:
            old = repo.tip(into)
            made = [*_chain(repo, stacks, old, into)] if old else []
            return _land(repo, into, made, say) if len(made) > 1 else {}


def _stacks(config: Config, task_ids: Sequence[str]) -> Iterator[list[Step]]:
    taken: list[LoadedTask] = []
    for task in Tasks.of(config).each(task_ids):
        # One that was refused before would most likely hold up the others.
        is_ready = not (task.decision or decisions.refusal(task.folder))
        is_ready &= not readiness.objections(task, readiness.Consent.IN_BULK)
        if is_ready and not any(map(task.is_rival_of, taken)):
            with suppress(Blocked):
                yield step.with_ancestors(Recorded.of(config, task.id))
                taken.append(task)


def _chain(repo: UsersRepo, stacks: Sequence[list[Step]], tip: str, into: str) -> Iterator[Made]:
    """The tasks that add exactly one commit, with no conflict, to those before them."""
    for steps in stacks:
        with suppress(Blocked):
            *_, own = commits.make(repo, steps, tip, into, {})
            if own.parent == tip and own.commit and own.commit != tip:
                yield own
                tip = own.commit


def _land(
    repo: UsersRepo, into: str, made: Sequence[Made], say: Callable[[str], None]
) -> dict[str, Decision]:
    arrivals = [(each.step.recorded, str(each.commit)) for each in made]
    tasks, old, new = [task for task, _ in arrivals], str(made[0].parent), arrivals[-1][1]
    branch.refuse_if_watched(tasks[0])
    if branch.is_checked_out(repo, into):  # Before the tests, which may take long.
        branch.require_room(repo, tasks[0], old, new)
    say(f"Testing {len(tasks)} tasks together.")
    tested, notes = landing.check(repo, Candidate(tasks, new, old, into), False, say)
    try:
        if not branch.move(repo, into, old, arrivals):
            raise Blocked("branch_in_use", f"{into} moved meanwhile.", "Accept the task again.")
    except BifrostError as refusal:
        for task in tasks:  # Or the files that were taken out again would read as the user's undo.
            if placement.of(task.task).operation == "undo":
                outcome.refused(task.task, refusal)
        raise
    if tested != "no":
        notes.append(f"{len(tasks)} tasks were tested together, as {new[:10]}.")
    asked: Decision = {"decision": "accepted", "by": "terminal"}
    return {
        task.task.id: outcome.landed(repo, asked, into, each.parent, [each], tested, notes)
        for task, each in zip(tasks, made, strict=True)
    }
