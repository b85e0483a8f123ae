"""All that a recorder knows, saved so that a task's diff survives its runner."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bifrost.evidence import snapshot
from bifrost.evidence.git_watch import GitWatch
from bifrost.evidence.ignore import IgnoreRules
from bifrost.evidence.snapshot import NOTHING, Snapshot
from bifrost.evidence.store import Store
from bifrost.evidence.uncommitted import Work
from bifrost.evidence.walk import Listing
from bifrost.spool.layout import Task
from bifrost.spool.records.changes import UncarriedChange

# What a change elsewhere in the workspace means: the task's doing, anyone's, or the user's.
Outside = Literal["violation", "unattributed", "unwatched"]

_FILE = "recorder"
_SNAPSHOTS = ("before", "current", "backup")


@dataclass
class State:
    folder: str
    top: str
    store: str
    outside_means: Outside
    isolated: bool
    git: GitWatch
    rules: IgnoreRules
    dependencies: list[str] = field(default_factory=list)
    # For a retry in place, `before` and `backup` are without the work of the earlier tries.
    before: Snapshot = field(default_factory=lambda: NOTHING)
    backup: Snapshot = field(default_factory=lambda: NOTHING)
    earlier_tries: list[str] = field(default_factory=list)
    uncarried_earlier: list[UncarriedChange] = field(default_factory=list)
    not_rewound: set[str] = field(default_factory=set)
    # Files that the earlier tries added, or that their records doubt, and the user may have saved.
    saved_earlier: set[str] = field(default_factory=set)
    # The agent's work so far, with fingerprints as the folder was last seen.
    current: Snapshot = field(default_factory=lambda: NOTHING)
    outside: Listing = field(default_factory=dict)
    rest_of_worktree: Listing = field(default_factory=dict)
    own_files: dict[str, str | None] = field(default_factory=dict)
    # The files that no snapshot holds and that were there before any test or agent ran.
    came_with_the_checkout: set[str] = field(default_factory=set)
    # Files of the backup that an earlier task's tests wrote, as those left them.
    test_output: Listing = field(default_factory=dict)
    # Copies that the agent made of files of the backup. They are as private as those.
    copies: set[str] = field(default_factory=set)
    touched: set[str] = field(default_factory=set)
    # Code that a test run wrote. The next attempt builds on it, so it enters that attempt's patch.
    left_by_tests: set[str] = field(default_factory=set)

    def save(self, task: Task) -> None:
        parts = {name: vars(getattr(self, name)) for name in ("rules", *_SNAPSHOTS)}
        parts["git"] = vars(self.git) | {"work": self.git.work and tuple(self.git.work)}
        snapshot.save(task.scratch / _FILE, vars(self) | parts)

    @classmethod
    def load(cls, task: Task) -> "State | None":
        if not (task.scratch / _FILE).exists():
            return None
        saved = snapshot.load(task.scratch / _FILE)
        saved["rules"] = IgnoreRules(**saved["rules"])
        saved |= {name: Snapshot(**saved[name]) for name in _SNAPSHOTS if name in saved}
        if "git" in saved:
            work = saved["git"].pop("work")
            saved["git"] = GitWatch(**saved["git"], work=work and Work(*work))
        else:  # The first release began this task.
            git = GitWatch(saved["folder"], saved.pop("git_before"), saved.pop("nested"), [], False)
            git.note_work(Store(task.spool, saved["store"]), saved["before"], task.scratch)
            isolated = Path(saved["top"]).is_relative_to(task.spool.worktree(task.id))
            saved |= {"git": git, "isolated": isolated}
        return cls(**saved)
