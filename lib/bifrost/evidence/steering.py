"""What git runs or obeys outside its own folder: hooks as husky's, included settings, filters."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bifrost.evidence import git_settings
from bifrost.evidence.git_settings import Setting
from bifrost.evidence.repository import Repository, locate, tracked

_INCLUDE = re.compile(r"include(if\..*)?\.path")
_COMMAND = re.compile(
    r"""filter\..*\.(clean|smudge|process) | diff\.(external|.*\.(command|textconv))
      | merge\..*\.driver | core\.(fsmonitor|sshcommand|gitproxy|askpass|editor|pager)
      | credential\.(.*\.)?helper | gpg\.(.*\.)?program | hook\..*\.command
      | sequence\.editor | pager\..* | interactive\.difffilter""",
    re.VERBOSE,
)
_HOOKS = (
    *("applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit"),
    *("prepare-commit-msg", "commit-msg", "post-commit", "pre-rebase", "post-checkout"),
    *("post-merge", "pre-push", "post-rewrite", "pre-auto-gc", "reference-transaction"),
    *("post-index-change", "sendemail-validate", "push-to-checkout", "fsmonitor-watchman"),
    *("pre-receive", "update", "proc-receive", "post-receive", "post-update"),
)


@dataclass(frozen=True)
class Steering:
    # No task has reason to change these: no patch shows them, or a mere `git status` obeys them.
    guarded: list[Path]
    # Hooks that the project keeps under version control, and may ask an agent to edit.
    versioned: list[Path]


def of(repository: Repository, settings: list[Setting]) -> Steering:
    top = repository.top
    named = (path for setting in settings for path in _files_named(setting, top))
    guarded = [path for path in map(_normal, named) if path.is_relative_to(top)]
    folder = hooks_folder(repository, settings)
    real = Path(os.path.realpath(folder))
    hooks = [real / name for name in _HOOKS]
    versioned = []
    if is_versioned(real, repository):
        versioned += hooks
    elif folder != repository.common_dir / "hooks" or real != folder:
        guarded.append(folder)
    for hook in filter(os.path.islink, hooks):
        target = Path(os.path.realpath(hook))
        if target.is_relative_to(top):
            (versioned if is_versioned(target, repository) else guarded).append(target)
    return Steering(guarded, versioned)


def is_a_hook(path: str) -> bool:
    return "/hooks/" in path or path.rpartition("/")[2] in _HOOKS


def hooks_folder(repository: Repository, settings: list[Setting]) -> Path:
    chosen = git_settings.last(settings, "core.hookspath")
    if not chosen:
        return repository.common_dir / "hooks"
    return _normal(repository.top / os.path.expanduser(chosen))


def _files_named(setting: Setting, top: Path) -> Iterator[Path]:
    if _INCLUDE.fullmatch(setting.key):
        yield setting.file.parent / os.path.expanduser(setting.value)
    elif _COMMAND.fullmatch(setting.key):
        with suppress(ValueError):
            words = shlex.split(setting.value.removeprefix("!"))
            yield from filter(os.path.isfile, (top / os.path.expanduser(word) for word in words))


def _normal(path: Path) -> Path:
    return Path(os.path.normpath(path))


def is_versioned(path: Path, repository: Repository) -> bool:
    if not path.is_relative_to(repository.top) or path.is_relative_to(repository.common_dir):
        return False
    if os.path.isdir(path):
        return bool(tracked(path))
    return os.path.isfile(path) and path.name in tracked(path.parent)


def to_watch(repo: Path, folder: Path, nested: Iterable[str]) -> list[str]:
    """All that steers git in `repo` and the repositories in it, as seen from a task's `folder`."""
    found = []
    for repository in filter(None, (locate(repo / place) for place in {"", *nested})):
        steering = of(repository, git_settings.of(repository.top))
        for path in (*steering.guarded, *steering.versioned):
            if path.is_relative_to(repo):
                # In a worktree too, since the change is meant for the user's folder.
                found.append(str(folder / path.relative_to(repo)))
            elif folder == repo:
                found.append(str(path))
    return found
