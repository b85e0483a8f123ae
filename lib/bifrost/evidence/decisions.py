"""Whether a task was accepted or rejected, as its sealed history tells it."""

import os
from contextlib import suppress
from pathlib import Path

from bifrost.base.text import clip
from bifrost.evidence import history, placement
from bifrost.spool import stored
from bifrost.spool.layout import Spool, Task
from bifrost.spool.records.decision import Choice, Decision, PullRequest, Refusal


def of(task: Task) -> Decision | None:
    """The decision that stands. A rival can be settled while it runs, which counts once it ends."""
    found = last(task) if task.ended else None
    return found if found and found["decision"] else None


def last(task: Task) -> Decision | None:
    """A damaged or forged entry leaves the task undecided."""
    for name in reversed(history.names(task)):
        if history.is_kind(name, stored.DECISION):
            return history.read(task, name, stored.DECISION)
    if placement.marked(task) == "apply" and placement.of(task).state == "in":
        return {"decision": "accepted", "by": "terminal", "applied": True}
    return None


def choice(task: Task) -> Choice | None:
    return found["decision"] if (found := of(task)) else None


def was_accepted(task: Task) -> bool:
    """At any time, even if that was taken back."""
    return any(each["decision"] == "accepted" for each in history.entries(task, stored.DECISION))


def refusal(task: Task) -> Refusal | None:
    """Why the latest try to decide it changed nothing, unless something has happened since."""
    latest = (name for name in history.names(task)[-1:] if history.is_kind(name, stored.REFUSAL))
    return next((history.read(task, name, stored.REFUSAL) for name in latest), None)


def record(task: Task, decision: Decision) -> None:
    # In this order, a kill leaves no undecided task with a mark.
    mark = _marks(task.spool) / task.id
    mark.unlink(missing_ok=True)
    history.append(task, stored.DECISION, decision)
    if decision["decision"]:
        mark.parent.mkdir(mode=0o700, exist_ok=True)
        mark.touch()


def settle(task: Task, in_favour_of: str, reason: str) -> None:
    """Take a task off the list, since another has replaced it. It can still be accepted."""
    if not ((found := last(task)) and found["decision"]):
        record(
            task,
            {"decision": "rejected", "by": "bifrost", "reason": reason, "settled_by": in_favour_of},
        )


def marked(spool: Spool) -> set[str]:
    """The decided tasks, by one listing. It lets a list skip old tasks, and proves nothing."""
    with suppress(FileNotFoundError):
        return set(os.listdir(_marks(spool)))
    return set()


def _marks(spool: Spool) -> Path:
    return spool.root / "decided"


def with_notes(decision: Decision) -> list[str]:
    return [sentence(decision), *decision.get("notes", ())]


def pushed(found: PullRequest) -> str:
    if found["number"]:
        return f"Pull request: {found['url']}"
    where = f"at {found['url']}" if found["url"] else f"into {found['base']} on its host."
    return f"Pushed {found['branch']}. Open a pull request {where}"


def sentence(decision: Decision) -> str:
    if "settled_by" in decision:
        return f"Settled: {decision.get('reason', '')}"
    if decision["decision"] == "rejected":
        return f"Rejected: {clip(decision['reason'], 300)}" if "reason" in decision else "Rejected."
    accepted = "Accepted by force" if decision.get("forced") else "Accepted"
    if "pull_request" in decision:
        return f"{accepted}. {pushed(decision['pull_request'])}"
    if landing := decision.get("landing"):
        if landing.get("was_there"):
            return f"{accepted}: {landing['branch']} had its change already, so no commit was made."
        return f"{accepted}: commit {landing['commit'][:10]} on {landing['branch']}."
    return f"{accepted}: its change is in your folder, and was not committed."
