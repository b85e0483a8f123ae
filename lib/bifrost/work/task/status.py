"""status.json: written by the task's lock holder, and shown to everyone else."""

import time

from bifrost.base import clock
from bifrost.base.errors import InvalidFile
from bifrost.spool import signals, stalls, stored
from bifrost.spool.layout import Spool, Task
from bifrost.spool.records.common import EndStatus, part
from bifrost.spool.records.status import Phase, Status, StatusCore, StopRequests
from bifrost.work.task.request import Request

HEARTBEAT_SECONDS = 2
_PHASES = ("queued", "preparing", "executing_agent", "running_tests", "collecting_artifacts")


def initial(request: Request) -> Status:
    at = request.created_at
    queued = {"status": "pending", "phase": "queued", "phases": [{"phase": "queued", "at": at}]}
    rest = {"updated_at": at, "last_heartbeat_at": at, "current_command": None, "error": None}
    # Such as depends_on and retry_of, which are left out unless they are set.
    given = {k: v for k, v in vars(request).items() if v or k in StatusCore.__annotations__}
    return part(Status, {**given, **queued, **rest})


def request_or_stand_in(task: Task) -> Request:
    try:
        return Request.of(task)
    except InvalidFile:
        return Request.unknown(task, clock.at(task.path.stat().st_mtime))


def as_stored(task: Task) -> Status:
    """status.json, or as much of it as task.json gives if it is damaged."""
    return task.load_if_sound(stored.STATUS) or initial(request_or_stand_in(task))


class StatusWriter:
    def __init__(self, task: Task) -> None:
        self._task = task
        self.status = as_stored(task)
        self._written = time.monotonic()

    def enter(self, phase: Phase, command: str | None = None) -> None:
        if phase != self.status["phase"]:
            self.status["phases"].append({"phase": phase, "at": clock.now()})
        self.status["phase"], self.status["current_command"] = phase, command
        self.status["updated_at"] = clock.now()
        self._write()
        self._task.write("progress.md", progress(self.status))

    def beat(self) -> None:
        if time.monotonic() - self._written >= HEARTBEAT_SECONDS:
            self._write()

    def _write(self) -> None:
        self.status["last_heartbeat_at"] = clock.now()
        self._task.save(stored.STATUS, self.status)
        self._written = time.monotonic()


def progress(status: Status) -> str:
    """The checklist of progress.md."""
    passed = status["phases"]
    lines = [f"- [x] {step['phase']} ({step['at']})" for step in passed]
    if status["status"] in ("pending", "running"):
        lines[-1] = f"- [ ] {passed[-1]['phase']} (since {passed[-1]['at']})"
        if status["phase"] in _PHASES:
            lines += [f"- [ ] {phase}" for phase in _PHASES[_PHASES.index(status["phase"]) + 1 :]]
    return "\n".join([f"# Progress of {status['task_id']}", "", *lines, ""])


def stop_requests(task: Task) -> StopRequests:
    cancel, kill = (signals.sent_at(task.spool, task.id, name) for name in ("cancel", "kill"))
    if not (first := cancel or kill):
        return {}
    requests: StopRequests = {
        "cancel_requested": True,
        "cancel_requested_at": first,
        "force_kill_requested": bool(kill),
    }
    if kill:
        requests["kill_requested_at"] = kill
    return requests


def current(task: Task) -> Status:
    """The status as a reader should see it: the task's folder has the last word."""
    try:
        status = task.load(stored.STATUS)
    except InvalidFile as damage:
        status = {**initial(request_or_stand_in(task)), "error": damage.message}
        if task.ended:
            ended: EndStatus = "done" if task.state == "done" else "failed"
            return {**status, "status": ended, "phase": final_phase(ended)}
    if task.ended:
        return status
    if status["status"] not in ("pending", "running"):
        status["phase"] = "collecting_artifacts"
    elif task.state == "running" and status["phase"] == "queued":
        status["phase"] = "preparing"
    status["error"] = status["error"] or stalls.of(task)
    return {**status, "status": task.state, **stop_requests(task)}


def final_phase(status: EndStatus) -> Phase:
    return "completed" if status == "done" else status


def with_its_retries(spool: Spool, task_id: str) -> list[Task]:
    """The task, and each retry that was queued for it because its agent was paused."""
    chain: list[Task] = []
    # A retry's id is the later one, so this ends whatever the files say.
    while task_id > (chain[-1].id if chain else "") and (task := spool.find(task_id)):
        chain.append(task)
        state = task.load_if_sound(stored.STATUS) if task.state == "failed" else None
        task_id = state.get("retried_as", "") if state else ""
    return chain


def in_its_place(spool: Spool, task_id: str) -> Task | None:
    """What a task that depends on this one waits for."""
    return next(reversed(with_its_retries(spool, task_id)), None)
