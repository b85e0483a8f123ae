"""The two sides of a task's change: its folder before the agent, and as its tests first met it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from bifrost.evidence import own_change
from bifrost.evidence.folder import Folder
from bifrost.evidence.store import Store
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.changes import Changes
from bifrost.work.run.checkout import FromSnapshot
from bifrost.work.sandbox.site import Site
from bifrost.work.task.request import Request

# Files that no snapshot holds, and no build makes again.
_LOST = ("ignored", "sensitive", "large")


@dataclass(frozen=True)
class Sides:
    task: Task
    request: Request
    site: Site
    tested_at: str
    # The ignored files that the agent wrote. True if it made one.
    beside_the_patch: Mapping[str, bool] = field(default_factory=dict)

    @cached_property
    def changed(self) -> Changes:
        return self.task.load(stored.CHANGES)

    @cached_property
    def change(self) -> FromSnapshot:
        trees = self.changed["snapshots"]
        assert trees
        store, after = Store(self.task.spool, trees["store"]), trees["after"]
        return FromSnapshot(self.site, store, after, after, _seconds(self.tested_at))

    @cached_property
    def base(self) -> FromSnapshot:
        trees, began = self.changed["snapshots"], self.task.load(stored.WORKSPACE_BEFORE)
        assert trees
        # The ignored files that the agent wrote over, as they were.
        edits = own_change.backed_up(Folder(self.site.folder, self.change.store), self.changed)
        instead, as_of = {e.path: e.old for e in edits if e.old}, _seconds(began["captured_at"])
        return replace(self.change, tree=trees["before"], instead=instead, as_of=as_of)

    @property
    def base_is_whole(self) -> bool:
        """Without a file that no snapshot holds, the base could fail through the agent's doing."""
        return not any(
            (each["change"] != "added" and "sways_tests" in each)
            or (each["change"] == "deleted" and "count" not in each and each["reason"] in _LOST)
            for each in self.changed["changes_not_in_patch"]
        )


def _seconds(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()
