"""Times as the spool stores them: ISO 8601 in UTC, to the millisecond."""

import time
from collections.abc import Callable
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


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    """False if the time ran out first."""
    give_up = time.monotonic() + seconds
    while not (is_met := condition()) and time.monotonic() < give_up:
        time.sleep(0.02)
    return bool(is_met)


class Countdown:
    """A time limit that runs only while we do. Look at it several times a second.

    No system's clock will do: the monotonic one runs on through sleep on Windows, and through
    the pause of a virtual machine. So a long gap between two looks counts as a short one.
    """

    _LONGEST_GAP_SECONDS = 1.0

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        # One value, so that two threads which look at once cannot count a gap twice.
        self._seen = (time.monotonic(), 0.0)

    @property
    def spent(self) -> float:
        then, spent = self._seen
        now = time.monotonic()
        self._seen = seen = (now, spent + min(now - then, self._LONGEST_GAP_SECONDS))
        return seen[1]

    def skip(self) -> None:
        """Leave out the time since the last look."""
        self._seen = (time.monotonic(), self._seen[1])

    @property
    def left(self) -> float:
        return self._seconds - self.spent

    @property
    def is_over(self) -> bool:
        return self.left <= 0
