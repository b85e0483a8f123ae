"""Accepting a task: a commit of its change alone, tested, on a new branch or an existing one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from bifrost.base.config import Config
from bifrost.base.errors import Blocked
from bifrost.base.text import clip, listed
from bifrost.evidence import decisions, placement
from bifrost.spool.layout import Task
from bifrost.spool.records.decision import Decider, Decision, Tested
from bifrost.work.review import readiness
from bifrost.work.review.deciding import (
    branch,
    commits,
    description,
    landing,
    merging,
    outcome,
    step,
    turn,
)
from bifrost.work.review.deciding.candidate import Candidate
from bifrost.work.review.deciding.pull_requests import Publishing
from bifrost.work.review.deciding.step import Step
from bifrost.work.review.deciding.users_repo import UsersRepo
from bifrost.work.review.loaded import Tasks
from bifrost.work.review.readiness import Consent
from bifrost.work.review.recorded import SLOW_FILES, Recorded
from bifrost.work.task import status
from bifrost.work.task.ids import short_id

# The user may commit while the tests run.
_MOST_TRIES = 3


@dataclass(frozen=True)
class Options:
    by: Decider
    # A new branch's name, or an existing branch to move.
    branch: str | None = None
    into: str | None = None
    force: bool = False
    # More files for the commit, by path from the task's folder.
    extra: Mapping[str, bytes] = field(default_factory=dict)
    # `accept --ready` chose it, and nobody named it.
    in_bulk: bool = False
    # Push it and open a pull request; and do so whatever `consent.py` would ask.
    pr: bool = False
    agreed: bool = False

    @property
    def consent(self) -> Consent:
        named = Consent.BY_A_CLIENT if self.by == "client" else Consent.BY_A_PERSON
        return Consent.IN_BULK if self.in_bulk else named


def accept(config: Config, task_id: str, options: Options, say: Callable[[str], None]) -> Decision:
    """After a kill at any point, the same call finishes the job."""
    task = turn.decidable(config, task_id)
    request = status.request_or_stand_in(task)
    if request.kind == "check":
        message = "It is a check of commits that exist already."
        raise Blocked("nothing_to_commit", message, "Merge the commits themselves.")
    with turn.take(task):
        earlier, asks_for_more = decisions.of(task), options.branch or options.into or options.extra
        only_records = request.isolation == "none" and not (asks_for_more or options.pr)
        if earlier and earlier["decision"] == "accepted" and not asks_for_more:
            if only_records and "landing" not in earlier:
                return earlier
            if standing := _if_it_stands(config, task, earlier):
                return _published(config, task, standing, options, say) if options.pr else standing
            only_records = False
        decision: Decision = {"decision": "accepted", "by": options.by}
        if objections := readiness.objections(Tasks.of(config).get(task.id), options.consent):
            if not options.force:
                remedy = "Read `bifrost show`. To take it anyway, use `bifrost accept --force`."
                raise Blocked("needs_force", f"Nothing was changed. {objections[0]}", remedy)
            decision["forced"] = True
        if only_records:
            if placement.of(task).state == "out":
                remedy = "`bifrost redo` brings it back, and --branch commits it."
                raise Blocked("nothing_to_commit", "Its change was undone.", remedy)
            outcome.accepted(task, decision)
            return decision
        steps = step.with_ancestors(recorded := Recorded.of(config, task.id))
        branch.refuse_if_watched(recorded)
        with step.users_repo(steps, options.extra) as repo:
            return _land(repo, steps, options, decision, say)


def _if_it_stands(config: Config, task: Task, earlier: Decision) -> Decision | None:
    """The earlier decision, unless the task's commit or its change has left the branch since."""
    if (place := earlier.get("landing")) is None:
        return None
    steps = step.with_ancestors(Recorded.of(config, task.id))
    with step.users_repo(steps, ()) as repo:
        if not repo.contains(tip := repo.tip(place["branch"]), place["commit"]):
            return None
        if tip == place["commit"]:
            return earlier
        *_, change = commits.changes_of(repo, steps, tip)
        now = repo.tree_of(tip)
        tree, overlaps = merging.merged(repo, change.before, now, change.after, attributes=False)
    notes = [f"Later commits have changed its lines in {listed(overlaps)}."] * bool(overlaps)
    return {**earlier, "notes": [*earlier.get("notes", ()), *notes]} if tree == now else None


