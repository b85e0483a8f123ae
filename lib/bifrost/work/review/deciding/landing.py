"""The rule for landing: what a branch is to point at has passed, in a fresh checkout."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

from bifrost.base.errors import Blocked
from bifrost.base.text import clip, listed
from bifrost.evidence import seal
from bifrost.evidence.audit.finding import quoted
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.decision import Tested
from bifrost.spool.records.status import Phase
from bifrost.spool.records.verification import (
    BLAMELESS,
    Failure,
    FailureKind,
    Purpose,
    UnseenTests,
    failures_in,
    name_of,
)
from bifrost.work.queue.commands import without_selection
from bifrost.work.review.deciding import what_passed
from bifrost.work.review.deciding.candidate import Candidate, Project, allowed_commands, projects
from bifrost.work.review.deciding.users_repo import UsersRepo
from bifrost.work.review.recorded import Recorded
from bifrost.work.run import checkout
from bifrost.work.run.checkout import FromOrigin, NotTried, Tree
from bifrost.work.run.origin import Origin
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.run.verify import comparison, logs, triage, verifier
from bifrost.work.run.verify.case import Case
from bifrost.work.run.verify.commands import CommandRun, runs_of
from bifrost.work.run.verify.trial import Reuse, Trial
from bifrost.work.run.verify.trials.unseen import CHECKERS, HELD_BACK
from bifrost.work.run.verify.unseen import judging
from bifrost.work.run.verify.unseen.suite import Suite
from bifrost.work.sandbox.site import Site, require_sandbox
from bifrost.work.task import start
from bifrost.work.task.ids import short_id

_WORDS = triage.WORDS | {
    "unexamined": "Failing, and not compared with the base",
    "old": "Failing before this commit too",
}


def check(
    repo: UsersRepo, candidate: Candidate, force: bool, say: Callable[[str], None]
) -> tuple[Tested, list[str]]:
    """Refuses unless it passes. Returns how it was tested, and notes on what was excused.

    `force` excuses what failed in a task's own verification, but no new failure.
    """
    last = candidate.tasks[-1]
    config, task = last.config, last.task
    if not (to_test := projects(repo, candidate)):
        return "no", ["The commit was not tested, since the task has no verify command."]
    require_sandbox(config)
    checkout.remove_leftovers(task.spool, task.id)
    log = log_of(task)
    log.parent.mkdir(mode=0o700, exist_ok=True)
    log.write_bytes(b"")

    def tell(phase: Phase, step: str) -> None:
        say(f"Testing the new commit: {step}" if phase == "running_tests" else f"Preparing: {step}")

    rule = _Rule(candidate, force, log)
    try:
        for project in to_test:
            # The longest that a task may take, for the commit and again for its parent.
            rule.apply_to(project, Supervisor(2 * config.max_timeout, tell))
    except NotTried as error:
        message = f"Nothing was changed, since the commit could not be tested: {error}."
        raise Blocked("not_tested", message, "Mend that, and accept again.") from None
    return "again" if rule.has_run else "as_verified", rule.notes


def log_of(task: Task) -> Path:
    return task.spool.worktree(f"{task.id}.accept.log")


@dataclass
class _Rule:
    candidate: Candidate
    force: bool
    log: Path
    notes: list[str] = field(default_factory=list)
    # Whether the cache lacked any of the runs.
    has_run: bool = False

    def apply_to(self, project: Project, supervisor: Supervisor) -> None:
        last, parent = self.candidate.tasks[-1], self.candidate.parent
        request = replace(last.request, resolved_repo_path=str(project.folder))
        has_unseen = any(t.request.held_back_tests or t.request.checker for t in project.tasks)
        site = replace(Site.plan(last.config, last.task, request), keeps_secrets=has_unseen)
        change = FromOrigin(site, Origin.at(self.candidate.commit, None), project.commands)
        base = replace(change, origin=Origin.at(parent, None)) if parent else None
        # No failure comes from the cache: one on the parent must be shown now to excuse any.
        reuse: Reuse = "none" if any(map(_is_in_doubt, self.candidate.tasks)) else "passes"
        with change.checkout(supervisor) as fresh:
            first = Trial(fresh, supervisor, self._log, reuse)
            case = Case(first, project.commands, change, base, base_reuse="passes")
            if "failure_reason" in verifier.verify(case, [triage.run]):
                raise NotTried(f"the time ran out in `{case.runs[-1].command}`")
            self._judge_failures(case, project)
            for task in project.tasks:
                self._require_what_passed(case, task, partial(self._start_of, task, change))
                self._run_unseen_tests(case, task)

    def _log(self, purpose: Purpose | None, run: CommandRun) -> None:
        self.has_run |= run.output is not None
        logs.append(self.log, run, f"Run: {purpose or self.candidate.commit}\n")

    @cached_property
    def _seen(self) -> set[str]:
        """What failed in the tasks' own runs, and so was shown to the person."""
        records = (each.task.load_if_sound(stored.VERIFY) for each in self.candidate.tasks)
        return {name_of(failure) for record in records if record for failure in failures_in(record)}

    def _is_forced(self, failure: Failure) -> bool:
        return self.force and name_of(failure) in self._seen

    def _judge_failures(self, case: Case, project: Project) -> None:
        excused: dict[FailureKind, list[Failure]] = {}
        for failure in case.failures:
            kind, name = failure["kind"], name_of(failure)
            if kind == "old" and name not in self._seen:
                number = case.commands.index(failure["command"])
                is_same = comparison.says_the_same(name, case.base_runs[number], case.runs[number])
                kind = "old" if is_same or self.force else "unclear"
            is_inherited = failure["command"] in project.inherited
            is_stale = is_inherited and (self.force or kind in ("unclear", "unexamined"))
            if kind not in BLAMELESS and not is_stale and not self._is_forced(failure):
                alike = triage.names([f for f in case.failures if f["kind"] == kind] or [failure])
                raise self._refusal(f"{_WORDS[kind]}: {alike}.", failure["message"])
            excused.setdefault(kind, []).append(failure)
        self.notes += [f"{_WORDS[kind]}: {triage.names(each)}." for kind, each in excused.items()]
        if any(run.gave_up for run in case.runs):
            self.notes.append(triage.GAVE_UP)

    def _require_what_passed(self, case: Case, task: Recorded, began: Callable[[], Tree]) -> None:
        """Not even a failure on the parent excuses a test that passed for the task."""
        above = [t for t in self.candidate.tasks if task.task in start.ancestors(t.task)]
        # What a task stacked on this one removed, that task's own verdict has covered.
        covered = {c for each in above for c in without_selection(each.config, each.request)}
        whole = without_selection(task.config, task.request)
        for command, then in zip(whole, runs_of(task.task), strict=False):
            # If the config has changed since, another command may run the same tests.
            alike = (run for run in case.runs if run.tests.keys() & then.tests.keys())
            if not (
                now := next(chain((r for r in case.runs if r.command == command), alike), None)
            ):
                continue
            runs = what_passed.Runs(case, then, now, now.command == command != then.command, began)
            if failing := [failure for failure in runs.failing() if not self._is_forced(failure)]:
                what = f"Passing for the task, but not here: {triage.names(failing)}."
                raise self._refusal(what, failing[0]["message"])
            if command not in covered and (lost := runs.not_run()):
                what = f"tests of `{command}`" if lost == [then.command] else listed(quoted(lost))
                raise self._refusal(f"Passing for the task, but not run here: {what}.")

    def _start_of(self, task: Recorded, like: FromOrigin) -> Tree:
        """Where the lowest task of its stack began, of those that are to land."""
        stack = (*start.ancestors(task.task), task.task)
        bottom = next(each.task for each in self.candidate.tasks if each.task in stack)
        return replace(like, origin=Origin.before(bottom))

    def _run_unseen_tests(self, case: Case, each: Recorded) -> None:
        commands = allowed_commands(each.config, each.request) or case.commands
        usual = [case.runs[case.commands.index(command)] for command in commands]

        def judged(suite: Suite, whose: str, then: UnseenTests | None) -> UnseenTests:
            found = judging.judge(suite, whose, mistaken=then.get("mistaken", ()) if then else ())
            if then and judging.lost(then, found):
                fewer = " Others passed for the task, and are not run here."
                raise self._refusal(found["detail"] + fewer * (found["status"] == "passed"))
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
        if record and (then := record.get("checker")) and judging.passed_in(then):
            files = each.task.load(stored.CHECKER)["tests"]
            judged(Suite(case, commands, usual, files, "checker-tests"), CHECKERS, then)

    def _refusal(self, what: str, message: str = "") -> Blocked:
        last, onto = self.candidate.tasks[-1].task, self.candidate.onto
        remedy = f"`bifrost retry {short_id(last.id)} --onto {onto}` queues a task that fits it in."
        if (began := start.of(last)) and began["uncommitted"]:
            remedy = f"If it needs your uncommitted work, commit that and accept again. Or {remedy}"
        said = f" It says: {clip(' '.join(message.split()), 600)}." if message.strip() else ""
        return Blocked(
            "tests_failed",
            f"Nothing was changed, after a test of the commit for {onto}. {what}{said}",
            f"The log is {self.log}. {remedy}",
            onto=onto,
        )


def _is_in_doubt(each: Recorded) -> bool:
    """Whether its evidence was altered, or its files name its worktree and may pass only there."""
    worktree, patch = each.task.spool.worktree(each.task.id), each.task.path / "diff.patch"
    return bool(seal.problems(each.task)) or os.fsencode(worktree) in patch.read_bytes()
