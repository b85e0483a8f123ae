"""The tools that start, follow and stop tasks."""

import time
from typing import get_args

import anyio
from anyio.to_thread import run_sync

from bifrost.base.config import Config, load_config
from bifrost.base.errors import BifrostError
from bifrost.server import replies
from bifrost.server.tasks import dry_run, records
from bifrost.server.tool import (
    FLAG,
    INTEGER,
    PAGED,
    TASK,
    TEXT,
    WAIT_SECONDS,
    Call,
    described,
    tool,
)
from bifrost.spool import stalls
from bifrost.spool.records.common import TaskStatus, part
from bifrost.work import views
from bifrost.work.queue import admission, bases, presence, submit
from bifrost.work.queue.runners import Runner
from bifrost.work.run import control, recovery
from bifrost.work.task import options, status
from bifrost.work.task.request import Request, checked_repo
from bifrost.work.views.one_task import ShownStatus, Summary

_POLL_SECONDS = 0.02
_CHECK_SECONDS = 1.0
_NEXT = {
    "pass": "The audit passed. Read get_diff, then report to the user.",
    "warn": "The audit warns. Read audit_task and get_diff, and tell the user what to check.",
    "fail": "The audit failed: do not report success. Read audit_task for the reasons.",
}
_REQUIRED = {
    "plan_id": TEXT,
    "agent": described(TEXT, "A name from list_agents."),
    "repo_path": described(TEXT, "The one folder that it may change."),
}
_OPTIONS = {name: described(it.schema, it.description) for name, it in options.OFFERED.items()}
_OPTIONS["dry_run"] = described(FLAG, "Queue nothing: try held_back_tests on the base.")
_REASONS = {name: it.reason for name, it in options.OFFERED.items() if it.reason}
_REASONS |= {"agent": "agent_not_configured", "repo_path": "repo_path_required"}
_RETRYING = {
    "feedback": described(TEXT, "What to change. It goes on from the result."),
    "fresh": described(FLAG, "Start again instead."),
    "onto": described(TEXT, "A branch that it conflicts with, to redo it on."),
    "agent": described(TEXT, "Another agent to use."),
}
_WAITING = {
    "task_ids": {"type": "array", "items": TEXT, "maxItems": 50},
    "wait_seconds": INTEGER | {"minimum": 1, "maximum": 30},
}
_STATUS = TEXT | {"enum": [*get_args(TaskStatus)]}


@tool(_REQUIRED, _OPTIONS, effect="runs", card="shows", reasons=_REASONS)
def create_task(call: Call) -> records.CreatedTask | records.DryRun:
    """Queue a saved plan for a coding agent."""
    if call.arguments.get("dry_run"):
        return dry_run.check(call)
    request, repeated = submit.create_task(call.config, call.arguments)
    task = call.spool.get(request.task_id)
    now = call.spool.read(task.id, status.current)["status"] if repeated else "pending"
    advice = _advice(presence.summon(call.config) if now == "pending" else None)
    if unseen := bases.unseen_work(call.spool, request):
        advice["warning"] = " ".join([*unseen, advice.get("warning", "")]).strip()
    return {
        "task_id": task.id,
        "plan_id": request.plan_id,
        "agent": request.agent,
        "status": now,
        "timeout_seconds": request.timeout_seconds,
        "continuation_required": True,
        **advice,
        "path": str(task.path),
        **(records.Repetition(already_created=True) if repeated else records.Repetition()),
    }


def _advice(no_watcher: str | None, which: str = "this task_id") -> records.Advice:
    wait = f"Call wait_for_task with {which}, and go on calling it until terminal is true."
    if no_watcher:
        return {"next_action": f"Tell the user: {no_watcher} Then: {wait}", "warning": no_watcher}
    return {"next_action": wait}


@tool(TASK, _RETRYING, effect="runs", card="shows")
def retry_task(call: Call) -> records.RetriedTask:
    """Queue a task again as a new one. The agent is told what failed."""
    agent, feedback = call.arguments.get("agent"), call.arguments.get("feedback")
    fresh, onto = call.arguments.get("fresh", False), call.arguments.get("onto")
    request = submit.retry_task(call.config, call.task_id, agent, feedback, fresh=fresh, onto=onto)
    return retried(call.config, request)


def retried(config: Config, request: Request) -> records.RetriedTask:
    return {
        "original_task_id": request.retry_of or "",
        "new_task_id": request.task_id,
        "plan_id": request.plan_id,
        "agent": request.agent,
        "status": "pending",
        "message": _advice(presence.summon(config), "new_task_id")["next_action"],
    }


@tool(optional=TASK | _WAITING, only_follows=True)
async def wait_for_task(call: Call) -> records.WaitedToTheEnd | records.StillWaiting:
    """Wait 25 s for a task, or any of task_ids, to end. Repeat until terminal."""
    given, started = call.arguments, time.monotonic()
    names = [*([call.task_id] if "task_id" in given else []), *given.get("task_ids", ())]
    if not names:
        raise BifrostError("task_id is required.", "Or give task_ids, to wait for any of several.")
    names = [*dict.fromkeys(call.spool.get(name).id for name in names)]
    name = await _first_to_end(call, names, started + given.get("wait_seconds", WAIT_SECONDS))
    return await run_sync(_report, call, name, [n for n in names if n != name], started)


