"""The usual kind of job: snapshot, agent, snapshot, verification."""

from dataclasses import replace
from pathlib import Path

from bifrost.base.config import Config
from bifrost.evidence.recorder import Recorder
from bifrost.process import tree
from bifrost.process.command import Stop
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.changes import Changes
from bifrost.spool.records.status import Plan
from bifrost.spool.records.verification import later_failure
from bifrost.work.agents.profile import Job
from bifrost.work.queue import bases, submit
from bifrost.work.run import (
    agent_run,
    dependencies,
    first_task,
    preparation,
    prompt,
    recording,
    retrying,
)
from bifrost.work.run.checker import Checker
from bifrost.work.run.kind import EarlierAttempt, Run
from bifrost.work.run.origin import Origin
from bifrost.work.run.verify import handover
from bifrost.work.run.verify import report as verify_report
from bifrost.work.sandbox.site import Site, require_sandbox
from bifrost.work.task import outcome
from bifrost.work.task.outcome import Outcome
from bifrost.work.task.request import Request


class CodingTask:
    def __init__(self) -> None:
        self.recorder: Recorder | None = None
        self._checker: Checker | None = None

    def admit(self, config: Config, request: Request, plan: Plan) -> Path:
        repo = submit.allowed(config, request.as_json(), plan).repo
        require_sandbox(config)
        return repo

    def site(self, config: Config, task: Task, request: Request) -> Site:
        site = Site.plan(config, task, request)
        return replace(site, warnings=[*site.warnings, *bases.unseen_work(task.spool, request)])

    def attempt(self, run: Run, earlier: EarlierAttempt | None) -> Outcome:
        if self.recorder:
            return self._work(run, self.recorder, earlier or retrying.from_the_original(run))
        # Again, since its predecessor may have ended just after the runner looked.
        if refusal := bases.refusal(run.task.spool, run.request):
            return refusal
        origin = Origin.of(run)
        if failure := preparation.for_the_agent(run, origin):
            return first_task.after_the_set_up(run, failure)
        if run.site.isolated:
            run.supervisor.enter("preparing", "recording its files")
        recorder = self.recorder = recording.begin(run, origin)
        if run.request.judges:
            return preparation.go_on(run, origin) or _judge_again(run, recorder)
        if failure := first_task.before_the_agent(run, recorder):
            return failure
        self._checker = Checker(run, recorder)
        with self._checker.at_work():
            failure = preparation.go_on(run, origin)
            return failure or self._work(run, recorder, retrying.from_the_original(run))

    def _work(self, run: Run, recorder: Recorder, earlier: EarlierAttempt) -> Outcome:
        assert self._checker
        job = prepare(run, earlier)
        recorder.checkpoint()
        result = agent_run.run_agent(run, job)
        may_try_again = run.request.max_attempts > 1 and result.reason == "agent_failed"
        self._checker.finish(is_wanted=result == outcome.DONE or may_try_again)
        changes = record(run, recorder)
        if result == outcome.DONE and not changes["changed_files"]:
            result = agent_run.with_no_changes(run.task, job)
        if result == outcome.DONE:
            self._checker.follow(changes)
        return put_to_the_test(run, recorder, changes, result)


def prepare(run: Run, earlier: EarlierAttempt) -> Job:
    text = prompt.build(run.request, run.plan, run.site, earlier.what_failed)
    return agent_run.prepare(run, run.config.agents[run.request.agent], text, earlier.session_id)


def record(run: Run, recorder: Recorder) -> Changes:
    """The folder as an agent left it."""
    tree.kill_descendants()
    verify_report.discard(run.task)
    return recorder.after_agent()


def _judge_again(run: Run, recorder: Recorder) -> Outcome:
    retrying.take_over_reports(run)
    recorder.checkpoint()
    changes = recorder.after_agent()
    gone = Outcome("failed", "no_result_to_start_from", "The change has left your folder.")
    result = outcome.DONE if changes["changed_files"] else gone
    return put_to_the_test(run, recorder, changes, result)


def put_to_the_test(run: Run, recorder: Recorder, changes: Changes, result: Outcome) -> Outcome:
    """`result` is how the making of the change ended."""
    task, request, supervisor = run.task, run.request, run.supervisor
    # The verifier would take its orders from the very files that were changed.
    tampered = any(change.get("protected") for change in changes["out_of_scope_changes"])
    if result == outcome.DONE and request.verify_commands and not tampered:
        failure, lacking = preparation.for_the_tests(run, recorder, changes)
        result = failure or handover.verify(run, recorder.ignored_work())
        dependencies.keep_log(task)
        recorder.after_verification()
        if result.reason == "verification_failed" and not later_failure(task.load(stored.VERIFY)):
            result = replace(result, error=f"{result.error}{lacking}{run.site.what_is_hidden()}")
    asked = supervisor.reason_to_stop()
    if asked in (Stop.CANCEL, Stop.KILL):
        result = outcome.stopped(asked, request.timeout_seconds)
    if result.status != "canceled":
        supervisor.enter("collecting_artifacts")
    return result
