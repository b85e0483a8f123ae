"""Jobs as the Grok tools name, show and stop them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import psutil

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.text import clip, listed
from bifrost.process import keeper, sandbox, tree
from bifrost.spool import signals, stored
from bifrost.spool.layout import STATES, Spool, Task
from bifrost.spool.records.status import Status
from bifrost.work.consult.grok.answer import INCOMPLETE
from bifrost.work.consult.grok.place import JobContext
from bifrost.work.consult.grok.records import CancelReply, JobStatus, Termination
from bifrost.work.consult.jobs import start
from bifrost.work.task import status
from bifrost.work.task.request import Request

T = TypeVar("T")
KIND = "grok-task"
ACTIVE = ("queued", "running", "cancelling")
_BY_REASON = {
    INCOMPLETE: "incomplete",
    "interrupted": "orphaned",
    "not_started_by_server": "orphaned",
}
_BY_STATUS = {"pending": "queued", "running": "running", "done": "succeeded"}
_STOP_SECONDS = 20


@dataclass(frozen=True)
class GrokJob:
    config: Config
    id: str

    @property
    def spool(self) -> Spool:
        return Spool(self.config.spool_dir)

    def read(self, reader: Callable[[Task], T]) -> T:
        return self.spool.read(self.id, reader)

    @property
    def state(self) -> str:
        return state_of(self.read(status.current))


def state_of(shown: Status) -> str:
    if shown["status"] in ("pending", "running") and shown.get("cancel_requested"):
        return "cancelling"
    if shown["status"] == "canceled":
        return "cancelled"
    otherwise = _BY_REASON.get(shown.get("failure_reason") or "", "failed")
    return _BY_STATUS.get(shown["status"], otherwise)


def _all_of(place: JobContext, *, ended_too: bool = True) -> list[GrokJob]:
    """The jobs of a repository with all its worktrees, or of a folder that is in none."""
    found = []
    for config in place.related_configs():
        spool = Spool(config.spool_dir)
        for task in spool.tasks(*(STATES if ended_too else STATES[:2])):
            with suppress(BifrostError):  # Pruned meanwhile, or damaged.
                request = spool.read(task.id, Request.of) if task.id.endswith(KIND) else None
                if request and request.kind == KIND and _belongs(request, place):
                    found.append(GrokJob(config, task.id))
    return found


def _belongs(request: Request, place: JobContext) -> bool:
    if place.repository:
        return request.job.get("git_folder") == str(place.repository.common_dir)
    return request.repo == place.folder


def named(place: JobContext, prefix: str) -> GrokJob:
    matches = [job for job in _all_of(place) if job.id.startswith((prefix, f"task_{prefix}"))]
    if len(matches) == 1:
        return matches[0]
    if matches:
        names = listed([job.id for job in matches], 3)
        raise BifrostError(f"job_id {prefix!r} is ambiguous: {names}.", "Give more of it.")
    raise BifrostError(
        f"Job not found: {clip(prefix, 240)!r}.",
        "grok_build_status with all: true lists the jobs of a cwd's repository.",
    )


def listing(place: JobContext, *, ended_too: bool) -> list[JobStatus]:
    shown = (job.read(described) for job in _all_of(place, ended_too=ended_too))
    wanted = (job for job in shown if ended_too or job["status"] in ACTIVE)
    return sorted(wanted, key=lambda job: (job["updated_at"], job["id"]), reverse=True)


def described(task: Task) -> JobStatus:
    """No result text, and no cause of a failure, which could quote some."""
    shown, runtime = status.current(task), task.load_if_sound(stored.RUNTIME)
    runner_pid, said = runtime["runner_pid"] if runtime else None, task.load_if_sound(stored.ANSWER)
    state, abandoned = state_of(shown), start.is_abandoned(task)
    processes = _processes(task) if not task.ended else []
    alive = "gone" if abandoned and not processes else "alive"
    failed = state not in (*ACTIVE, "succeeded")
    return {
        "job_id": task.id,
        "id": task.id,
        "kind": "task",
        "status": state,
        "summary": shown["title"],
        "created_at": shown["created_at"],
        "updated_at": shown["updated_at"],
        "started_at": shown.get("started_at"),
        "completed_at": shown.get("finished_at") if task.ended else None,
        "pid": runner_pid,
        "workerPid": runner_pid,
        "grokPid": processes[0] if processes else None,
        "stopReason": said["stop_reason"] if said else None,
        "liveness": None if task.ended else alive,
        "ownership": None if task.ended else "stale" if abandoned else "fresh",
        "error": f"The job ended as {state}. grok_build_result says why." if failed else None,
    }


def _processes(task: Task) -> list[int]:
    """Those of the job's programs that are alive, oldest first. They are only ever reported."""
    found, runtime = [], task.load_if_sound(stored.RUNTIME)
    for process in tree.marked(runtime["run_id"]) if runtime else ():
        with suppress(psutil.Error):
            if process.name() != sandbox.PROGRAM:
                found.append((process.create_time(), process.pid))
    return [pid for _, pid in sorted(found)]


def cancel(job: GrokJob) -> CancelReply:
    if (prior := job.state) not in ACTIVE:
        raise BifrostError(f"The job has already ended as {prior}.", "Read grok_build_result.")
    ending = None if job.read(start.is_abandoned) else _stop(job)
    start.close_if_abandoned(job.config, job.id)
    return {"job_id": job.id, "prior_status": prior, "status": job.state, "termination": ending}


def _stop(job: GrokJob) -> Termination:
    asked_to_end, outlasted = job.read(_processes), None
    signals.send(job.spool, job.id, "cancel")
    for waited in start.waiting(job.config, job.id, _STOP_SECONDS):
        if outlasted is None and waited > keeper.GRACE_SECONDS - 10 * start.POLL_SECONDS:
            outlasted = job.read(_processes)
    if (remaining := job.read(_processes)) or job.state in ACTIVE:
        raise BifrostError(
            f"The job has not been seen to end. These of its processes are alive: {remaining}.",
            "Call grok_build_cancel again.",
        )
    signals.clear(job.spool, job.id)
    killed = outlasted or []
    return {"terminations": asked_to_end, "escalations": killed, "remaining": [], "confirmed": True}
