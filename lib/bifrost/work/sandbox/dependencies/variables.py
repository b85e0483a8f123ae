"""The variables that lead a task's tools to its own folders."""

import os
from collections.abc import Mapping
from pathlib import Path

from bifrost.work.sandbox import pins
from bifrost.work.sandbox.ledger import Ledger
from bifrost.work.sandbox.places import Places

# An activated environment, or direnv, leaves the user's folder in these.
_SEARCH_PATHS = ("PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH")


def for_checkout(env: Mapping[str, str], at: Places) -> dict[str, str]:
    env = env if at.users_top == at.seen_top else pins.trusting(env, at.seen_top)
    return _retargeted({**env, **at.ledger.variables}, at.ledger, at.users_top, at.seen_top)


def for_copy(env: Mapping[str, str], at: Places) -> dict[str, str]:
    env = at.ledger.variables | pins.trusting(env, at.cwd)
    return _retargeted(env, at.ledger, at.folder, at.cwd)


def _retargeted(env: Mapping[str, str], known: Ledger, old: Path, new: Path) -> dict[str, str]:
    ours, laid = known.variables, known.places

    def is_there(path: Path) -> bool:
        # What lies under an overlay can be seen only from inside the sandbox.
        return path.exists() or any(path.is_relative_to(at) for at in laid if new in at.parents)

    def entry(text: str, name: str) -> str:
        path = Path(text)
        # The user may have come by way of a link, and the environment may be one too.
        spellings = (
            path,
            Path(os.path.realpath(path.parent), path.name),
            Path(os.path.realpath(path)),
        )
        inside = next((each for each in spellings if each.is_relative_to(old)), None)
        there = new / inside.relative_to(old) if inside and path.is_absolute() else None
        return str(there) if there and (name in ours or is_there(there)) else text

    names = [name for name in (*_SEARCH_PATHS, *ours) if name in env and old != new]
    parts = {name: [entry(text, name) for text in env[name].split(os.pathsep)] for name in names}
    return {**env, **{name: os.pathsep.join(parts[name]) for name in names}}
