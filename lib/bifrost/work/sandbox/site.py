"""Where a task's programs run, for how long, and what they are given."""

import hashlib
import os
import secrets
import socket
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from bifrost.base.config import Agent, Config, RepoSettings
from bifrost.base.errors import Blocked
from bifrost.base.files import remove_tree
from bifrost.base.text import listed
from bifrost.process import bubblewrap, tree
from bifrost.process.bubblewrap import Mount
from bifrost.process.command import Command
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.common import Confinement
from bifrost.spool.records.run import Runtime
from bifrost.work.agents import registry
from bifrost.work.agents.nesting import TASK_VARIABLE
from bifrost.work.sandbox import blanking, environment, sealing
from bifrost.work.sandbox.dependencies import ledger, variables
from bifrost.work.sandbox.dependencies.layers import View
from bifrost.work.sandbox.dependencies.relocation import moved
from bifrost.work.sandbox.mounts import MountTable
from bifrost.work.sandbox.worktree import creation, imports
from bifrost.work.task.request import Request

BRIDGE_SECRETS = ("SAFE_BIFROST_OWNER_TOKEN", "CONTROL_PLANE_API_KEY", "OPENAI_ADMIN_KEY")
# Left by a git hook that started us, they would point the task's git at another repository.
_GIT_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def is_sandboxed(config: Config) -> bool:
    return config.sandbox != "off" and bubblewrap.obstacle() is None


def require_sandbox(config: Config) -> None:
    if config.sandbox == "required" and (obstacle := bubblewrap.obstacle()):
        raise Blocked(
            "sandbox_unavailable",
            f"The config requires the sandbox, but {obstacle}",
            f'Mend that, or set "sandbox": "auto" in {config.path.name} to run unconfined.',
        )