async def _first_to_end(call: Call, names: list[str], deadline: float) -> str:
    """If none ends in time, or none can, the one that is furthest along."""

    def all_are_held() -> bool:
        advice = {name: _keep_moving(call, name) for name in names}
        return all(
            admission.held_by_its_recipe(call.config, name)
            or (advice[name] and stalls.of(call.spool.get(name)))
            for name in names
        )

    next_check = 0.0
    while True:
        tasks = map(call.spool.get, names)
        first = min(tasks, key=lambda task: (not task.ended, task.state == "pending"))
        if first.ended or time.monotonic() >= deadline:
            return first.id
        if time.monotonic() >= next_check:
            if await run_sync(all_are_held):
                return first.id
            next_check = time.monotonic() + _CHECK_SECONDS
        await anyio.sleep(_POLL_SECONDS)


def _keep_moving(call: Call, name: str) -> str | None:
    """See that something will end the task. Returns advice if only the user can."""
    stuck = recovery.recover_elsewhere(call.config, name)
    if why := stuck or admission.held_by_its_recipe(call.config, name):
        return why
    if (task := call.spool.get(name)).state != "pending":
        return None
    # Nothing starts on a spoilt config, so its error is then the answer.
    advice = presence.summon(load_config(call.config_path))
    return stalls.of(task) or advice


def _report(
    call: Call, name: str, others: list[str], started: float
) -> records.WaitedToTheEnd | records.StillWaiting:
    summary = views.summary(call.config, name)
    ended = summary["terminal"]
    reply: records.Waited = {
        "task_id": summary["task_id"],
        "status": summary["status"],
        "phase": summary["phase"],
        "terminal": ended,
        "timed_out": not ended,
        "continuation_required": not ended,
        "waited_ms": round(1000 * (time.monotonic() - started)),
    }
    if others:
        reply["others"] = {n: call.spool.read(n, status.current)["status"] for n in others}
    if ended:
        verdict = summary["verdict"]
        then = _NEXT[verdict] + " Then wait for the others, without this id." * bool(others)
        return {**reply, "verdict": verdict, "next_action": then, "summary": summary}
    which = "the same task_ids" if others else "this task_id"
    activity = part(records.Activity, {key: value for key, value in summary.items() if value})
    return {**reply, **activity, **_advice(_keep_moving(call, name), which)}


@tool(TASK, effect="runs", enabled=lambda config: config.run_task_tool)
async def run_task(call: Call) -> records.RanTask:
    """Run a pending task without a watcher, and reply when it has ended."""
    if not call.spool.get(call.task_id).ended:
        runner = await run_sync(lambda: Runner(call.config, call.task_id, launched=True))
        while runner.poll() is None:
            await anyio.sleep(_POLL_SECONDS)
        if why := stalls.of(call.spool.get(call.task_id)) if runner.failure else None:
            raise BifrostError(f"The task could not be run. {why}", "Run `bifrost doctor`.")
    # A watcher's runner may have been first.
    await _first_to_end(call, [call.task_id], float("inf"))
    ended = call.spool.read(call.task_id, status.current)
    return {"task_id": ended["task_id"], "status": ended["status"], "error": ended["error"]}


@tool(TASK, only_follows=True)
def get_task_status(call: Call) -> ShownStatus:
    """Get a task's status, phase and heartbeat."""
    recovery.recover_elsewhere(call.config, call.task_id)
    return views.task_status(call.config, call.task_id)


@tool(TASK, only_follows=True, card="shows")
def get_task_summary(call: Call) -> Summary:
    """Get a task's outcome: verdict, changed files, tests and the agent's last words."""
    recovery.recover_elsewhere(call.config, call.task_id)
    return views.summary(call.config, call.task_id)


@tool(TASK, {"file": INTEGER, "version": TEXT}, card="serves")
def show_task(call: Call) -> records.Card:
    """For the card."""
    # Imported late, since most clients have no use for the templates.
    from bifrost.server.card import content

    return content.show_task(call)


@tool(optional={"repo_path": TEXT, "status": _STATUS, "limit": INTEGER, **PAGED})
def list_tasks(call: Call) -> records.TaskPage:
    """List tasks, last updated first."""
    given = call.arguments
    repo = checked_repo(call.config, given["repo_path"]) if "repo_path" in given else None
    found = views.tasks(call.config, given.get("status"), call.offset, repo)
    most = min(max(given.get("limit", 20), 1), 100)
    page, position = replies.list_page(call, found, most, {"tasks": []})
    return {"tasks": page, **position, "total": len(page)}


@tool(TASK, effect="stops", only_follows=True)
def cancel_task(call: Call) -> control.StopReply:
    """Cancel a task. Nothing is rolled back."""
    return control.stop_task(call.config, call.task_id, "cancel")


@tool(TASK, effect="stops", only_follows=True)
def kill_task(call: Call) -> control.StopReply:
    """Kill a task at once. Nothing is rolled back."""
    return control.stop_task(call.config, call.task_id, "kill")
