"""Files that differ from their committed blobs, and in which git still sees no change.

Line ends, `ident`, encodings, filters and sparse checkouts all do that. Git is asked, but none of
the user's filters is run.
"""

import os
import shutil
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from bifrost.evidence import git_settings
from bifrost.evidence.git import GitError
from bifrost.evidence.repository import Repository, locate

_MOST_NAMED = 30


def among(paths: Collection[str], folder: Path, scratch: Path) -> set[str]:
    """Which of these committed files, named from `folder`, git holds to be unchanged."""
    if paths and (repository := locate(folder)):
        prefix = repository.prefix_of(folder)
        with suppress(GitError, FileNotFoundError):
            unchanged = _unchanged(repository, {prefix + path for path in paths}, scratch)
            return {path.removeprefix(prefix) for path in unchanged}
    return set()


def _unchanged(repository: Repository, paths: set[str], scratch: Path) -> set[str]:
    top = repository.top
    git = git_settings.without_filters(top).with_env(GIT_LITERAL_PATHSPECS="1")
    options = ("-z", "--ignore-submodules=all", "--no-renames")
    # Named, a few files spare git a look at every other.
    named = ["--", *paths] if len(paths) <= _MOST_NAMED else []
    # A sparse index would not answer for a name in a folder that is left out.
    asked = ("-c", "index.sparse=false", "status", "--porcelain", "-uno", *options, *named)
    changed = {line[3:] for line in git.fields(*asked)}
    if doubtful := changed & paths and git.filtered(changed & paths):
        # Without its filter, only a file's size and time can tell. Git doubts those of a file
        # that is as new as the index, as after a checkout, so it is shown a newer index.
        index = shutil.copyfile(repository.git_dir / "index", scratch / "index")
        os.utime(index, (time.time() + 1,) * 2)  # Git compares whole seconds.
        git = git.with_env(GIT_INDEX_FILE=str(index))
        changed -= doubtful - set(git.fields("diff-index", "--name-only", *options, "HEAD"))
    if paths <= changed:
        return set()
    flags = git.fields("ls-files", "-z", "-v", *named)
    # Git was told not to look at these, so it would miss the user's edits.
    unwatched = {line[2:] for line in flags if line[0] != "H" and os.path.lexists(top / line[2:])}
    return paths - changed - unwatched
