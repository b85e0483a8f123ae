"""Times as the spool stores them: ISO 8601 in UTC, to the millisecond."""

import time
from datetime import UTC, datetime


def at(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def now() -> str:
    return at(time.time())


def seconds_between(start: str, end: str | None = None) -> float:
    """Seconds from `start` to `end`, or to the present."""
    until = datetime.fromisoformat(end) if end else datetime.now(UTC)
    return (until - datetime.fromisoformat(start)).total_seconds()
