"""Where a task's programs run, for how long, and what they are given."""

import os
import secrets
import socket
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from bifrost.base.config import Agent, Config, inherited
from bifrost.base.errors import Blocked
from bifrost.base.files import moved, remove_tree
from bifrost.base.text import listed
from bifrost.process import sandbox, tree
from bifrost.process.command import Command
from bifrost.process.sandbox import policy
from bifrost.process.sandbox.policy import Network, Policy, Rule, Rules
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.common import Confinement
from bifrost.spool.records.run import Runtime
from bifrost.work.agents import registry
from bifrost.work.agents.nesting import TASK_VARIABLE
from bifrost.work.sandbox import (
    environment,
    git_access,
    machine,
    network,
    own_path,
    sealing,
    services,
    trust,
)
from bifrost.work.sandbox.access import Access
from bifrost.work.sandbox.dependencies import layers, variables
from bifrost.work.sandbox.places import Places
from bifrost.work.sandbox.worktree import creation, imports
from bifrost.work.task.request import Request

# Left by a git hook that started us, they would point the task's git at another repository.
_GIT_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def is_sandboxed(config: Config) -> bool:
    return config.sandbox != "off" and trust.obstacle(config) is None


def require_sandbox(config: Config) -> None:
    if config.sandbox != "off" and (obstacle := trust.obstacle(config)):
        raise Blocked(
            "sandbox_unavailable",
            f"Nothing runs without the sandbox, and {obstacle}",
            f'Or set "sandbox": "off" in {config.path}, to give agents and tests all your rights.',
        )


def require_sandbox_for(config: Config, request: Request) -> None:
    if request.untrusted and not is_sandboxed(config):
        cause = trust.obstacle(config) or 'the config says "sandbox": "off".'
        message = f"An issue is a stranger's text, so its task needs the sandbox, and {cause}"
        raise Blocked("sandbox_unavailable", message, "Turn it on, or write the plan yourself.")


