"""From a call's `cwd` to the config that its job runs under.

With no config of the user's, each checkout gets a small one that names it as the workspace. It
configures no agent, so nothing but a job can run under it.
"""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from bifrost.base.config import FILE_NAMES, Config, NoConfig, load_config
from bifrost.base.errors import BifrostError, InvalidFile
from bifrost.base.files import name_for, write_text
from bifrost.base.spelling import real_path
from bifrost.base.text import clip
from bifrost.evidence.repository import Repository, locate
from bifrost.guard.sensitive import SensitivePaths
from bifrost.spool.intake import slug
from bifrost.work.consult import checked_in
from bifrost.work.sandbox.site import require_sandbox
from bifrost.work.task.request import checked_repo


class UnwritableState(BifrostError):
    """There is no config, and nowhere to write one."""


@dataclass(frozen=True)
class JobContext:
    config: Config
    folder: Path
    repository: Repository | None
    configured: bool

    def require_git(self, what: str) -> None:
        if self.repository is None:
            raise BifrostError(
                f"{what} needs a Git repository, and {self.folder} is in none.",
                "Give a cwd in one, or run `git init` there.",
            )

    def related_configs(self) -> list[Config]:
        """Those of all the repository's worktrees."""
        found = [self.config]
        siblings = self.config.path.parent.parent.glob(f"*/{FILE_NAMES[0]}")
        for path in () if self.configured else siblings:
            with suppress(InvalidFile):  # Its worktree is gone.
                found += [load_config(str(path))] if path != self.config.path else []
        return found


def state_folder() -> Path:
    if given := os.environ.get("GROK_BUILD_PLUGIN_DATA"):
        return real_path(os.path.expanduser(given))
    if base := os.environ.get("XDG_STATE_HOME"):
        return Path(base, "grok-build-mcp")
    return platformdirs.user_state_path("grok-build-mcp", appauthor=False)


def _own_config(folder: Path, repository: Repository | None) -> Path:
    """Where in the state folder the config for a folder's jobs lies, when the user has none."""
    top = repository.top if repository else folder
    group = name_for(repository.common_dir if repository else folder)[:10]
    return Path(group, f"{slug(top.name)[:40]}-{name_for(top)[:10]}", FILE_NAMES[0])


def config_of_jobs_here() -> Path | None:
    path = state_folder() / _own_config(Path.cwd(), locate(Path.cwd()))
    return path if path.is_file() else None


def require_a_sandbox(config: Config) -> None:
    """With no config of the user's, Grok's own will do where Bifrost's is missing."""
    if not config.path.is_relative_to(state_folder()):
        require_sandbox(config)


def find(config_path: str | None, cwd: str | None) -> JobContext:
    """A broken config is an error, never a reason to do without its workspace bound."""
    try:
        config = load_config(config_path)
    except NoConfig:
        return unconfigured(cwd, state_folder())
    checked_in.refuse_unless_named(config_path, config.path)
    if any(name.startswith("GROK_") for name in config.variables):
        checked_in.refuse_unless_named(config_path, config.env_file)
    if cwd is None:
        cwd = os.getcwd() if Path.cwd().is_relative_to(config.workspace) else "."
    folder = checked_repo(config, cwd or ".")
    return JobContext(config, folder, locate(folder), configured=True)


def _existing(cwd: str) -> Path:
    with suppress(OSError, ValueError, RuntimeError):
        if (folder := real_path(os.path.expanduser(cwd))).is_dir():
            return folder
    raise BifrostError(f"cwd {clip(cwd, 300)!r} is not a folder.", "Give the project's full path.")


def unconfigured(cwd: str | None, state: Path) -> JobContext:
    folder = _existing(cwd or ".")
    repository = locate(folder)
    top, path = repository.top if repository else folder, state / _own_config(folder, repository)
    if SensitivePaths().rule_for(f"{top.name}/"):
        raise BifrostError(f"{top} may hold secrets.", "Give a project's folder as cwd.")
    if not path.is_file():
        try:
            for parent in reversed(path.parents[:3]):
                parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            settings = {"workspaceRoot": str(top), "spoolDir": "spool", "sandbox": "auto"}
            write_text(path, json.dumps(settings | {"agents": {}}, indent=2) + "\n")
        except OSError as error:
            raise UnwritableState(
                f"The state folder {state} cannot be written: {error.strerror}.",
                "Set GROK_BUILD_PLUGIN_DATA to a folder that can.",
            ) from None
    config = load_config(str(path))
    return JobContext(config, checked_repo(config, str(folder)), repository, configured=False)
