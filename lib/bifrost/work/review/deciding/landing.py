"""The rule for landing: what a branch is to point at has passed, in a fresh checkout."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from bifrost.base.errors import BifrostError, Blocked
from bifrost.base.text import clip
from bifrost.evidence import seal
from bifrost.spool import stored
from bifrost.spool.records.decision import Tested
from bifrost.spool.records.status import Phase
from bifrost.spool.records.verification import (
    BLAMELESS,
    Failure,
    Purpose,
    UnseenTests,
    failures_in,
)
from bifrost.work.queue.commands import checked_commands, without_selection
from bifrost.work.review.deciding import description, what_passed
from bifrost.work.review.deciding.users_repo import UsersRepo
from bifrost.work.review.recorded import Recorded
from bifrost.work.run import checkout
from bifrost.work.run.checkout import FromOrigin, NotRun
from bifrost.work.run.origin import Origin
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.run.verify import logs, triage, verifier
from bifrost.work.run.verify.case import Case
from bifrost.work.run.verify.commands import CommandRun, runs_of
from bifrost.work.run.verify.trial import Trial
from bifrost.work.run.verify.trials.unseen import CHECKERS, HELD_BACK
from bifrost.work.run.verify.unseen import judging
from bifrost.work.run.verify.unseen.suite import Suite
from bifrost.work.sandbox.site import Site, require_sandbox
from bifrost.work.task import start
from bifrost.work.task.ids import short_id
from bifrost.work.task.request import Request


@dataclass(frozen=True)
class Candidate:
    """A commit that adds these tasks to `parent`, for the branch `onto`."""

    # Oldest first.
    tasks: Sequence[Recorded]
    commit: str
    parent: str | None
    onto: str


def check(
    repo: UsersRepo, candidate: Candidate, force: bool, say: Callable[[str], None]
) -> tuple[Tested, list[str]]:
    """Refuses unless it passes. Returns how it was tested, and notes on what was excused.

    `force` excuses what failed in a task's own verification, and nothing else.
    """
    last = candidate.tasks[-1]
    config, task = last.config, last.task
    if not (commands := _commands(repo, candidate)):
        return "no", ["The commit was not tested, since the task has no verify command."]
    require_sandbox(config)
    checkout.remove_leftovers(task.spool, task.id)
    has_unseen = any(t.request.held_back_tests or t.request.checker for t in candidate.tasks)
    site = replace(Site.plan(config, task, last.request), keeps_secrets=has_unseen)

    def tell(phase: Phase, step: str) -> None:
        say(f"Testing the new commit: {step}" if phase == "running_tests" else f"Preparing: {step}")

    # The longest that a task may take, for the commit and again for its parent.
    supervisor = Supervisor(2 * config.max_timeout, tell)
    judge = _Judge(candidate, force, site, commands, task.spool.worktree(f"{task.id}.accept.log"))
    try:
        judge.run(supervisor)
    except NotRun as error:
        message = f"Nothing was changed, since the commit could not be tested: {error}."
        raise Blocked("not_tested", message, "Mend that, and accept again.") from None
    return "again" if judge.has_run else "as_verified", judge.notes


def _commands(repo: UsersRepo, candidate: Candidate) -> list[str]:
    """The repo's, the tasks' own, and those of the tasks that landed while they were apart."""
    first = candidate.tasks[0]
    config, began = first.config, start.of(first.task)
    requests = [each.request for each in candidate.tasks]
    commands = list(config.for_repo(first.request.repo).verify)
    for request in requests:
        commands += [*without_selection(config, request), *checked_commands(config, request)]
    if candidate.parent:
        trailers = f"--format=%(trailers:key={description.TASK_TRAILER},valueonly)"
        since = [f"^{began['commit']}"] if began and began["commit"] else []
        names = repo.ask("rev-list", trailers, candidate.parent, *since).split()
        for task in filter(None, map(first.task.spool.find, names)):
            with suppress(BifrostError):  # Its commands are no longer allowed.
                if (other := Request.of(task)).repo == first.request.repo:
                    commands += checked_commands(config, other)
    return list(dict.fromkeys(commands))


@dataclass
class _Judge:
    candidate: Candidate
    force: bool
    site: Site
    commands: Sequence[str]
    log_file: Path
    notes: list[str] = field(default_factory=list)
    # Whether the cache lacked any of the runs.
    has_run: bool = False

    def run(self, supervisor: Supervisor) -> None:
        self.log_file.parent.mkdir(mode=0o700, exist_ok=True)
        self.log_file.write_bytes(b"")
        commit, parent = self.candidate.commit, self.candidate.parent
        change = self._tree(Origin.at(commit, None))
        base = self._tree(Origin.at(parent, None)) if parent else None
        with change.checkout(supervisor) as site:
            # No failure comes from the cache: one on the parent must be shown now to excuse any.
            repeat = any(map(_is_in_doubt, self.candidate.tasks))
            first = Trial(site, supervisor, self._log, "none" if repeat else "passes")
            case = Case(first, self.commands, change, base, base_reuse="passes")
            if "failure_reason" in verifier.verify(case, [triage.run]):
                raise NotRun(f"the time ran out in `{case.runs[-1].command}`")
            self._judge_failures(case)
            for task, then, now in self._with_their_own_runs(case):
                self._require_what_passed(case, task, then, now)
            for task in self.candidate.tasks:
                self._run_unseen_tests(case, task)

    def _tree(self, origin: Origin) -> FromOrigin:
        return FromOrigin(self.site, origin, self.commands)

    def _log(self, purpose: Purpose | None, run: CommandRun) -> None:
        self.has_run |= run.output is not None
        logs.append(self.log_file, run, f"Run: {purpose or self.candidate.commit}\n")

    def _judge_failures(self, case: Case) -> None:
        records = (each.task.load_if_sound(stored.VERIFY) for each in self.candidate.tasks)
        seen = {_name(f) for record in records if record for f in failures_in(record)}
        grave = [failure for failure in case.failures if failure["kind"] not in BLAMELESS]
        if unexcused := [f for f in grave if not (self.force and _name(f) in seen)]:
            first = unexcused[0]
            alike = triage.names([f for f in unexcused if f["kind"] == first["kind"]])
            kind = triage.WORDS[first["kind"]] or "Failing, and not compared with the base"
            raise self._refusal(f"{kind}: {alike}.", first["message"])
        for words, failures in (
            ("Failing, as in the task's own run", grave),
            ("Failed once, and then passed", [f for f in case.failures if f["kind"] == "flaky"]),
            ("Failing before this commit too", [f for f in case.failures if f["kind"] == "old"]),
        ):
            self.notes += [f"{words}: {triage.names(failures)}."] if failures else []
        if any(run.gave_up for run in case.runs):
            self.notes.append("The run stopped at a failure, so what comes after it is untested.")

    def _with_their_own_runs(self, case: Case) -> Iterator[tuple[Recorded, CommandRun, CommandRun]]:
        """Each task's run of a command, and the commit's. A task speaks for those beneath it."""
        now, covered = {run.command: run for run in case.runs}, set[tuple[str, str]]()
        for each in reversed(self.candidate.tasks):
            for then in runs_of(each.task):
                if (each.task.id, then.command) not in covered and then.command in now:
                    yield each, then, now[then.command]
                covered |= {(beneath.id, then.command) for beneath in start.ancestors(each.task)}

    def _require_what_passed(
        self, case: Case, task: Recorded, then: CommandRun, now: CommandRun
    ) -> None:
        """A failure on the parent does not excuse a test that passed for the task."""
        if failing := what_passed.failing(then, now, case.failures):
            what = f"Passing for the task, but not here: {triage.names(failing)}."
            raise self._refusal(what, failing[0]["message"])
        lost = what_passed.not_run(then, now)
        if lost and not {*lost} <= {*self._dropped_by_the_parent(case, task, now)}:
            what = what_passed.in_words(lost, now.command)
            raise self._refusal(f"Passing for the task, but not run here: {what}.")

    def _dropped_by_the_parent(
        self, case: Case, task: Recorded, now: CommandRun
    ) -> Sequence[object]:
        """Tests that passed before the task too, and that the parent does not run.

        The branch may have removed them since, or they may be the user's uncommitted work.
        """
        if now.gave_up or not now.complete or case.base is None:
            return ()
        commands = self.commands[: self.commands.index(now.command) + 1]
        stack = (*start.ancestors(task.task), task.task)
        bottom = next(each.task for each in self.candidate.tasks if each.task in stack)
        at_the_start = case.run(self._tree(Origin.before(bottom)), commands, "baseline")[-1]
        return what_passed.not_run(at_the_start, case.on_the_base(commands, "base")[-1])

    def _run_unseen_tests(self, case: Case, each: Recorded) -> None:
        commands = without_selection(each.config, each.request)
        usual = [case.runs[self.commands.index(command)] for command in commands]

        def judged(suite: Suite, whose: str, then: UnseenTests | None) -> UnseenTests:
            found = judging.judge(suite, whose)
            if then and (lost := what_passed.unseen(then, found)):
                raise self._refusal(lost)
            self.notes += [found["detail"]] if found["status"] != "passed" else []
            return found

        record = each.task.load_if_sound(stored.VERIFY)
        if files := each.request.held_back_tests:
            then = record.get("held_back") if record else None
            found = judged(Suite(case, commands, usual, files, "held-back"), HELD_BACK, then)
            seen = {example["test"] for example in then["examples"]} if then and self.force else ()
            if any(example["test"] not in seen for example in found["examples"]):
                raise self._refusal(found["detail"])
        # A checker can be wrong, so only those of its tests count that passed for the task.
        if record and (then := record.get("checker")) and (then["proving"] or then["guarding"]):
            files = each.task.load(stored.CHECKER)["tests"]
            judged(Suite(case, commands, usual, files, "checker-tests"), CHECKERS, then)

    def _refusal(self, what: str, message: str = "") -> Blocked:
        last, onto = self.candidate.tasks[-1].task, self.candidate.onto
        remedy = f"`bifrost retry {short_id(last.id)} --onto {onto}` queues a task that fits it in."
        if (began := start.of(last)) and began["uncommitted"]:
            remedy = f"If it needs your uncommitted work, commit that and accept again. Or {remedy}"
        cause = f"the commit for {onto} does not pass in a fresh checkout. {what}"
        said = f" It says: {clip(' '.join(message.split()), 600)}." if message.strip() else ""
        return Blocked(
            "tests_failed",
            f"Nothing was changed: {cause}{said}",
            f"The log is {self.log_file}. {remedy}",
            onto=onto,
        )


def _is_in_doubt(each: Recorded) -> bool:
    """Whether its evidence was altered, or its files name its worktree and may pass only there."""
    worktree, patch = each.task.spool.worktree(each.task.id), each.task.path / "diff.patch"
    return bool(seal.problems(each.task)) or os.fsencode(worktree) in patch.read_bytes()


def _name(failure: Failure) -> str:
    return failure["test"] or failure["command"]
