"""Whether a folder is still the repo that a task worked on."""

import os
from pathlib import Path

from bifrost.evidence import repository
from bifrost.spool import stored
from bifrost.spool.layout import Task


def mark_of(repo: Path) -> str:
    """What outlasts a rewritten history. An inode alone would not do: the next folder gets it."""
    for top in (repo, *repo.parents):
        # git writes each of these once, when it makes the repository or the linked worktree.
        for made_once in (top / ".git" / "description", top / ".git"):
            if os.path.isfile(made_once):
                status = made_once.stat()
                return f"{status.st_ino}-{status.st_mtime_ns}"
    return ""


def shares_history(task: Task, repo: Path) -> bool | None:
    """Whether the repo has a commit that the task saw. None if the task ended with none."""
    states = [s for d in (stored.GIT_BEFORE, stored.GIT_AFTER) if (s := task.load_if_sound(d))]
    if not states or not states[-1]["head"]:
        return None
    commits = {name for s in states for name in (s["head"], *s["refs"].values()) if name}
    found = repository.locate(repo)
    return found is not None and found.git.missing(commits) != commits
