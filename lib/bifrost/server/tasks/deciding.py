"""The tools that finish a task. A client may make a new branch under bifrost/, and no more."""

import time
from typing import NotRequired, TypedDict

import anyio
from anyio.to_thread import run_sync

from bifrost.base.errors import Blocked
from bifrost.base.text import clip
from bifrost.evidence import decisions
from bifrost.server.tool import TEXT, Call, Tool
from bifrost.spool.records.decision import Choice, Tested
from bifrost.work.review.deciding import background
from bifrost.work.review.deciding.description import BRANCH_PREFIX

_WAIT_SECONDS = 25
_POLL_SECONDS = 0.05


class Decided(TypedDict):
    task_id: str
    # None while it is under way.
    decision: Choice | None
    continuation_required: bool
    message: str
    branch: NotRequired[str]
    commit: NotRequired[str]
    tested: NotRequired[Tested]


async def accept_task(call: Call) -> Decided:
    name = call.arguments.get("branch")
    if name is not None and not name.startswith(BRANCH_PREFIX):
        raise Blocked(
            "invalid_branch",
            f"{clip(name, 100)!r} does not start with {BRANCH_PREFIX}.",
            "Give a new name that does, or none. Only the user can move another branch.",
        )
    return await _decide(call, "accepted", {"branch": name})


async def reject_task(call: Call) -> Decided:
    return await _decide(call, "rejected", {"reason": call.arguments.get("reason")})


async def _decide(call: Call, choice: Choice, order: background.Order) -> Decided:
    config, name, give_up = call.config, call.task_id, time.monotonic() + _WAIT_SECONDS
    await run_sync(background.start, config, name, choice, "client", order)
    while step := (progress := await run_sync(background.progress, config, name))["step"]:
        if time.monotonic() > give_up:
            message = f"{step}. Call this again with the same arguments."
            return {
                "task_id": name,
                "decision": None,
                "continuation_required": True,
                "message": message,
            }
        await anyio.sleep(_POLL_SECONDS)
    if refusal := progress["refusal"]:
        raise Blocked(refusal["reason"], refusal["error"], refusal["suggestion"])
    if (decision := progress["decision"]) is None or decision["decision"] != choice:
        raise Blocked("already_decided", "Someone else was deciding it.", "Read get_task_summary.")
    reply: Decided = {
        "task_id": name,
        "decision": choice,
        "continuation_required": False,
        "message": " ".join(decisions.with_notes(decision)),
    }
    if landing := decision.get("landing"):
        reply["branch"], reply["commit"] = landing["branch"], landing["commit"]
        reply["tested"] = landing["tested"]
    return reply


TOOLS = (
    Tool(
        "accept_task",
        "Commit an ended task's change on a new branch. Refused if its audit failed.",
        accept_task,
        {"task_id": TEXT},
        optional={"branch": TEXT | {"description": "Starts with bifrost/."}},
        effect="adds",
        enabled=lambda config: config.decision_tools,
    ),
    Tool(
        "reject_task",
        "Record that a task is not wanted, and free its worktree.",
        reject_task,
        {"task_id": TEXT},
        optional={"reason": TEXT},
        effect="ends",
        enabled=lambda config: config.decision_tools,
    ),
)
