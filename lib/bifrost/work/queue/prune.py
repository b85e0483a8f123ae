"""Removing old tasks, and whatever only they need."""

import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bifrost.base import clock
from bifrost.base.errors import BifrostError
from bifrost.base.files import remove_tree
from bifrost.base.system.files import rename
from bifrost.base.text import listed
from bifrost.evidence import decisions, only_copies, placement
from bifrost.evidence.store import Store
from bifrost.spool import locks, signals, stored, writing
from bifrost.spool.intake import intake
from bifrost.spool.layout import ENDED, Spool, Task
from bifrost.work.queue import users_work
from bifrost.work.task import status

# What a dead process left in tmp/. A live one does not take a day over any of it.
_LEFTOVERS = ("again-*", "store-*", "launch-*", "deciding-*", "dry-run-*", "tmp*")
_LEFTOVER_SECONDS = 86_400.0
# Runs of the tests. An earlier release kept them in the second.
_CACHES = ("cache/*", "snapshots/baselines/*")
_BY_TASK = ("worktrees", "history", "decided", "drafts")


@dataclass
class Selection:
    old: list[Task] = field(default_factory=list)
    # Old enough, but kept: by task id, with the reason.
    kept: dict[str, str] = field(default_factory=dict)
    # By the id of an old task: what goes with it for good.
    only_copies: dict[str, list[str]] = field(default_factory=dict)


def select(
    spool: Spool, older_than: float, *, unapplied_too: bool, only_copies_too: bool = False
) -> Selection:
    needed, selection = _needed_by_live_tasks(spool), Selection()
    for task in spool.tasks(*ENDED):
        with suppress(FileNotFoundError):  # Another prune was first.
            state = status.as_stored(task)
            ended = state.get("finished_at") or clock.at(task.path.stat().st_mtime)
            if clock.seconds_between(ended) < older_than or _written_within(task, older_than):
                continue
            if task.id in needed:
                selection.kept[task.id] = "a task that has not ended needs it"
            elif (placed := placement.of(task)).state == "interrupted":
                selection.kept[task.id] = placed.sentence or ""
            elif not (unapplied_too or placed.state == "in" or _is_dealt_with(task)):
                selection.kept[task.id] = "its work is not applied; --unapplied drops it"
            else:
                _weigh_only_copies(task, selection, only_copies_too)
    _keep_what_is_built_on(spool, selection)
    return selection


def _keep_what_is_built_on(spool: Spool, selection: Selection) -> None:
    """A stacked task cannot be accepted or retried without those beneath it."""
    going = {task.id: task for task in selection.old}
    # Newest first, so that a task which is kept keeps the one beneath it in turn.
    for task in sorted(spool.tasks(*ENDED), key=lambda task: task.id, reverse=True):
        began = task.load_if_sound(stored.START) if going and task.id not in going else None
        if began and (beneath := going.pop(began["from_task"] or "", None)):
            selection.kept[beneath.id] = f"{task.id} is stacked on it"
            del selection.only_copies[beneath.id]
    selection.old = list(going.values())


def _written_within(task: Task, seconds: float) -> bool:
    """An old task that was undone today can still be redone tomorrow."""
    return task.history.exists() and time.time() - task.history.stat().st_mtime < seconds


def _weigh_only_copies(task: Task, selection: Selection, drop_all: bool) -> None:
    request = status.request_or_stand_in(task)
    copies = only_copies.held_by(task, request.repo, in_place=request.isolation == "none")
    lost = sorted({copy.path for copy in copies if copy.is_lost_work})
    versions = [f"an earlier version of {listed(sorted({c.path for c in copies}), 50)}"]
    own = users_work.of(task).items()
    work = [f"your work in {folder}: {listed(names, 50)}" for folder, names in own]
    if not drop_all and (lost or work):
        what = "; and of ".join([listed(lost)] * bool(lost) + work)
        selection.kept[task.id] = f"it has the only copy of {what}; --only-copies drops it"
    else:
        selection.old.append(task)
        selection.only_copies[task.id] = versions * bool(copies) + work


