"""A worktree's files from a commit, as `git checkout` gives them. No filter is run here."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.evidence import git_settings, repository
from bifrost.evidence.git import Git
from bifrost.evidence.repository import Repository
from bifrost.evidence.store import SUBMODULE, Store
from bifrost.work.sandbox.worktree import history


def withhold_filtered(top: Path, files: Collection[str]) -> list[str]:
    """Remove those that a filter is yet to make, and return them."""
    filtered = sorted(git_settings.as_user(top).filtered(files))
    for path in filtered:
        (top / path).unlink(missing_ok=True)
    return filtered


@dataclass
class AtCommit:
    commit: str
    branch: str | None
    # By repository in the worktree: the files that are missing until a filter has made them.
    unfiltered: dict[Path, list[str]] = field(default_factory=dict)

    def check_out(self, config: Config, store: Store, found: Repository, top: Path) -> None:
        """`top` has the history of `found`."""
        self._check_out(config, store, found, top, self.commit)
        for path in (path for path in config.own_files if path.is_relative_to(found.top)):
            copy = top / path.relative_to(found.top)
            if copy.parent.resolve() == copy.parent:
                copy.unlink(missing_ok=True)

    def _check_out(
        self, config: Config, store: Store, found: Repository, top: Path, commit: str
    ) -> None:
        if found.git.commit_named(commit) is None:
            raise BifrostError(
                f"{found.top} does not have the commit {commit}.", "Fetch it, and retry the task."
            )
        branch = self.branch if commit == self.commit else None  # A submodule has none.
        git = Git(top)
        if branch and found.git.commit_named(ref := f"refs/heads/{branch}"):
            git.run("symbolic-ref", "HEAD", ref)
            git.run("update-ref", "HEAD", commit)
        else:
            git.run("update-ref", "--no-deref", "HEAD", commit)
        reading = ("read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD")
        git_settings.without_filters(top).run("-c", "core.splitIndex=false", *reading)
        # H marks what a sparse checkout holds.
        lines = (line for line in git.fields("ls-files", "-zts") if line[0] == "H")
        entries = {line.partition("\t")[2]: line.split()[1:3] for line in lines}
        files = [path for path, (mode, _) in entries.items() if mode.startswith("100")]
        if filtered := withhold_filtered(top, files):
            self.unfiltered[top] = filtered
        for path, (mode, pinned) in entries.items():
            if mode == SUBMODULE and (inner := _checked_out(config, found.top / path)):
                history.share(inner, top / path, store)
                self._check_out(config, store, inner, top / path, pinned)


def _checked_out(config: Config, folder: Path) -> Repository | None:
    """A submodule that the user has not checked out stays an empty folder, as it is for them."""
    inner = repository.locate(folder) if os.path.lexists(folder / ".git") else None
    is_theirs = inner and inner.top == folder and history.may_share(inner, config)
    return inner if is_theirs else None
