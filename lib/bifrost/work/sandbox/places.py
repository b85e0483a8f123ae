"""Where a task's files lie, and where its programs see them."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.files import moved, name_for
from bifrost.base.repo_settings import RepoSettings
from bifrost.process import sandbox
from bifrost.spool.records.common import Confinement
from bifrost.work.sandbox import home, ledger
from bifrost.work.sandbox.ledger import Ledger
from bifrost.work.sandbox.machine import Machine


@dataclass(frozen=True)
class ScratchCopy:
    """A scratch copy that stands in for the task's folder."""

    path: Path
    # The folders that were not copied, and are read from the original.
    borrowed: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Places:
    config: Config
    task_id: str
    repo: Path
    # Where the work is done: the repo, or its place in a worktree.
    folder: Path
    scratch: Path
    confinement: Confinement
    copy: ScratchCopy | None = field(default=None, kw_only=True)

    @property
    def settings(self) -> RepoSettings:
        return self.config.for_repo(self.repo)

    @property
    def sandboxed(self) -> bool:
        return self.confinement != "none"

    @property
    def mounts(self) -> bool:
        """Whether its sandbox can show a folder at another path, and has a loopback of its own."""
        return self.sandboxed and sandbox.backend(self.confinement).MOUNTS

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
    def seen_top(self) -> Path:
        """Where its programs find `top`. A mount shows a worktree at the repo's own path."""
        theirs = self.users_top
        can = self.mounts and theirs not in (*self.config.spool_dir.parents, *home.too_wide())
        return theirs if can else self.top

    @property
    def cwd(self) -> Path:
        """The folder that a program thinks it is in. A mount shows a copy in its place."""
        return moved(self.folder, [(self.top, self.seen_top)]) if self.mounts else self.files

    @cached_property
    def machine(self) -> Machine:
        return Machine.of(self.config, self.repo, self.scratch)

    @property
    def layered(self) -> Path:
        """What the programs of this folder, or of this copy, write over their layers."""
        return ledger.store_in(self.scratch) / f"view-{name_for(self.files)}"

    @property
    def ledger(self) -> Ledger:
        return ledger.load(self.scratch)

    @property
    def dependency_folders(self) -> list[Path]:
        """Those inside the checkout, as its programs name them. They are not source."""
        return [place for place in self.ledger.places if place.is_relative_to(self.top)]

    @property
    def services_data(self) -> Path:
        """Without the sandbox, whose /tmp holds it. Remove it to give the next run fresh ones."""
        return self.layered.with_suffix(".services")

    @property
    def inbox(self) -> Path:
        """What Bifrost gives the task's programs to read."""
        return self.scratch / "inbox"
