"""The config file: where it is found, and what it means."""

import os
import re
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import platformdirs.unix

from bifrost.base import documents, env_file, repo_settings
from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError, InvalidFile
from bifrost.base.files import name_for
from bifrost.base.repo_settings import RepoSettings
from bifrost.base.spelling import real_path

T = TypeVar("T")
FILE_NAMES = ("bifrost.config.json", "safe-bifrost.config.json", ".safe-bifrost.json")
VARIABLES = ("BIFROST_CONFIG", "SAFE_BIFROST_CONFIG")
MAX_CONFIG_BYTES = 1_000_000
MIN_REPLY_BYTES = 2_000
DEFAULT_HTTP_PORT = 7331
TOKEN_VARIABLE = "SAFE_BIFROST_OWNER_TOKEN"
_OUR_SECRETS = (TOKEN_VARIABLE, "CONTROL_PLANE_API_KEY", "OPENAI_ADMIN_KEY")

DEFAULT_AGENTS = {
    "codex": {"command": "codex", "args": ["exec", "--cd", "{repo}", "{prompt}"]},
    "opencode": {"command": "opencode", "args": ["run", "{prompt}"]},
}
_SCRIPTS = ("test", "lint", "format:check", "build", "dist", "doctor")
DEFAULT_TEST_COMMANDS = (
    *(f"{tool} test" for tool in ("npm", "pnpm")),
    *(f"{tool} run {script}" for tool in ("npm", "pnpm") for script in _SCRIPTS),
    "pytest",
    "cargo test",
)


class NoConfig(BifrostError):
    """No config was named, and none lies in the usual places."""


def _key(name: str, default: T) -> T:
    """A field that takes the value of one key as it stands."""
    return field(default_factory=partial(copy, default), metadata={"key": name})


def _given(kind: type["Agent | Config"], settings: Json) -> Json:
    """The values that the settings give to those fields."""
    keys = {each.name: each.metadata["key"] for each in fields(kind) if each.metadata}
    given = {name: settings[key] for name, key in keys.items() if key in settings}
    return {name: tuple(v) if isinstance(v, list) else v for name, v in given.items()}


@dataclass(frozen=True)
class Agent:
    name: str
    profile: str | None = _key("profile", None)
    command: str | None = _key("command", None)
    args: tuple[str, ...] = _key("args", ())
    model: str | None = _key("model", None)
    env: Mapping[str, str] = _key("env", {})
    pass_env: tuple[str, ...] = _key("passEnv", ())
    state_paths: tuple[str, ...] = _key("statePaths", ())
    max_parallel: int | None = _key("maxParallelTasks", None)

    def option_values(self, *flags: str) -> list[str]:
        """What its arguments give to an option, as `--flag value` or `--flag=value`."""
        joined = (word.partition("=")[::2] for word in self.args if "=" in word)
        return [value for flag, value in (*pairwise(self.args), *joined) if flag in flags]