@dataclass(frozen=True)
class Site(Places):
    # In seconds, for all attempts together.
    time_limit: float
    run_id: str = field(default_factory=lambda: secrets.token_hex(16))
    warnings: list[str] = field(default_factory=list)
    # Whether the task has tests that its agent must not see, and where a person keeps them.
    keeps_secrets: bool = False
    held_back_folder: str | None = None
    # The planner wrote those, perhaps in a conversation of the agent's own program.
    has_held_back_tests: bool = False
    # In the sandbox, nothing that runs here leaves a file behind, and no test reaches a host.
    sealed: bool = False
    # A set-up of the user's own commit. It reaches any public host, and sees no other repo.
    is_open: bool = False
    # Its plan is a stranger's, so it too sees no other repo.
    untrusted: bool = False

    @classmethod
    def in_place(cls, config: Config, name: str, repo: Path, scratch: Path, limit: float) -> "Site":
        confinement: Confinement = trust.backend(config).NAME if is_sandboxed(config) else "none"
        return cls(config, name, repo, repo, scratch, confinement, limit)

    @classmethod
    def plan(cls, config: Config, task: Task, request: Request) -> "Site":
        repo, isolated = request.repo, request.isolation == "worktree"
        site = cls.in_place(config, task.id, repo, task.scratch, request.timeout_seconds)
        folder = creation.folder_for(config, task.id, repo) if isolated else repo
        return replace(site, folder=folder, warnings=_warnings(config, repo)).guarding(request)

    @classmethod
    def of(cls, config: Config, task: Task, request: Request) -> "Site":
        saved = task.load(stored.RUNTIME)
        facts = saved["confinement"], request.timeout_seconds, saved["run_id"]
        site = cls(config, task.id, request.repo, Path(saved["folder"]), task.scratch, *facts)
        return site.guarding(request)

    def guarding(self, request: Request) -> "Site":
        require_sandbox_for(self.config, request)
        return replace(
            self,
            keeps_secrets=bool(request.held_back_tests or request.checker),
            held_back_folder=request.held_back_folder,
            has_held_back_tests=bool(request.held_back_tests),
            untrusted=request.untrusted,
        )

    @contextmanager
    def with_new_scratch(self) -> Iterator["Site"]:
        """For work after the task has ended."""
        scratch = self.config.spool_dir / "tmp" / f"again-{secrets.token_hex(8)}"
        scratch.mkdir(mode=0o700)
        try:
            yield replace(self, scratch=scratch)
        finally:
            remove_tree(scratch)

    def as_record(self) -> Runtime:
        return {
            "folder": str(self.folder),
            "seen_as": str(self.cwd),
            "confinement": self.confinement,
            "run_id": self.run_id,
            "deadline": time.time() + self.time_limit,
            "host": socket.gethostname(),
            "runner_pid": os.getpid(),
            "warnings": self.warnings,
        }

    def environment(self, agent: Agent | None = None) -> dict[str, str]:
        env = {k: v for k, v in inherited(self.config).items() if k not in _GIT_PLACES}
        if self.sandboxed:
            wanted = registry.variables_of(self.config, agent) if agent else ()
            env = environment.allowed(
                env, (*wanted, *self.settings.sandbox_env), bool(self.settings.services)
            )
            env |= {} if self.mounts else machine.installations()
        if self.sandboxed or self.isolated:
            env = variables.for_checkout(env, self)
        env |= environment.of_the_recipe(self.settings.env, env, self.cwd)
        if agent:
            env |= registry.given_to(self.config, agent)
        if self.seen_top != self.users_top:
            env |= imports.redirect(env, self.inbox, self.repo, self.folder)
        if self.copy:
            env["PYTHONDONTWRITEBYTECODE"] = "1"
            if any(name.parent.name != ".git" for name in self.copy.borrowed):
                env["UV_NO_SYNC"] = "1"  # Or `uv run` would install the copy in that environment.
        if self.copy and not self.mounts:
            env |= imports.redirect(env, self.inbox, self.folder, self.cwd)
            env = variables.for_copy(env, self)
        return env | {tree.MARKER: self.run_id, TASK_VARIABLE: self.task_id}

    def network(self, env: Mapping[str, str], more: Iterable[str] = (), proxy: str = "") -> Network:
        """The project's registries, what the owner named, and `more`."""
        mine, settings = self.machine, self.settings
        hosts = [*self.ledger.registries, *mine.registries, *settings.sandbox_hosts]
        hosts += [*more, *["*"] * self.is_open]
        return network.of(hosts, settings.sandbox_ports, env, proxy or mine.proxy)

    def command(
        self,
        plain: Command,
        rules: Rules | None = None,
        shown: Rules | None = None,
        *,
        read_only: bool = False,
        served: bool = False,
    ) -> Command:
        """In the sandbox, if there is one. `rules` go over the site's, and `shown` under them.

        If `served`, the recipe's services run beside it.
        """
        served = served and bool(self.settings.services)
        if not self.sandboxed:
            argv = self._served(plain.argv, self.services_data) if served else plain.argv
            return replace(plain, argv=argv, network=None)
        table = dict(self.rules(rules or {}))
        for path, rule in sorted((shown or {}).items()):
            # Nothing that is hidden comes into sight, and nothing that is writable is frozen.
            is_needed = policy.exists(path, table) != bool(rule.source or rule.link)
            table |= {path: rule} if is_needed and path not in table else {}
        for path, rule in table.items() if read_only else ():
            # But for LFS's private store, without which `git status` fails.
            is_the_checkouts = path.is_relative_to(self.seen_top) or path.is_relative_to(self.files)
            if is_the_checkouts and path.parts[-2:] != (".git", "lfs"):
                table[path] = replace(rule, writable=False)
        whole = Policy(table, self.cwd, self.scratch / "sandbox", plain.network, not served)
        data, env = machine.TMP / ".services", network.variables(plain.env, plain.network)
        if not self.mounts:
            (data,) = policy.origins(data, table)
            env |= git_access.lfs_variables(table, whole.scratch)
        argv = self._served(plain.argv, data) if served else plain.argv
        cwd = moved(plain.cwd, [(self.folder, self.cwd), (self.top, self.seen_top)])
        argv, given = sandbox.backend(self.confinement).confined(argv, cwd, env, whole)
        return replace(plain, argv=argv, cwd=self.folder, env=given)

    def _served(self, argv: Sequence[str], data: Path) -> list[str]:
        return services.around(argv, self.settings.services, data, self)

    def rules(self, extra: Rules) -> Rules:
        self.inbox.mkdir(exist_ok=True)
        given = [rule.source for rule in extra.values() if rule.source]
        access = self.look_around()
        rules: Rules = {**access.rules, self.inbox: Rule(self.inbox), **extra}
        if self.copy:
            showing = access.with_copy if self.mounts else access.beside_copy
            rules = {**rules, **showing(self.copy.path, self.copy.borrowed), **extra}
        elif self.isolated and not self.mounts:
            above = (p for p in self.dependency_folders if not p.is_relative_to(self.folder))
            rules = {**rules, **{path: Rule(path, writable=True) for path in above}}
        rules = self.machine.with_settings(layers.over(self, rules))
        if self.held_back_folder:
            rules = sealing.hiding(rules, Path(self.held_back_folder))
        if self.sealed:
            desk = self.layered / "sealed" if self.mounts else None
            rules = sealing.sealed(rules, [self.files, self.layered, *given], desk)
        if self.seen_top != self.top:
            rules = own_path.shown(rules, self.top, self.seen_top, access.scratch)
        return rules

    def setup_command(
        self, argv: Sequence[str], cwd: Path, logs: tuple[Path, Path], *, served: bool = False
    ) -> Command:
        env = self.environment()
        reach = self.network(env) if self.sandboxed else None
        return self._in_the_project(Command(argv, cwd, env, *logs, network=reach), {}, served)

    def test_command(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        logs: tuple[Path, Path],
        reports: Path,
        inside: str = ".",
    ) -> Command:
        if self.seen_top != self.users_top:
            argv = _retargeted(argv, self.repo, self.folder)
        reach = self.network(env) if self.sandboxed and self.config.verify_network else None
        if reach and self.sealed:
            ports = self.settings.sandbox_ports
            reach = Network(None, ports) if ports else None
        if self.sandboxed and (reach is None or self.sealed):
            env = {**env, **self.ledger.offline}
        command = Command(argv, self.folder / inside, env, *logs, network=reach)
        return self._in_the_project(command, {reports: Rule(reports, writable=True)}, True)

    def _in_the_project(self, plain: Command, rules: Rules, served: bool) -> Command:
        if self.copy and not self.mounts:
            argv = _retargeted(plain.argv, self.folder, self.cwd)
            plain = replace(plain, argv=argv, cwd=moved(plain.cwd, [(self.folder, self.cwd)]))
        return self.command(plain, rules, served=served)

    def what_is_hidden(self) -> str:
        """A sentence for a task that failed, since a hidden file may be the cause."""
        if not self.sandboxed or not (names := self.look_around().hidden_in_the_folder):
            return ""
        return f" The sandbox hides {listed(names)}; sandboxAllow.read lets a file through."

    def look_around(self) -> Access:
        """The first look fixes what is hidden. Each later one sees if any of that has gone."""
        return Access(self, alone=self.is_open or self.untrusted)


def _retargeted(argv: Sequence[str], old: Path, new: Path) -> list[str]:
    """Arguments that name places in `old` by their full path, made to name them in `new`."""

    def retargeted(word: str) -> str:
        if not Path(word).is_relative_to(old):
            return word
        there = new / Path(word).relative_to(old)
        return str(there) if os.path.lexists(there) else word

    return [retargeted(word) for word in argv]


def _warnings(config: Config, repo: Path) -> list[str]:
    if is_sandboxed(config):
        linked = "The repo's .git is a link, which the sandbox cannot keep from being replaced."
        return [linked] if (repo / ".git").is_symlink() else []
    found = [unconfined(trust.obstacle(config) if config.sandbox != "off" else None)]
    if not config.verify_network:
        found.append("verifyNetwork is false, but only the sandbox can cut the tests' network.")
    return found


def unconfined(obstacle: str | None) -> str:
    cause = obstacle or 'the config says "sandbox": "off".'
    return f"It ran without the sandbox, with all your rights: {cause}"