def _needed_by_live_tasks(spool: Spool) -> set[str | None]:
    needed: set[str | None] = set()
    for task in spool.tasks("pending", "running"):
        with suppress(BifrostError):
            request = spool.read(task.id, status.request_or_stand_in)
            needed |= {*request.depends_on, request.retry_of, request.from_task}
            needed |= {request.continues, request.resolves}
            for name in request.depends_on:
                needed |= {link.id for link in status.with_its_retries(spool, name)}
    return needed


def _is_dealt_with(task: Task) -> bool:
    if (decision := decisions.of(task)) is None:
        return not _holds_unapplied_work(task)
    # Nobody has looked at a settled task, so it lasts while the one in its place is undecided.
    successor = task.spool.find(decision.get("settled_by", ""))
    return not (successor and _holds_unapplied_work(task)) or bool(decisions.of(successor))


def _holds_unapplied_work(task: Task) -> bool:
    if not task.spool.worktree(task.id).exists() or task.has(stored.COMMITS.name):
        return False
    changed = task.load_if_sound(stored.CHANGES)
    if changed and not changed["diff_available"] and task.has("stdout.log"):
        return True  # The agent ran, and the worktree is the only record of its work.
    return changed is None or bool(changed["changed_files"] or changed["changes_not_in_patch"])


def remove(spool: Spool, tasks: Iterable[Task], older_than: float) -> list[Task]:
    """Returns the tasks that went."""
    spool.prepare()
    removed = []
    for task in tasks:
        with suppress(FileNotFoundError), locks.lock(spool, "queue"):
            repo = status.request_or_stand_in(task).repo
            if writing.overlaps(repo, writing.folders(spool)) or _written_within(task, older_than):
                continue
            # By one rename, so that no reader sees half a task.
            rename(task.path, spool.root / "tmp" / f"old-{secrets.token_hex(8)}")
            removed.append(task)
    for store in Store.all_in(spool):
        with store.writing():
            if gone := [name for name in store.task_ids() if spool.find(name) is None]:
                store.forget(gone)
    with intake(spool) as writer:
        writer.forget_unused_keys()
        # Here, because a job has its locks a moment before it appears.
        for path in (spool.root / "locks").glob("task_*.lock"):
            if _is_over(spool, task_id := path.name.partition(".")[0]):
                locks.discard(spool, task_id)
                if spool.find(task_id) is None:
                    path.unlink(missing_ok=True)
    # A cached run can quote the held-back tests of a task that has gone.
    _sweep(spool, -1 if removed else min(older_than, _LEFTOVER_SECONDS))
    return removed


def _sweep(spool: Spool, cache_seconds: float) -> None:
    tmp = spool.root / "tmp"
    for path in (p for name in _BY_TASK for p in spool.root.glob(f"{name}/*")):
        if spool.find(path.name.partition(".")[0]) is None:
            _delete(path)
    for path in (*tmp.glob("run-*"), *tmp.glob("config-*")):
        if _is_over(spool, path.name.partition("-")[2]):
            _delete(path)
    for task_id in signals.marked(spool):
        if _is_over(spool, task_id):
            signals.clear(spool, task_id)
    aged = [(path, _LEFTOVER_SECONDS) for pattern in _LEFTOVERS for path in tmp.glob(pattern)]
    aged += [(path, cache_seconds) for pattern in _CACHES for path in spool.root.glob(pattern)]
    aged += [(path, _LEFTOVER_SECONDS) for path in spool.root.glob("environments/*/*")]
    for path, age in (*aged, *((path, -1) for path in tmp.glob("old-*"))):
        with suppress(FileNotFoundError):
            if time.time() - path.lstat().st_mtime > age:
                _delete(path)


def _is_over(spool: Spool, task_id: str) -> bool:
    task = spool.find(task_id)
    return task is None or task.ended


def _delete(path: Path) -> None:
    if path.is_dir():
        remove_tree(path)
    else:
        path.unlink(missing_ok=True)