@dataclass(frozen=True, kw_only=True)
class Config:
    path: Path
    workspace: Path
    spool_dir: Path
    old_plans_dir: Path
    agents: Mapping[str, Agent]
    test_commands: tuple[str, ...]
    max_reply_bytes: int
    default_timeout: int
    max_timeout: int
    run_task_tool: bool = _key("enableRunTaskTool", False)
    decision_tools: bool = _key("enableDecisionTools", False)
    ignore_paths: tuple[str, ...] = _key("ignorePaths", ())
    sensitive_paths: tuple[str, ...] = _key("sensitivePaths", ())
    http_port: int = _key("httpPort", DEFAULT_HTTP_PORT)
    owner_token_variable: str
    max_parallel: int = _key("maxParallelTasks", 4)
    launcher: tuple[str, ...] = _key("launcher", ())
    start_watcher: bool = _key("startWatcher", False)
    notify_command: tuple[str, ...]
    sandbox: str = _key("sandbox", "auto")
    sandbox_backend: str = _key("sandboxBackend", "auto")
    verify_network: bool = _key("verifyNetwork", True)
    default_isolation: str = _key("defaultIsolation", "none")
    test_selection: bool = _key("allowTestSelection", False)
    pause_on_limits: bool = _key("pauseOnLimits", True)
    daily_budget: Mapping[str, float] = _key("dailyBudget", {})
    keep_awake: bool = _key("keepAwake", True)
    find_proof: bool = _key("findProof", True)
    held_back_tests: bool = _key("heldBackTests", False)
    # Agents, by name. A checker of True is each task's own agent.
    checker: str | bool | None = _key("checker", None)
    reviewer: str | None = _key("reviewer", None)
    default_agent: str | None = _key("defaultAgent", None)
    repair_rounds: int = _key("repairRounds", 1)
    any_repo: RepoSettings
    repos: Mapping[Path, RepoSettings]
    # What the file said, and for a running task, what the .env said when it began.
    settings: Json = field(repr=False)
    env_content: bytes | None = field(default=None, repr=False)

    def for_repo(self, repo: Path) -> RepoSettings:
        return self.repos.get(repo, self.any_repo)

    def allowed_commands(self, repo: Path) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.for_repo(repo).verify, *self.test_commands)))

    @property
    def all_commands(self) -> tuple[str, ...]:
        """Every test and set-up command that some task may run."""
        repos = (self.any_repo, *self.repos.values())
        own = (command for repo in repos for command in repo.commands)
        return tuple(dict.fromkeys((*self.test_commands, *own)))

    @property
    def env_file(self) -> Path:
        return self.path.with_name(".env")

    @property
    def own_files(self) -> tuple[Path, ...]:
        """What no tool may read and no task may change."""
        return (real_path(self.path), real_path(self.env_file), self.spool_dir)

    def read_env_file(self) -> bytes:
        return env_file.content_of(self.env_file) if self.env_content is None else self.env_content

    @cached_property
    def variables(self) -> dict[str, str]:
        """The .env beside the config. It never enters os.environ, so no child inherits it."""
        return env_file.variables_in(self.read_env_file(), self.env_file)

    @cached_property
    def readable_variables(self) -> dict[str, str]:
        """Those that can be read, even if a slip on another line spoils the file."""
        try:
            return self.variables
        except InvalidFile:
            return env_file.variables_in(self.read_env_file(), self.env_file, strict=False)

    def variable(self, name: str) -> str | None:
        return os.environ.get(name, self.variables.get(name))


def inherited(config: Config | None) -> dict[str, str]:
    """Our environment, for a program that we start: without Bifrost's own tokens."""
    withheld = (*_OUR_SECRETS, config and config.owner_token_variable)
    return {name: value for name, value in os.environ.items() if name not in withheld}


def user_config_path() -> Path:
    return platformdirs.user_config_path("bifrost", appauthor=False) / FILE_NAMES[0]


def find_config(given: str | None = None) -> Path:
    named = [("--config", given), *((name, os.environ.get(name)) for name in VARIABLES)]
    for source, value in named:
        if value:
            path = Path(os.path.abspath(os.path.expanduser(value)))
            if not path.is_file():
                raise BifrostError(
                    f"{source} names the config {path}, and there is no such file.",
                    "Correct the path, or write a config with `bifrost init FOLDER`.",
                )
            return path
    for path in (*map(Path, FILE_NAMES), user_config_path()):
        if path.is_file():
            return path.absolute()
    raise NoConfig(
        f"No config was found in the current folder or at {user_config_path()}.",
        "Write one with `bifrost init FOLDER`, or name yours with --config or BIFROST_CONFIG.",
    )


def load_config(given: str | None = None) -> Config:
    path = find_config(given)
    try:
        document = documents.parse(path, MAX_CONFIG_BYTES)
    except OSError as error:
        raise InvalidFile(
            f"The config {path} cannot be read: {error.strerror}.", "Check its permissions."
        ) from None
    _refuse_misspellings(document, documents.schema("config"), path)
    config = interpret(documents.check(document, "config", path), path)
    env_file.require_small(config.env_file)  # Or its secrets could not be hidden.
    if not config.workspace.is_dir():
        raise InvalidFile(
            f"workspaceRoot in the config {path} is {config.workspace}, which is not a folder.",
            "Create it or correct the path; a relative one counts from the config file.",
        )
    return config