@dataclass(frozen=True)
class ScratchCopy:
    """A scratch copy that stands in for the task's folder."""

    path: Path
    # The folders that were not copied, and are read from the original.
    borrowed: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Site:
    config: Config
    task_id: str
    repo: Path
    # Where the work is done: the repo, or its place in a worktree.
    folder: Path
    scratch: Path
    confinement: Confinement
    run_id: str
    # In seconds, for all attempts together.
    time_limit: float
    warnings: list[str] = field(default_factory=list)
    # Whether the task has tests that its agent must not see, and where a person keeps them.
    keeps_secrets: bool = False
    held_back_folder: str | None = None

    copy: ScratchCopy | None = None
    # In the sandbox, nothing that runs here leaves a file behind, and no test has the network.
    sealed: bool = False

    @classmethod
    def plan(cls, config: Config, task: Task, request: Request) -> "Site":
        repo, isolated = request.repo, request.isolation == "worktree"
        return cls(
            config,
            task.id,
            repo,
            folder=creation.folder_for(config, task.id, repo) if isolated else repo,
            scratch=task.scratch,
            confinement="bubblewrap" if is_sandboxed(config) else "none",
            run_id=secrets.token_hex(16),
            time_limit=request.timeout_seconds,
            warnings=_warnings(config, repo),
        )._guarding(request)

    @classmethod
    def of(cls, config: Config, task: Task, request: Request) -> "Site":
        saved = task.load(stored.RUNTIME)
        facts = saved["confinement"], saved["run_id"], request.timeout_seconds
        site = cls(config, task.id, request.repo, Path(saved["folder"]), task.scratch, *facts)
        return site._guarding(request)

    def _guarding(self, request: Request) -> "Site":
        has_some = bool(request.held_back_tests or request.checker)
        return replace(self, keeps_secrets=has_some, held_back_folder=request.held_back_folder)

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
            "confinement": self.confinement,
            "run_id": self.run_id,
            "deadline": time.time() + self.time_limit,
            "host": socket.gethostname(),
            "runner_pid": os.getpid(),
            "warnings": self.warnings,
        }

    @property
    def settings(self) -> RepoSettings:
        return self.config.for_repo(self.repo)

    @property
    def sandboxed(self) -> bool:
        return self.confinement != "none"

    @property
    def isolated(self) -> bool:
        return self.folder != self.repo

    @property
    def top(self) -> Path:
        """The whole worktree, of which the task may have been given only one folder."""
        worktrees = self.config.spool_dir / "worktrees"
        if not self.isolated:
            return self.folder
        return worktrees.joinpath(*self.folder.relative_to(worktrees).parts[:2])

    @property
    def set_aside(self) -> Path:
        """Where a worktree's ignored files go before it is tested."""
        return self.top.with_name(f"{self.top.name}.ignored")

    @property
    def users_top(self) -> Path:
        """The user's folder of which `top` is a checkout."""
        return (self.repo, *self.repo.parents)[len(self.folder.relative_to(self.top).parts)]

    @property
    def files(self) -> Path:
        """Where the folder's files really lie."""
        return self.copy.path if self.copy else self.folder

    @property
    def cwd(self) -> Path:
        """The folder that a program thinks it is in. The sandbox shows a copy in its place."""
        return self.folder if self.sandboxed else self.files

    @property
    def view(self) -> View:
        name = hashlib.sha256(os.fsencode(self.files)).hexdigest()[:12]
        return View(
            self.folder,
            self.top,
            self.files,
            seen=self.cwd,
            sandboxed=self.sandboxed,
            is_the_users=self.files == self.repo,
            own=ledger.store_in(self.scratch) / f"view-{name}",
        )

    @property
    def dependency_folders(self) -> list[Path]:
        """Those inside the checkout, as its programs name them. They are not source."""
        known = ledger.load(self.scratch)
        return [place for place in known.places if place.is_relative_to(self.top)] if known else []

    @property
    def inbox(self) -> Path:
        """What Bifrost gives the task's programs to read."""
        return self.scratch / "inbox"

    def environment(self, agent: Agent | None = None) -> dict[str, str]:
        withheld = {*BRIDGE_SECRETS, *_GIT_PLACES, self.config.owner_token_variable}
        env = {name: value for name, value in os.environ.items() if name not in withheld}
        if self.sandboxed:
            wanted = registry.variables_of(self.config, agent) if agent else ()
            env = environment.allowed(env, (*wanted, *self.settings.sandbox_env))
        if self.sandboxed or self.isolated:
            env = variables.for_checkout(env, self.scratch, self.users_top, self.top)
        if agent:
            env |= registry.given_to(self.config, agent)
        if self.isolated:
            env |= imports.redirect(env, self.inbox, self.repo, self.folder)
        if self.copy:
            env["PYTHONDONTWRITEBYTECODE"] = "1"
            if any(name.parent.name != ".git" for name in self.copy.borrowed):
                env["UV_NO_SYNC"] = "1"  # Or `uv run` would install the copy in that environment.
        if self.cwd != self.folder:
            env |= imports.redirect(env, self.inbox, self.folder, self.cwd)
            env = variables.for_copy(env, self.scratch, self.folder, self.cwd)
        return env | {tree.MARKER: self.run_id, TASK_VARIABLE: self.task_id}

    def command(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        logs: tuple[Path, Path],
        *,
        stdin: Path | None = None,
        mounts: Mapping[Path, Mount] | None = None,
        network: bool = True,
        read_only: bool = False,
    ) -> Command:
        if self.sandboxed:
            table = self._mounts(env, mounts or {})
            if read_only:
                # But for LFS's private store, without which `git status` fails.
                inside = [
                    path
                    for path in table
                    if path.is_relative_to(self.top) and path.parts[-2:] != (".git", "lfs")
                ]
                table |= {path: Mount(table[path].source) for path in inside}
            argv = bubblewrap.command_line(argv, self.folder, table, network=network)
        return Command(argv, self.cwd, env, *logs, stdin)

    def _mounts(self, env: Mapping[str, str], extra: Mapping[Path, Mount]) -> dict[Path, Mount]:
        self.inbox.mkdir(exist_ok=True)
        given = [mount.source for mount in extra.values() if mount.source]
        table, extra = self._mount_table, {self.inbox: Mount(self.inbox), **extra}
        if self.copy:
            extra |= table.with_copy(self.copy.path, self.copy.borrowed)
        view = self.view
        mounts = view.over(table.mounts(env, extra))
        if self.held_back_folder:
            mounts = sealing.hiding(mounts, Path(self.held_back_folder))
        if self.sealed:
            mounts = sealing.sealed(mounts, [self.files, view.own, *given], view.own / "sealed")
        return blanking.merged(mounts, table.blank, self.config.workspace)

    def setup_command(self, argv: Sequence[str], cwd: Path, logs: tuple[Path, Path]) -> Command:
        return self._in_the_project(Command(argv, cwd, self.environment(), *logs), {}, True)

    def test_command(
        self, argv: Sequence[str], env: Mapping[str, str], logs: tuple[Path, Path], reports: Path
    ) -> Command:
        if self.isolated:
            argv = _retargeted(argv, self.repo, self.folder)
        network = not self.sandboxed or (self.config.verify_network and not self.sealed)
        if not network:
            env = {**env, **variables.offline(self.scratch)}
        command = Command(argv, self.folder, env, *logs)
        return self._in_the_project(command, {reports: Mount(reports, writable=True)}, network)

    def _in_the_project(
        self, plain: Command, mounts: Mapping[Path, Mount], network: bool
    ) -> Command:
        if self.sandboxed:
            table = self._mounts(plain.env, mounts)
            argv = bubblewrap.command_line(plain.argv, plain.cwd, table, network=network)
            return replace(plain, argv=argv)
        if self.copy is None:
            return plain
        argv = _retargeted(plain.argv, self.folder, self.cwd)
        return replace(plain, argv=argv, cwd=moved(plain.cwd, [(self.folder, self.cwd)]))

    def what_is_hidden(self) -> str:
        """A sentence for a task that failed, since a hidden file may be the cause."""
        if not self.sandboxed or not (names := self._mount_table.hidden_in_the_folder):
            return ""
        return f" The sandbox hides {listed(names)}; sandboxAllow.read lets a file through."

    @property
    def _mount_table(self) -> MountTable:
        # Made afresh, since a file to hide may have gone since the last program ran.
        return MountTable(self.config, self.repo, self.folder, self.top, self.scratch)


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
    found = []
    if config.sandbox != "off":
        found.append(f"The task ran without the sandbox: {bubblewrap.obstacle()}")
    if not config.verify_network:
        found.append("verifyNetwork is false, but only the sandbox can cut the tests' network.")
    return found
