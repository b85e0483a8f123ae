"""The config that a running task began with, for every process that serves it.

A copy holds the .env too. It lies where the sandbox hides it, and goes when the task ends.
"""

import marshal
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import platformdirs

from bifrost.base.config import Config, find_config, interpret, load_config
from bifrost.base.errors import BifrostError, InvalidFile
from bifrost.base.files import name_for, write_bytes
from bifrost.process.spawn import Child, spawn
from bifrost.spool.layout import Spool, Task


def freeze(config: Config, task: Task) -> Config:
    """Keep the config for a task that is beginning, and return it as it is kept."""
    with suppress(OSError):  # Then whatever needs the .env says why it cannot be read.
        config = replace(config, env_content=config.read_env_file())
    write_bytes(task.frozen_config, _packed(config))
    with suppress(OSError):  # A home that cannot be written costs only `for_following`.
        _remember(replace(config, env_content=None))
    return config


def thaw(path: Path | None) -> Config | None:
    with suppress(OSError, EOFError, ValueError, TypeError, BifrostError):
        if path:
            config_path, settings, env_content = marshal.loads(path.read_bytes())
            return replace(interpret(settings, Path(config_path)), env_content=env_content)
    return None


def arguments(config: Config, task_id: str) -> list[str]:
    """How to name the config to a script that serves a running task. See `load`."""
    kept = Task(Spool(config.spool_dir), task_id, "running").frozen_config
    return ["--config", str(config.path), *(["--frozen", str(kept)] if kept.exists() else [])]


def start(script: str, config: Config, task_id: str, lock_fd: int) -> Child:
    """Start a script that serves a running task, and shares its lock."""
    args = [task_id, *arguments(config, task_id), "--lock-fd", str(lock_fd)]
    return spawn(script, args, keep_fds=[lock_fd], errors=Spool(config.spool_dir).error_log)


def load(given: str | None, kept: Path | None) -> Config:
    return thaw(kept) or load_config(given)


def for_following(given: str | None) -> Config:
    """The config, or while it is spoilt, the one that the latest task began with.

    That is enough to follow a task and to stop it. Nothing may be started on it.
    """
    try:
        return load_config(given)
    except InvalidFile:
        if last := thaw(_last_used(find_config(given))):
            return last
        raise


def _packed(config: Config) -> bytes:
    places = {"workspaceRoot": str(config.workspace), "spoolDir": str(config.spool_dir)}
    return marshal.dumps((str(config.path), config.settings | places, config.env_content), 2)


def _last_used(config_path: Path) -> Path:
    """Not in the spool, which cannot be found without the config."""
    name = name_for(config_path.resolve())
    return platformdirs.user_state_path("bifrost", appauthor=False) / "last-configs" / name


def _remember(config: Config) -> None:
    path, content = _last_used(config.path), _packed(config)
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_bytes(path, content)
