"""A worktree's own git folder, in which git answers as it does in the user's repository."""

import hashlib
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.system.files import relative
from bifrost.evidence import git_settings, repository, steering
from bifrost.evidence.git import Git
from bifrost.evidence.git_settings import Setting, spelled
from bifrost.evidence.repository import Repository
from bifrost.evidence.store import Store
from bifrost.evidence.walk import walk
from bifrost.work.sandbox import copying, secrets
from bifrost.work.sandbox.worktree import objects

# These describe the git folder that they are in, or were followed already.
_OF_THE_ORIGINAL = (
    *("core.repositoryformatversion", "core.bare", "core.worktree", "core.fsmonitor"),
    *("extensions.", "include.", "includeif.", "safe."),
)
# The copies keep their files' sizes and times, so the user's index holds for them too. Otherwise
# git would read and filter every file at each `git status`, since it cannot write in the sandbox.
_FOR_COPIES = (("core.checkstat", "minimal"), ("core.trustctime", "false"))
# The folders of git's own, and stores too large to copy. Any other holds a filter's keys.
_NOT_A_FILTERS = frozenset(
    {"objects", "refs", "reftable", "logs", "modules", "worktrees", "hooks", "info", "rr-cache"}
    | {"rebase-merge", "rebase-apply", "sequencer", "fsmonitor--daemon", "lfs", "annex"}
)
_MAX_FILTER_BYTES = 1 << 20


def may_share(found: Repository, config: Config) -> bool:
    """An earlier agent may have left a `.git` that points at a history which it wants to see."""
    return not secrets.out_of_sight(found.top, config.spool_dir)(found.common_dir)


def share(found: Repository, top: Path, store: Store) -> None:
    """Make `top` a repository with the history, refs and settings of `found`, and no index."""
    git_dir = top / ".git"
    Git(top).run("init", "--template=", f"--object-format={found.object_format}")
    with store.writing():
        # In the store, so that it goes when the repo's last task is pruned.
        pool = store.path / "history" / hashlib.sha256(os.fsencode(found.common_dir)).hexdigest()
        objects.share(found.common_dir / "objects", git_dir / "objects", pool)
    settings = git_settings.of(found.top)
    _write_refs(found, top)  # First, since the settings may name a hook for it.
    _write_settings(found, settings, top)
    if any(setting.key.startswith("filter.lfs.") for setting in settings):
        (git_dir / "lfs").mkdir()  # The sandbox needs a place to mount a writable one.
    for home, name in _kept_beside(found):
        copying.copy(home, git_dir, copying.with_contents(home, name), links=(found.top, top))
    hooks = steering.hooks_folder(found, settings)
    in_the_tree = hooks.is_relative_to(found.top) and not hooks.is_relative_to(found.common_dir)
    if in_the_tree and not steering.is_versioned(hooks, found):
        # Git ignores husky's, and LFS would put its own in a folder that is missing.
        copying.copy(found.top, top, copying.with_contents(found.top, relative(hooks, found.top)))


def copy_index(found: Repository, top: Path) -> None:
    """What the user has staged, left out of a sparse checkout, or told git not to look at."""
    for path in (found.git_dir / "index", *found.git_dir.glob("sharedindex.*")):
        with suppress(FileNotFoundError):
            shutil.copy2(path, top / ".git")


def _write_settings(found: Repository, settings: list[Setting], top: Path) -> None:
    """Add what the new repository does not inherit, such as an `includeIf` for the user's path."""
    inherited = _by_key(git_settings.of(top))
    lines = []
    for key, values in _by_key(settings).items():
        if not key.startswith(_OF_THE_ORIGINAL) and values != inherited[key]:
            known = len(inherited[key]) if values[: len(inherited[key])] == inherited[key] else 0
            lines += [spelled(key, _anchored(key, value, found)) for value in values[known:]]
    lines += [spelled(key, value) for key, value in _FOR_COPIES]
    with (top / ".git" / "config").open("ab") as config:
        config.write(os.fsencode("".join(lines)))


def _by_key(settings: list[Setting]) -> defaultdict[str, list[str]]:
    values = defaultdict(list)
    for setting in settings:
        values[setting.key].append(setting.value)
    return values


def _anchored(key: str, value: str, found: Repository) -> str:
    """A path that leads out of the repository would lead nowhere from the worktree."""
    is_path = key.endswith(("url", "file", "hookspath")) and value.startswith("../")
    return os.path.normpath(found.top / value) if is_path else value


def _write_refs(found: Repository, top: Path) -> None:
    state = repository.state_of(found)
    # One file, since thousands of tags would take seconds to make one by one.
    refs = "".join(f"{sha} {name}\n" for name, sha in state["refs"].items())
    (top / ".git" / "packed-refs").write_bytes(os.fsencode(refs))
    if head := (state["branch"] and f"ref: {state['branch']}") or state["head"]:
        (top / ".git" / "HEAD").write_bytes(os.fsencode(f"{head}\n"))
    if remote_heads := [name for name in state["refs"] if name.endswith("/HEAD")]:
        pairs = found.git.run("for-each-ref", "--format=%(refname) %(symref)", *remote_heads)
        for name, _, target in (line.partition(" ") for line in os.fsdecode(pairs).splitlines()):
            if target:
                Git(top).run("symbolic-ref", name, target)


def _kept_beside(found: Repository) -> Iterator[tuple[Path, str]]:
    """What git and its filters keep in the git folder that is neither history nor a setting."""
    yield found.git_dir, "info/sparse-checkout"
    for name in ("info/exclude", "info/attributes", "info/grafts", "shallow", "hooks"):
        yield found.common_dir, name
    for home in dict.fromkeys((found.git_dir, found.common_dir)):
        for path in home.iterdir():
            is_a_filters = path.name not in _NOT_A_FILTERS and path.is_dir()
            if is_a_filters and sum(mark[1] for mark in walk(path).values()) <= _MAX_FILTER_BYTES:
                yield home, path.name