def _refuse_misspellings(value: Any, schema: Any, path: Path, place: str = "") -> None:
    if not isinstance(value, dict) or not isinstance(schema, dict):
        return
    known = schema.get("properties", {})
    if slip := documents.misspelling(value, known):
        raise InvalidFile(f"In the config {path}{place and f', under {place}'}: {slip}")
    for key, child in value.items():
        child_schema = known.get(key, schema.get("additionalProperties"))
        _refuse_misspellings(child, child_schema, path, f"{place}.{key}".lstrip("."))


def interpret(settings: Json, path: Path) -> Config:
    workspace = _place(path.parent, settings.get("workspaceRoot", "."))
    spool_dir = _place(path.parent, settings.get("spoolDir") or default_spool(workspace))
    if workspace.is_relative_to(spool_dir):
        raise InvalidFile(
            f"spoolDir in the config {path} holds the workspace.", "Give it a folder of its own."
        )
    max_timeout = settings.get("maxTaskTimeoutSeconds", 3600)
    default_timeout: Any = settings.get("defaultTaskTimeoutSeconds", min(900, max_timeout))
    if default_timeout > max_timeout:
        raise InvalidFile(
            f"defaultTaskTimeoutSeconds in the config {path} is over maxTaskTimeoutSeconds.",
            f"Lower it to {max_timeout}, or raise the maximum.",
        )
    reply_bytes: Any = settings.get("maxReplyBytes", settings.get("maxReadFileBytes", 200_000))
    agents = settings.get("agents", DEFAULT_AGENTS)
    for role in ("checker", "reviewer", "defaultAgent"):
        if settings.get(role) and settings[role] not in (True, *agents):
            raise InvalidFile(
                f"{role} in the config {path} is {settings[role]!r}, which is not in agents.",
                f"Name one of {list(agents)}, or take {role} out.",
            )
    commands = settings.get("allowedTestCommands", DEFAULT_TEST_COMMANDS)
    worktree = settings.get("worktree", {})
    shared = {key: worktree[key] for key in ("copyPaths", "setupCommands") if key in worktree}
    shared["sandboxAllow"] = settings.get("sandboxAllow", {})
    any_repo = repo_settings.read(shared, RepoSettings(), "worktree", path)
    return Config(
        path=path,
        workspace=workspace,
        spool_dir=spool_dir,
        old_plans_dir=_place(workspace, settings.get("plansDir", ".safe-bifrost/plans")),
        agents={name: Agent(name, **_given(Agent, entry)) for name, entry in agents.items()},
        test_commands=repo_settings.commands_in(commands, "allowedTestCommands", path),
        max_reply_bytes=max(reply_bytes, MIN_REPLY_BYTES),
        default_timeout=default_timeout,
        max_timeout=max_timeout,
        owner_token_variable=settings.get("http", {}).get("ownerTokenEnv", TOKEN_VARIABLE),
        notify_command=repo_settings.argv_in(
            settings.get("notifyCommand", ()), "notifyCommand", path
        ),
        any_repo=any_repo,
        repos=_repos(settings.get("repos", {}), any_repo, workspace, path),
        settings=settings,
        **_given(Config, settings),
    )


def _repos(
    entries: Json, any_repo: RepoSettings, workspace: Path, path: Path
) -> dict[Path, RepoSettings]:
    names: dict[Path, str] = {}
    for name in entries:
        repo = _place(workspace, name.strip())
        if not repo.is_relative_to(workspace):
            raise InvalidFile(
                f"repos in the config {path} names {name!r}, which is outside the workspace.",
                f"Give its path from {workspace}.",
            )
        if names.setdefault(repo, name) != name:
            raise InvalidFile(
                f"repos in the config {path} names one folder as {names[repo]!r} and {name!r}.",
                "Make one entry of the two.",
            )
    return {
        repo: repo_settings.read(entries[name], any_repo, f"repos.{name}", path)
        for repo, name in names.items()
    }


def _place(base: Path, given: str | Path) -> Path:
    return real_path(base / os.path.expanduser(given))


def default_spool(workspace: Path) -> Path:
    label = re.sub(r"[^\w-]", "_", workspace.name)[:40]
    digest = name_for(workspace)[:10]
    # Not in macOS's Application Support: the space would break many builds in a worktree.
    folders = platformdirs.PlatformDirs if os.name == "nt" else platformdirs.unix.Unix
    return folders("bifrost", appauthor=False).user_state_path / f"{label}-{digest}"
