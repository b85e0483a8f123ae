"""Agents that start no task for now: until a limit or an overload ends, or a sign-in is mended."""

import hashlib
import os
import time
from contextlib import suppress
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path

from bifrost.base import clock
from bifrost.base.config import Agent, Config
from bifrost.base.errors import InvalidFile
from bifrost.base.files import sha256_of
from bifrost.spool import signals, stored
from bifrost.spool.intake import slug
from bifrost.spool.layout import Spool
from bifrost.spool.records.status import Pause
from bifrost.work.agents import registry
from bifrost.work.task.outcome import Outcome

# For a limit whose end is not said. It doubles each time that the same work is refused again.
_FIRST_GUESS_SECONDS = 15 * 60
_FIRST_OVERLOAD_SECONDS = 2 * 60
_LONGEST_GUESS_SECONDS = 4 * 3600
_LONGEST_SECONDS = 32 * 86_400
# A provider's clock is not ours.
_MARGIN_SECONDS = 2


def files(spool: Spool) -> list[Path]:
    return sorted((spool.root / "pauses").glob("*.json"))


def begin(config: Config, agent: Agent, task_id: str, refusal: Outcome, earlier: int) -> Pause:
    """`earlier` counts the refusals of the same work before this one."""
    now, is_limit = time.time(), refusal.reason == "agent_rate_limited"
    first = _FIRST_OVERLOAD_SECONDS if refusal.is_overload else _FIRST_GUESS_SECONDS
    seconds = min(first << earlier, _LONGEST_GUESS_SECONDS) * 1.0
    if refusal.resets_at and now < refusal.resets_at < now + _LONGEST_SECONDS:
        seconds = refusal.resets_at - now + (_MARGIN_SECONDS << earlier)
    pause: Pause = {
        "agent": agent.name,
        "reason": "agent_rate_limited" if is_limit else "agent_not_signed_in",
        "overloaded": refusal.is_overload,
        "task_id": task_id,
        "since": clock.at(now),
        "until": clock.at(now + seconds) if is_limit else None,
        "credentials": _credentials(agent),
        "keys": _keys(config, agent),
    }
    path = _file_of(config, agent.name)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    stored.PAUSE.save(path, pause)
    return pause


def current(config: Config) -> dict[str, Pause]:
    """By agent. A pause that is over stays on disk until the next one takes its place."""
    found = {}
    for path in files(Spool(config.spool_dir)) if config.pause_on_limits else ():
        with suppress(OSError, InvalidFile, ValueError):
            pause = stored.PAUSE.load(path)
            if (agent := config.agents.get(pause["agent"])) and _lasts(agent, pause):
                found[agent.name] = pause
    return found


def end(config: Config, name: str) -> None:
    _file_of(config, name).unlink(missing_ok=True)
    signals.wake_watcher(Spool(config.spool_dir))


def end_for_new_keys(config: Config) -> None:
    """For the watcher alone, since its environment is the one that agents are given."""
    for name, pause in current(config).items():
        if not pause["until"] and pause["keys"] != _keys(config, config.agents[name]):
            end(config, name)


def words(pause: Pause) -> str:
    """It goes on from "paused"."""
    if pause["until"] is None:
        return f"until its sign-in is mended, or `bifrost resume {pause['agent']}`"
    local = datetime.fromisoformat(pause["until"]).astimezone()
    cause = "an overloaded provider" if pause.get("overloaded") else "its usage limit"
    return f"by {cause} until {local:%Y-%m-%d %H:%M %Z}"


def _lasts(agent: Agent, pause: Pause) -> bool:
    if pause["until"]:
        return clock.seconds_between(pause["until"]) < 0
    return pause["credentials"] == _credentials(agent)


def _file_of(config: Config, name: str) -> Path:
    return config.spool_dir / "pauses" / f"{slug(name)[:40]}-{_digest(name)[:8]}.json"


def _credentials(agent: Agent) -> str:
    """It changes when the user signs in, or the config gives the agent a key."""
    states, env = registry.needs_of(agent).state, {**os.environ, **agent.env}
    signed_in = [sha256_of(state.place(env) / name) for state in states for name in state.sign_in]
    return _digest([signed_in, sorted(agent.env.items())])


def _keys(config: Config, agent: Agent) -> str:
    """The keys in this process's environment and in the .env."""
    wanted = registry.needs_of(agent).variables
    names = {
        name
        for name in os.environ
        if name.endswith(("_KEY", "_TOKEN")) and any(fnmatchcase(name, v) for v in wanted)
    }
    return _digest([(name, config.variable(name)) for name in sorted({*names, *agent.pass_env})])


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
