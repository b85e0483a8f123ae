"""Accepting a task: a commit of its change alone, tested, on a new branch or an existing one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError, Blocked
from bifrost.base.text import clip
from bifrost.evidence import decisions, placement, repository, steering
from bifrost.evidence.git import GitError
from bifrost.evidence.repository import Repository
from bifrost.spool import locks
from bifrost.spool.layout import Task
from bifrost.spool.locks import Lock
from bifrost.spool.records.decision import Decider, Decision, Landing, Tested
from bifrost.work.queue import admission
from bifrost.work.review.deciding import (
    branch,
    commits,
    description,
    outcome,
    readiness,
    retest,
    step,
    turn,
)
from bifrost.work.review.deciding.commits import Made
from bifrost.work.review.deciding.step import Step
from bifrost.work.review.deciding.users_repo import UsersRepo
from bifrost.work.review.recorded import SLOW_FILES, Recorded
from bifrost.work.task import status
from bifrost.work.task.ids import short_id

# The user may commit while the tests run.
_MOST_TRIES = 3


@dataclass(frozen=True)
class Wish:
    by: Decider
    # A new branch's name, or an existing branch to move.
    branch: str | None = None
    into: str | None = None
    force: bool = False
    # More files for the commit, by path from the task's folder.
    extra: Mapping[str, bytes] = field(default_factory=dict)


def accept(config: Config, task_id: str, wish: Wish, say: Callable[[str], None]) -> Decision:
    task = turn.decidable(config, task_id)
    if status.request_or_stand_in(task).kind == "check":
        message = "It is a check of commits that exist already."
        raise Blocked("nothing_to_commit", message, "Merge the commits themselves.")
    with turn.take(task) as held:
        earlier, asks_for_more = decisions.of(task), wish.branch or wish.into or wish.extra
        decision: Decision = {"decision": "accepted", "by": wish.by}
        in_place = status.request_or_stand_in(task).isolation == "none"
        is_repeated = earlier and earlier["decision"] == "accepted" and not asks_for_more
        if earlier and is_repeated and (in_place or _still_stands(task, earlier)):
            return earlier
        if objections := [*readiness.objections(task, wish.by)]:
            if not wish.force:
                remedy = "Read `bifrost show`. To take it anyway, use `bifrost accept --force`."
                raise Blocked("needs_force", f"Nothing was changed. {objections[0]}", remedy)
            decision["forced"] = True
        if in_place and not asks_for_more:
            if placement.of(task).state == "out":
                remedy = "`bifrost redo` brings it back, and --branch commits it."
                raise Blocked("nothing_to_commit", "Its change was undone.", remedy)
            outcome.accepted(task, decision)
            return decision
        recorded = Recorded.of(config, task.id)
        steps, found = step.with_ancestors(recorded), _repository_of(recorded)
        _require_no_witness(recorded)
        with UsersRepo.opened(task.spool, found, *_left_by(steps, found, wish)) as repo:
            return _Acceptance(repo, steps, wish, held, say).carry_out(decision)


def _still_stands(task: Task, earlier: Decision) -> bool:
    found = repository.locate(status.request_or_stand_in(task).repo)
    if not found or "landing" not in earlier:
        return False
    with UsersRepo.opened(task.spool, found, (), []) as repo:
        return repo.contains(repo.tip(earlier["landing"]["branch"]), earlier["landing"]["commit"])


def _repository_of(recorded: Recorded) -> Repository:
    recorded.require_same_repo()
    found = repository.locate(recorded.request.repo)
    if found is None or not found.top.is_relative_to(recorded.config.workspace):
        raise Blocked(
            "not_a_repository",
            f"{recorded.request.repo} is in no git repository of the workspace.",
            "Accept it without a branch." if recorded.in_place else "Use `bifrost apply`.",
        )
    return found


def _require_no_witness(recorded: Recorded) -> None:
    """Without the sandbox, a task in place is blamed for any change in the workspace."""
    config = recorded.config
    if any(queued.area == config.workspace for queued in admission.running_tasks(config)):
        admission.require_idle(config, recorded.request.repo)


def _left_by(steps: Sequence[Step], found: Repository, wish: Wish) -> tuple[list[str], list[str]]:
    """The paths that the task wrote, and what steers git in the user's folder among them."""
    prefix, written, steered = found.prefix_of(steps[-1].recorded.request.repo), [*wish.extra], []
    for each in steps:
        changed = each.recorded.changed
        written += [*each.edits, *(edit.path for edit in each.recorded.own_edits)]
        if each.recorded.in_place:
            written += [change["path"] for change in changed["changes_not_in_patch"]]
        if each.recorded.in_place or placement.of(each.recorded.task).operation:
            names = (c["name"] for c in changed["git_changes"] if c["kind"] == "steering")
            steered += [name for name in names if not steering.is_a_hook(name)]
    return [prefix + path for path in written], steered


