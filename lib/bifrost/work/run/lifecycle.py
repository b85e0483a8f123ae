"""A claimed task's life, whatever its kind: attempts, each concluded and audited, then the seal."""

import traceback
from functools import partial

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.files import is_disk_full
from bifrost.base.interruption import CutShort
from bifrost.base.system.files import is_in_use
from bifrost.evidence import seal
from bifrost.process import tree
from bifrost.process.command import Stop
from bifrost.spool import reserve, stored
from bifrost.spool.layout import Task
from bifrost.spool.locks import Lock
from bifrost.spool.records.common import Verdict
from bifrost.spool.records.status import Plan
from bifrost.work.run import agent_run, attempts, ending, postponing, prompt, recovery, repair
from bifrost.work.run.coding import CodingTask
from bifrost.work.run.kind import EarlierAttempt, JobKind, Run
from bifrost.work.run.supervisor import TaskSupervisor
from bifrost.work.task import frozen, outcome
from bifrost.work.task.outcome import Outcome
from bifrost.work.task.request import Request

_WORTH_ANOTHER_TRY = ("agent_failed", "verification_failed", None)


def see_through(
    kind: JobKind, config: Config, task: Task, request: Request, plan: Plan, held: Lock
) -> Task:
    supervisor = TaskSupervisor(task, held.fd, request.timeout_seconds)
    try:
        config = frozen.freeze(config, task)
        site = supervisor.watch(partial(kind.site, config, task, request))
        task.scratch.mkdir(mode=0o700, exist_ok=True)
        task.save(stored.RUNTIME, site.as_record())
        supervisor.begin(site.time_limit)
        _make_attempts(kind, Run(config, task, request, plan, site, supervisor, held))
        return ending.file_away(config, task)
    except CutShort:
        stop = supervisor.reason_to_stop() or Stop.INTERRUPTED
        result = outcome.stopped(stop, request.timeout_seconds)
    except Exception as error:
        # A sealed task that someone's open file holds in place is filed by the next runner.
        if not task.path.is_dir() or (is_in_use(error) and task.has(seal.RESULT)):
            raise
        result = _explained(task, error)
    tree.kill_descendants()
    return recovery.salvage(config, task, result, held, supervisor.patience)


def _make_attempts(kind: JobKind, run: Run) -> None:
    earlier = None
    for number in range(1, run.request.max_attempts + 1):
        result = run.supervisor.watch(partial(kind.attempt, run, earlier))
        result, ended = attempts.conclude(run, postponing.if_refused(run, result))
        if number == run.request.max_attempts or not _should_retry(run, result, ended["verdict"]):
            break
        if attempts.is_held(run, result, "A further attempt"):
            return
        earlier = EarlierAttempt(prompt.what_failed(run.task), agent_run.session_of(run.task))
        attempts.put_aside(run, ended)
    if isinstance(kind, CodingTask) and kind.recorder:
        repair.make_rounds(run, kind.recorder, result, ended)


def _should_retry(run: Run, result: Outcome, verdict: Verdict) -> bool:
    # Old failures only warn, yet the task may have been to fix them.
    return (
        (verdict == "fail" or result.reason == "verification_failed")
        and result.reason in _WORTH_ANOTHER_TRY
        and run.supervisor.reason_to_stop() is None
    )


def _explained(task: Task, error: Exception) -> Outcome:
    if is_disk_full(error):
        reserve.release(task.spool)
        return outcome.DISK_FULL
    if isinstance(error, BifrostError):
        return outcome.refused(error, "change_capture_failed")
    if isinstance(error, OSError):
        return Outcome("failed", "change_capture_failed", f"The task could not go on: {error}")
    traceback.print_exc()
    return Outcome("failed", "internal_error", f"Bifrost itself failed: {error!r}")
