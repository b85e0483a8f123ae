"""Taking a worktree from one commit to another. Only the files that differ are written."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from bifrost.evidence import git_settings, laying
from bifrost.evidence.git import Git
from bifrost.evidence.store import SUBMODULE, Delta, deltas
from bifrost.work.sandbox.worktree.commits import withhold_filtered


@dataclass(frozen=True)
class Advance:
    top: Path
    head: str
    deltas: list[Delta]

    @classmethod
    def plan(cls, top: Path, head: str) -> "Advance":
        options = ("--no-renames", "--ignore-submodules=none")
        return cls(top, head, deltas(Git(top), "HEAD", head, *options))

    @property
    def paths(self) -> list[str]:
        return [delta.path for delta in self.deltas]

    def announce(self) -> None:
        """Before the first snapshot, so that git moves in no task's name.

        The index then has the files of both commits, and no ignore rule hides one of them.
        """
        Git(self.top).run("update-ref", "--no-deref", "HEAD", self.head)
        self._index(f"{d.after.mode} {d.after.id}\t{d.path}" for d in self.deltas if d.after)

    def write(self, paths: Collection[str]) -> list[str]:
        """Returns those that stay missing until a filter has made them. None is run here."""
        chosen = [delta for delta in self.deltas if delta.path in paths]
        files = [d.path for d in chosen if d.after and d.after.mode != SUBMODULE]
        for delta in chosen:
            if delta.before and delta.before.mode != SUBMODULE:
                laying.remove(self.top, delta.path)
        self._index(f"0 {'0' * len(self.head)}\t{d.path}" for d in chosen if not d.after)
        self._feed(files, "checkout-index", "-fuz", "--stdin")
        return withhold_filtered(self.top, [p for p in files if not (self.top / p).is_symlink()])

    def _index(self, entries: Iterable[str]) -> None:
        self._feed(entries, "update-index", "-z", "--index-info")

    def _feed(self, lines: Iterable[str], *args: str) -> None:
        if lines := list(lines):
            git = git_settings.without_filters(self.top)
            git.fields("-c", "core.splitIndex=false", *args, paths=lines)
