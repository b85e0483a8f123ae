"""Whether a task's change is in the user's folder, as its sealed history tells it."""

import os
from dataclasses import dataclass, field
from typing import Literal

from bifrost.base.text import listed
from bifrost.evidence import history, seal
from bifrost.evidence.generated import is_disposable, is_log_or_report
from bifrost.evidence.walk import parents_of
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.changes import Changes
from bifrost.spool.records.history import Left, Operation

# `as_it_ended`: nothing was ever written for it. `unknown`: the last entry is not sound.
State = Literal["as_it_ended", "in", "out", "partly", "interrupted", "unknown"]

# What no undo, run again or with --all, would take back.
BEYOND_REACH = ("not_stored", "in_git", "not_recorded", "staged", "landed")
_DONE = {
    "apply": "applied",
    "accept": "brought into your folder",
    "undo": "undone",
    "redo": "redone",
}


@dataclass(frozen=True)
class Placement:
    state: State
    operation: Operation | None = None
    left: list[Left] = field(default_factory=list)

    @property
    def is_unsettled(self) -> bool:
        """Whether the folder may hold only a part of the change."""
        return self.state in ("partly", "interrupted", "unknown")

    @property
    def is_out(self) -> bool:
        """Whether an undo took out of the folder all that it can."""
        is_undone = self.operation == "undo" and self.state != "interrupted"
        return is_undone and all(left["reason"] in BEYOND_REACH for left in self.left)

    @property
    def sentence(self) -> str | None:
        if self.state == "unknown":
            return "The record of what was written in your folder is damaged or forged."
        if self.operation is None:
            return None
        if self.state == "interrupted":
            return f"`bifrost {self.operation}` has not finished. If it was stopped, run it again."
        if self.state != "partly":
            return f"Its change was {_DONE[self.operation]}."
        landed = [left.get("detail", "") for left in self.left if left["reason"] == "landed"]
        names = [_name(left) for left in self.left if left["reason"] != "landed"]
        rest = f"Only a part was {_DONE[self.operation]}. Left as it was: {listed(names)}."
        return " ".join([rest if names else "Its change was taken out of your folder.", *landed])


def _name(left: Left) -> str:
    if left["reason"] == "staged":
        return f"the staged {left['path']}"
    return left.get("detail", "") if left["path"] == "." else left["path"]


def of(task: Task) -> Placement:
    for name in reversed(history.names(task)):
        if history.is_kind(name, stored.WRITE_BEGUN):
            begun = history.read(task, name, stored.WRITE_BEGUN)
            return Placement("interrupted", begun["operation"]) if begun else Placement("unknown")
        if history.is_kind(name, stored.WRITE_ENDED):
            ended = history.read(task, name, stored.WRITE_ENDED)
            return _after(ended["operation"], ended["left"]) if ended else Placement("unknown")
    if (operation := marked(task)) is None:
        return Placement("as_it_ended")
    changed = task.load_if_sound(stored.CHANGES) if operation == "undo" else None
    return _after(operation, beyond_reach(changed) if changed else [])


def is_in_the_folder(task: Task) -> bool:
    """Whether the user's folder holds something of the task that an undo would take out."""
    if (placed := of(task)).state != "as_it_ended":
        return not placed.is_out
    request, changed = task.load_if_sound(stored.REQUEST), task.load_if_sound(stored.CHANGES)
    in_place = request is not None and request.get("isolation", "none") == "none"
    return in_place and bool(changed and (changed["changed_files"] or "backups" in changed))


def _after(operation: Operation, left: list[Left]) -> Placement:
    return Placement("partly" if left else "out" if operation == "undo" else "in", operation, left)


def marked(task: Task) -> Operation | None:
    """What the first release noted by an empty file. Only a task that it sealed is believed."""
    marks: dict[str, Operation] = {"applied": "apply", "undone": "undo"}
    for mark, operation in marks.items():
        if os.path.exists(f"{task.spool.root}/worktrees/{task.id}.{mark}"):
            return operation if seal.predates_history(task) else None
    return None


def version(task: Task) -> tuple[object, ...]:
    """Differs whenever `of` may, and is quicker to find."""
    times = [os.lstat(task.history / name).st_ctime_ns for name in history.names(task)]
    return (*times, marked(task))


def beyond_reach(changed: Changes) -> list[Left]:
    """What a task in place did that no undo takes back. What tools make again is left out."""
    kept = changed["backups"]["modes"] if "backups" in changed else {}
    # A folder stands for its many files.
    covered = {name for path in kept for name in (path, "./", *parents_of(path))}
    unstored = [
        path
        for change in changed["changes_not_in_patch"]
        if (path := change["path"]) not in covered or change["change"] == "added"
        if change["reason"] not in ("ignored", "generated", "empty_folder")
        or change.get("sways_tests")
        or (
            change["reason"] == "ignored"
            and not ("count" in change or is_disposable(path) or is_log_or_report(path))
        )
    ]
    unstored += [entry["path"] for entry in changed["erased_work"] if not entry["restorable"]]
    unstored += [change["path"] for change in changed["out_of_scope_changes"]]
    in_git = dict.fromkeys(change["name"] for change in changed["git_changes"])
    return [
        *(Left(path=path, reason="not_stored") for path in dict.fromkeys(unstored)),
        *(Left(path=name, reason="in_git") for name in in_git),
        *(
            Left(path=".", reason="not_recorded", detail=f"an earlier try's edit of {path}")
            for path in changed.get("not_rewound", ())
        ),
    ]


def vanished(changed: Changes) -> list[str]:
    """The user's files that a task deleted, and of which there is no copy."""
    gone = {c["path"] for c in changed["changes_not_in_patch"] if c["change"] == "deleted"}
    gone |= {entry["path"] for entry in changed["erased_work"] if entry["how"] == "deleted"}
    gone -= {*changed.get("moved_from", {}).values()}
    unstored = (left["path"] for left in beyond_reach(changed))
    return [path for path in unstored if path in gone and not is_disposable(path)]
