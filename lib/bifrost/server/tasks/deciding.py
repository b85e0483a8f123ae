"""The tools that finish a task. A client may make a new branch under bifrost/, and no more."""

from operator import attrgetter
from typing import NotRequired, TypedDict

from anyio.from_thread import check_cancelled

from bifrost.base import clock
from bifrost.base.errors import Blocked
from bifrost.base.text import clip
from bifrost.evidence import decisions
from bifrost.server.tool import TASK, TEXT, WAIT_SECONDS, Call, described, tool
from bifrost.spool.records.decision import Choice, Tested
from bifrost.work.review.deciding import background
from bifrost.work.review.deciding.description import BRANCH_PREFIX

_IF_ENABLED = attrgetter("decision_tools")
_BRANCH = described(TEXT, f"Starts with {BRANCH_PREFIX}.")


class Decided(TypedDict):
    task_id: str
    # None while it is under way.
    decision: Choice | None
    continuation_required: bool
    message: str
    branch: NotRequired[str]
    commit: NotRequired[str]
    tested: NotRequired[Tested]


@tool(TASK, {"branch": _BRANCH}, effect="adds", enabled=_IF_ENABLED)
def accept_task(call: Call) -> Decided:
    """Commit an ended task's change on a new branch. Refused if its audit failed."""
    name = call.arguments.get("branch")
    if name is not None and not name.startswith(BRANCH_PREFIX):
        raise Blocked(
            "invalid_branch",
            f"{clip(name, 100)!r} does not start with {BRANCH_PREFIX}.",
            "Give a new name that does, or none. Only the user can move another branch.",
        )
    return _decide(call, "accepted", {"branch": name})


@tool(TASK, {"reason": TEXT}, effect="ends", enabled=_IF_ENABLED)
def reject_task(call: Call) -> Decided:
    """Record that a task is not wanted, and free its worktree."""
    return _decide(call, "rejected", {"reason": call.arguments.get("reason")})


def _decide(call: Call, choice: Choice, order: background.Order) -> Decided:
    config, name = call.config, call.task_id
    background.start(config, name, choice, "client", order)

    def is_over() -> bool:
        check_cancelled()
        return not background.progress(config, name)["step"]

    clock.wait_until(is_over, WAIT_SECONDS)
    if step := (progress := background.progress(config, name))["step"]:
        said = f"{step}. Call this again with the same arguments."
        return {"task_id": name, "decision": None, "continuation_required": True, "message": said}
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