def _published(
    config: Config, task: Task, earlier: Decision, options: Options, say: Callable[[str], None]
) -> Decision:
    steps = step.with_ancestors(Recorded.of(config, task.id))
    with step.users_repo(steps, ()) as repo:
        publishing = Publishing(repo, steps, earlier["landing"]["commit"], agreed=options.agreed)
        publishing.push(None, say, force=options.force, more=False)
        return publishing.record(earlier)


def _land(
    repo: UsersRepo,
    steps: Sequence[Step],
    options: Options,
    decision: Decision,
    say: Callable[[str], None],
) -> Decision:
    into, recorded = options.into, steps[-1].recorded
    name = _valid_name(repo, into) if into else _new_name(repo, steps[-1], options)
    onto = into or steps[0].began["branch"] or "HEAD"
    for _ in range(_MOST_TRIES):
        old = repo.tip(name)
        if into and old is None:
            remedy = "Name one that exists, or make one with --branch."
            raise Blocked("no_such_branch", f"There is no branch {name}.", remedy)
        is_checked_out = bool(into) and branch.is_checked_out(repo, name)
        parent = old or commits.starting_point(repo, steps[0])
        if (count := sum(len(each.edits) for each in steps)) >= SLOW_FILES:
            say(f"Committing {count:,} files")
        made = commits.make(repo, steps, parent, into, options.extra)
        new = made[-1].commit
        if new is None or (new == parent and not any(each.step.edits for each in made)):
            cause = " ".join(("It changed no file that a commit could hold.", *made[-1].step.notes))
            raise Blocked("nothing_to_commit", cause, "Reject it.")
        if old and new != old and not into:
            raise Blocked("branch_exists", f"The branch {name} exists.", "Choose another name.")
        if is_checked_out and old:  # Before the tests, which may take long.
            branch.require_room(repo, recorded, old, new)
        publishing = Publishing(repo, steps, new, agreed=options.agreed) if options.pr else None
        tested: tuple[Tested, list[str]] = "as_verified", []
        if tasks := [each.step.recorded for each in made if each.commit != each.parent]:
            candidate = Candidate(tasks, new, parent, onto)
            tested = landing.check(repo, candidate, options.force, say)
        is_half_written = is_checked_out and placement.of(recorded.task).state == "interrupted"
        if new == old and not is_half_written:
            # An accept that was killed may have moved the branch, and not recorded that.
            own = commits.commit_of(repo, steps[-1], new)
            old = branch.before_it_landed(repo, name, recorded.task.id, own) or old
        elif not branch.move(repo, name, old, [(recorded, new)]):
            continue
        if publishing:  # Before the decision, so that a task whose push failed is still listed.
            publishing.push(options.branch, say, force=options.force, more=bool(options.extra))
        decision = outcome.landed(repo, decision, name, old if into else None, made, *tested)
        return publishing.record(decision) if publishing else decision
    raise Blocked("branch_in_use", f"{name} keeps moving.", "Accept again when it is still.")


def _valid_name(repo: UsersRepo, name: str) -> str:
    normal = repo.ask("check-ref-format", "--normalize", f"refs/heads/{name}")
    if normal != f"refs/heads/{name}" or name.startswith("-") or name == "HEAD":
        message = f"{clip(name, 100)!r} cannot be a branch's name."
        raise Blocked("invalid_branch", message, "Use letters, digits, - and /.")
    return name


def _new_name(repo: UsersRepo, last: Step, options: Options) -> str:
    task = last.recorded.task
    usual = description.branch_for(last.recorded.config, task.id)
    for name in [options.branch] if options.branch else [usual, f"{usual}-{short_id(task.id)}"]:
        tip = repo.tip(_valid_name(repo, name))
        # The task's own branch, from an accept that was repeated or killed, needs no new commit.
        adds_nothing = not (options.extra and decisions.of(task))
        if tip is None or (adds_nothing and commits.commit_of(repo, last, tip) == tip):
            return name
    message = f"The branch {name} exists."
    raise Blocked("branch_exists", message, "Choose another name, or move it with --into.")
