"""Failures that a user can mend. Anything else that is raised is a bug."""

import sys
from typing import Any

# The status with which a script exits on one.
EXIT_ERROR = 2


class BifrostError(Exception):
    """What went wrong, and what would work."""

    # A code for clients and for failure_reason. Only a guard's refusal has one.
    reason: str | None = None

    def __init__(self, message: str, remedy: str = "") -> None:
        super().__init__(f"{message} {remedy}".strip())
        self.message = message
        self.remedy = remedy

    def reply(self) -> dict[str, object]:
        return {"error": str(self)}


class Blocked(BifrostError):
    """A guard's refusal. Clients match on `reason`, so reasons never change."""

    def __init__(self, reason: str, message: str, remedy: str, **details: Any) -> None:
        super().__init__(message, remedy)
        self.reason = reason
        self.details = details

    def reply(self) -> dict[str, object]:
        return {
            "blocked": True,
            "reason": self.reason,
            "rule_id": self.reason,
            "error": self.message,
            "suggestion": self.remedy,
            **self.details,
        }


class InvalidFile(BifrostError):
    """A file that is not JSON, or not what its schema describes."""


class NotJson(InvalidFile):
    """A file that does not parse, perhaps because it is still being written."""


def report_bug(error: BaseException) -> None:
    """Print its traceback as if it were uncaught. Each script redacts those."""
    sys.excepthook(type(error), error, error.__traceback__)
