"""Whether a watcher is there to take the work."""

import os
import time
from contextlib import suppress
from typing import NotRequired, TypedDict

from bifrost.base import clock
from bifrost.base.config import Agent, Config
from bifrost.base.errors import InvalidFile
from bifrost.base.system import programs
from bifrost.base.text import tail_of
from bifrost.process.spawn import disown, installed_command
from bifrost.spool import locks, stalls, stored
from bifrost.spool.layout import Spool
from bifrost.spool.records.status import Heartbeat
from bifrost.work.agents import registry

# In the spool, for a watcher that a scheduler starts.
LOG = "watcher.log"
BEAT_SECONDS = 4
_STALE_SECONDS = 15


class WatcherHealth(TypedDict):
    available: bool
    reason: str | None
    last_heartbeat_at: NotRequired[str]
    heartbeat_age_seconds: NotRequired[float]


def beat(spool: Spool, *, stopped: bool = False) -> None:
    heartbeat: Heartbeat = {
        "last_heartbeat_at": clock.now(),
        "pid": os.getpid(),
        "stopped": stopped,
        "search_path": os.environ.get("PATH", os.defpath),
        "variables": sorted(name for name, value in os.environ.items() if value),
    }
    stored.HEARTBEAT.save(spool.root / stored.HEARTBEAT.name, heartbeat)


def last_beat(config: Config) -> Heartbeat | None:
    with suppress(OSError, InvalidFile):
        return stored.HEARTBEAT.load(config.spool_dir / stored.HEARTBEAT.name)
    return None


def can_start(config: Config, agent: Agent) -> bool:
    """A desktop client gives the server a short PATH; the watcher's is the one that counts."""
    if registry.find_program(config, agent):
        return True
    heartbeat = last_beat(config)
    return bool(heartbeat and registry.find_program(config, agent, heartbeat["search_path"]))


def watcher(config: Config) -> WatcherHealth:
    """The `watcher` object of health_check."""
    heartbeat = last_beat(config)
    if heartbeat is None:
        return {"available": False, "reason": f"No watcher has been seen. {_how_to_start(config)}"}
    since = clock.seconds_between(heartbeat["last_heartbeat_at"])
    age, is_recent = max(0.0, since), abs(since) < _STALE_SECONDS
    available = not heartbeat["stopped"] and (is_recent or _beats_again(config, heartbeat))
    gone = f"No watcher is running; the last was seen {age:.0f} s ago. {_how_to_start(config)}"
    return {
        "available": available,
        "reason": None if available else gone,
        "last_heartbeat_at": heartbeat["last_heartbeat_at"],
        "heartbeat_age_seconds": round(age, 1),
    }


def _beats_again(config: Config, last: Heartbeat) -> bool:
    """After sleep, or a jump of the clock, a live watcher's last beat looks old."""
    deadline = time.monotonic() + 2 * BEAT_SECONDS
    while is_watched(Spool(config.spool_dir)) and time.monotonic() < deadline:
        if last_beat(config) != last:
            return True
        time.sleep(0.1)
    return False


def is_watched(spool: Spool) -> bool:
    return locks.is_held(spool, stalls.WATCHER)


def summon(config: Config) -> str | None:
    """See that a watcher will take what is pending, or else say how to start one."""
    spool = Spool(config.spool_dir)
    if is_watched(spool):
        return None
    if config.start_watcher:
        # Nothing would start another when a pause ends.
        options = ["--once", "--config", str(config.path), "--outlast-pauses"]
        disown("watch", options, errors=spool.error_log, note=stalls.path(spool, stalls.WATCHER))
        return next(iter(stalls.current(spool)), None)
    return watcher(config)["reason"] or f"No watcher is running now. {_how_to_start(config)}"


def command(config: Config, *options: str) -> str:
    return programs.spelled([*installed_command("watch"), *options, "--config", str(config.path)])


def _how_to_start(config: Config) -> str:
    advice = f"Tasks stay pending until the user starts one in a terminal: {command(config)}"
    return f"{last_words(config)} {advice}".lstrip()


def last_words(config: Config) -> str:
    """What a scheduler's watcher said after the last heartbeat, as when it cannot start."""
    log, beat = config.spool_dir / LOG, last_beat(config)
    with suppress(OSError, IndexError):
        if not beat or clock.at(log.stat().st_mtime) > beat["last_heartbeat_at"]:
            return f"{LOG} ends with: {tail_of(log, 600).strip().splitlines()[-1].rstrip('.')}."
    return ""
