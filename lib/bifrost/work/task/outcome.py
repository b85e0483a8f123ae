"""How a task ended."""

from dataclasses import dataclass, replace

from bifrost.base.errors import BifrostError
from bifrost.process.command import Stop
from bifrost.spool.records.common import EndStatus


@dataclass(frozen=True)
class Outcome:
    status: EndStatus
    reason: str | None = None
    error: str | None = None
    # What an agent that timed out was last heard of, such as a provider that kept refusing it.
    last_seen: str | None = None
    # When the agent's usage limit ends, if it said, in seconds since 1970.
    resets_at: float | None = None
    is_overload: bool = False
    # The retry that was queued for then.
    retried_as: str | None = None

    def explained(self, cause: str) -> "Outcome":
        """The same outcome, in the words of whoever knows the remedy."""
        seen = f" Last seen: {self.last_seen}" if self.last_seen is not None else ""
        return replace(self, error=cause + seen)


DONE = Outcome("done")
DISK_FULL = Outcome(
    "failed",
    "disk_full",
    "The disk is full (No space left on device). Free some space, for instance with "
    "`bifrost prune`, then retry the task.",
)


def interrupted(what: str) -> Outcome:
    return Outcome(
        "failed",
        "interrupted",
        f"The task was interrupted: {what}. It is not run again unasked. "
        "Review the diff so far, then use retry_task if you want it run.",
    )


def refused(error: BifrostError, reason: str) -> Outcome:
    return Outcome("failed", error.reason or reason, str(error))


def stopped(stop: Stop, timeout_seconds: int) -> Outcome:
    match stop:
        case Stop.CANCEL:
            return Outcome("canceled", "canceled", "The task was canceled on request.")
        case Stop.KILL:
            return Outcome("canceled", "killed", "The task was killed on request.")
        case Stop.TIMEOUT:
            return Outcome(
                "failed",
                "timeout",
                f"The task timed out after {timeout_seconds} s. "
                "Give it a larger timeout_seconds, or a smaller plan.",
            )
        case Stop.INTERRUPTED:
            return interrupted("its runner, or a process that served it, was stopped")
