"""What the user did in git while a task ran, as far as it can be told from the task's doing."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.spelling import folds_case
from bifrost.evidence import git_settings
from bifrost.evidence.git import Git, GitError, fields
from bifrost.evidence.repository import Repository
from bifrost.evidence.store import Blob, Delta, deltas, read_deltas
from bifrost.spool.records.changes import GitChange, GitState

# By path, the versions that the user put into git. None is one that a filter made unreadable.
Saved = dict[str, list[Blob | None]]


def is_out_of_reach(config: Config, repo: Path, found: Repository) -> bool:
    """Whether the sandbox keeps a task from git's folders: no link or grant leads around it."""
    if sys.platform == "linux" and folds_case(found.top):
        return False  # A mount guards one spelling of `.git`.
    states = (path for agent in config.agents.values() for path in agent.state_paths)
    names = (*config.for_repo(repo).sandbox_write, *states)
    granted = (Path(os.path.realpath(repo / os.path.expanduser(name))) for name in names)
    return not (found.top / ".git").is_symlink() and not any(
        path.is_relative_to(found.common_dir) for path in granted
    )


def is_the_users(change: GitChange, found: Repository, folder: Path) -> bool:
    if change["kind"] != "steering":
        return change["kind"] != "repository"
    path = Path(os.path.normpath(found.top / change["name"]))
    in_git = any(map(path.is_relative_to, (found.git_dir, found.common_dir)))
    return in_git or not path.is_relative_to(folder)


def between(found: Repository, folder: Path, old: str | None, new: str | None) -> dict[str, Delta]:
    """How two commits differ in a folder. Nothing, if one of them is gone."""
    if old and new:
        with suppress(GitError):
            options = ("--ignore-submodules", f"--relative={found.prefix_of(folder)}")
            return {delta.path: delta for delta in deltas(found.git, old, new, *options)}
    return {}


def staged(found: Repository, folder: Path) -> dict[str, Blob | None]:
    """What git's index has for each file of a folder, where that is not what HEAD has."""
    with suppress(GitError):
        asked = ("diff-index", "--cached", "-z", f"--relative={found.prefix_of(folder)}", "HEAD")
        return {delta.path: delta.after for delta in read_deltas(found.git.fields(*asked, "--"))}
    return {}


def authored(
    found: Repository, before: GitState, after: GitState, since: int, *, out_of_reach: bool
) -> set[str]:
    """The paths, from the top, of the commits that may hold the agent's work.

    Those are the ones made in this folder meanwhile. If the agent could write to git, so is each
    that was dropped, or that is new and was not fetched, unless a rebase only copied it.
    """
    git, tips = found.git, f"{before['head']}...{after['head']}"
    in_reflog = ("rev-list", "-g", "-E", f"--max-age={since}", "HEAD")
    logged = git.ask(*in_reflog, "--grep-reflog=^(commit|revert|cherry-pick|am)", "--")
    commits = _reached(git, logged.split(), but=_tips(before)) & {*logged.split()}
    if not out_of_reach:
        remote = {sha for name, sha in after["refs"].items() if name.startswith("refs/remotes/")}
        pushed = git.ask(*in_reflog, "--remotes", "--grep-reflog=^update by push", "--")
        fetched = remote.difference(pushed.split())
        branches = [sha for name, sha in after["refs"].items() if name.startswith("refs/heads/")]
        doubtful = _reached(git, [after["head"]], but=[*_tips(before), *fetched, "FETCH_HEAD"])
        if doubtful := doubtful | _reached(git, [before["head"]], but=[after["head"], *branches]):
            commits |= doubtful & {
                *git.ask("rev-list", "--no-merges", "--cherry-pick", tips).split()
            }
    options = ("--stdin", "--no-commit-id", "-r", "-c", "--root", "--name-only", "-z")
    return set(fields(git.run("diff-tree", *options, feed=_lines(commits))))


def saved_meanwhile(found: Repository, folder: Path, before: GitState, after: GitState) -> Saved:
    """What the user committed or stashed while the task ran."""
    git, old, new = found.git, _tips(before), _tips(after)
    if not new - old:
        return {}
    with suppress(GitError):
        stashes = git.ask("rev-list", "--walk-reflogs", "refs/stash", "--").split()
        earlier = before["refs"].get("refs/stash")
        new.update(stashes[: stashes.index(earlier)] if earlier in stashes else stashes)
    saved: Saved = {}
    prefix = found.prefix_of(folder)
    with suppress(GitError):
        options = ("--stdin", "--no-commit-id", "-r", "--diff-merges=first-parent", "--root", "-z")
        words = fields(git.run("diff-tree", *options, feed=_lines(_reached(git, new, but=old))))
        for delta in read_deltas(words):
            if delta.after and delta.path.startswith(prefix):
                saved.setdefault(delta.path.removeprefix(prefix), []).append(delta.after)
        saved |= {path: [None] for path in git_settings.as_user(folder).filtered(saved)}
    return saved


def _tips(state: GitState) -> set[str]:
    return {*state["refs"].values(), *filter(None, [state["head"]])}


def _reached(git: Git, tips: Iterable[str | None], but: Iterable[str | None]) -> set[str]:
    asked = _lines([*filter(None, tips), *(f"^{name}" for name in but if name)])
    return set(git.ask("rev-list", "--ignore-missing", "--stdin", feed=asked).split())


def _lines(words: Iterable[str]) -> bytes:
    return "".join(f"{word}\n" for word in words).encode()