@dataclass(frozen=True)
class _Acceptance:
    repo: UsersRepo
    steps: Sequence[Step]
    wish: Wish
    held: Lock
    say: Callable[[str], None]

    @property
    def _recorded(self) -> Recorded:
        return self.steps[-1].recorded

    def carry_out(self, decision: Decision) -> Decision:
        into = self.wish.into
        name = self._checked(into) if into else self._new_name()
        for _ in range(_MOST_TRIES):
            old = self.repo.tip(name)
            if into and old is None:
                remedy = "Name one that exists, or make one with --branch."
                raise Blocked("no_such_branch", f"There is no branch {name}.", remedy)
            is_checked_out = bool(into) and branch.is_checked_out(self.repo, name)
            parent = old or commits.starting_point(self.repo, self.steps[0])
            onto = into or self.steps[0].began["branch"] or "HEAD"
            if (count := sum(len(each.edits) for each in self.steps)) >= SLOW_FILES:
                self.say(f"Committing {count:,} files")
            made = commits.make(self.repo, self.steps, parent, onto, self.wish.extra)
            new = made[-1].commit
            if new is None or (new == parent and not old and not self.steps[-1].edits):
                raise Blocked("nothing_to_commit", "It changed no file.", "Reject it.")
            if is_checked_out and old:  # Before the tests, which may take long.
                branch.edits_for(self.repo, self._recorded, old, new)
            tested = retest.of(self.repo, made, onto, self.held, self.say, self.wish.force)
            if self._move(name, old, new):
                previous = self._before_its_own(old) if into else None
                return self._record(decision, name, previous, made, tested)
        raise Blocked("branch_in_use", f"{name} keeps moving.", "Accept again when it is still.")

    def _tasks_of(self, commit: str) -> list[str]:
        trailer = f"--format=%(trailers:key={description.TASK_TRAILER},valueonly)"
        return self.repo.ask("rev-list", "-1", trailer, commit).split()

    def _before_its_own(self, tip: str | None) -> str | None:
        """An accept that was killed may have moved the branch, and not yet recorded that."""
        tasks = (each.recorded.task for each in self.steps)
        undecided = {task.id for task in tasks if not decisions.of(task)}
        while tip and undecided.intersection(self._tasks_of(tip)):
            tip = self.repo.commit_named(f"{tip}^")
        return tip

    def _checked(self, name: str) -> str:
        is_valid = self.repo.ask("check-ref-format", "--normalize", f"refs/heads/{name}")
        if is_valid != f"refs/heads/{name}" or name.startswith("-") or name == "HEAD":
            message = f"{clip(name, 100)!r} cannot be a branch's name."
            raise Blocked("invalid_branch", message, "Use letters, digits, - and /.")
        return name

    def _new_name(self) -> str:
        config, task = self._recorded.config, self._recorded.task
        usual = description.branch_for(config, self.steps[-1].dossier)
        names = [self.wish.branch] if self.wish.branch else [usual, f"{usual}-{short_id(task.id)}"]
        for name in map(self._checked, names):
            if (tip := self.repo.tip(name)) is None:
                return name
            # Its own, from an accept that was repeated or killed: nothing will be added to it.
            is_its_own = task.id in self._tasks_of(tip)
            if is_its_own and not self.wish.extra:
                return name
        message = f"The branch {names[-1]} exists."
        raise Blocked("branch_exists", message, "Choose another name, or move it with --into.")

    def _move(self, name: str, old: str | None, new: str) -> bool:
        """False if someone else was first."""
        if new == old:
            return True
        if old and not self.wish.into:
            raise Blocked("branch_exists", f"The branch {name} exists.", "Choose another name.")
        try:
            if old and branch.is_checked_out(self.repo, name):
                branch.fast_forward(self.repo, self._recorded, name, old, new)
            else:
                with locks.lock(self._recorded.task.spool, "queue"):
                    _require_no_witness(self._recorded)
                    branch.set_ref(self.repo, name, old, new, f"accept {self._recorded.task.id}")
        except GitError as error:
            if self.repo.tip(name) == old:
                raise BifrostError(f"Nothing was changed. {error}") from None
            return False
        return True

    def _record(
        self,
        asked: Decision,
        name: str,
        old: str | None,
        made: Sequence[Made],
        tested: Sequence[tuple[Tested, list[str]]],
    ) -> Decision:
        for each, (how, notes) in zip(made, tested, strict=True):
            task, is_last = each.step.recorded.task, each is made[-1]
            earlier = decisions.of(task)
            landed = earlier.get("landing") if earlier and each.commit == each.parent else None
            if earlier and landed and (not is_last or landed["branch"] == name):
                decision = earlier
                continue
            assert each.commit
            landing: Landing = {
                "branch": name,
                "commit": each.commit,
                "previous": old,
                "tested": how,
            }
            if each.commit == each.parent and task.id not in self._tasks_of(each.commit):
                landing["was_there"] = True
            decision = {**asked, "landing": landing, "notes": [*each.step.notes, *notes]}
            if not is_last:
                decision["accepted_with"] = self._recorded.task.id
            outcome.accepted(task, decision)
        return decision
