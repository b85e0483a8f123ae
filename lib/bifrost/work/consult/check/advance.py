"""Taking a worktree from one commit to another. Only the files that differ are written."""

from collections.abc import Sequence
from pathlib import Path

from bifrost.evidence import git_settings, laying
from bifrost.evidence.git import Git
from bifrost.evidence.store import SUBMODULE, Delta, deltas
from bifrost.work.sandbox.worktree.commits import withhold_filtered

_INDEX = ("update-index", "-z", "--index-info")


def announce(top: Path, head: str) -> list[Delta]:
    """Move HEAD, and return the files to write. The first snapshot must come after this.

    The index then has the files of both commits, so that no ignore rule hides one of them.
    """
    found = deltas(Git(top), "HEAD", head, "--no-renames", "--ignore-submodules=none")
    Git(top).run("update-ref", "--no-deref", "HEAD", head)
    _feed(top, [f"{d.after.mode} {d.after.id}\t{d.path}" for d in found if d.after], *_INDEX)
    return found


def write(top: Path, changed: Sequence[Delta]) -> list[str]:
    """Returns the paths that stay missing until a filter has made them. None is run here."""
    files = [d.path for d in changed if d.after and d.after.mode != SUBMODULE]
    for delta in changed:
        if delta.before and delta.before.mode != SUBMODULE:
            laying.remove(top, delta.path)
    _feed(top, [f"0 {d.before.id}\t{d.path}" for d in changed if d.before and not d.after], *_INDEX)
    _feed(top, files, "checkout-index", "-fuz", "--stdin")
    return withhold_filtered(top, [path for path in files if not (top / path).is_symlink()])


def _feed(top: Path, lines: list[str], *args: str) -> None:
    if lines:
        git_settings.without_filters(top).fields("-c", "core.splitIndex=false", *args, paths=lines)
