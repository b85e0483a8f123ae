"""Differences between snapshots, in the words of changed-files.json."""

import hashlib
import stat
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

from bifrost.evidence.repository import change_of
from bifrost.evidence.snapshot import Snapshot, git_mode
from bifrost.evidence.store import Blob, Delta, Store
from bifrost.evidence.unseen_code import Inspection
from bifrost.evidence.walk import Listing, is_closed, parents_of, without_implied_folders
from bifrost.spool.records.changes import (
    Change,
    ChangedFile,
    Changes,
    PathChange,
    TestRunChange,
    UncarriedChange,
)

# More ignored files than this in one folder make one line, even beside source files.
_MOST_LISTED_PER_FOLDER = 5
_IN_BULK = ("ignored", "generated")
_Entry = TypeVar("_Entry", bound=PathChange)


def no_changes() -> Changes:
    """The record of a task whose changes were not, or could not be, captured."""
    return {
        "diff_available": False,
        "additions": 0,
        "deletions": 0,
        "workspace_dirty_before": False,
        "workspace_dirty_after": False,
        "snapshots": None,
        "changed_files": [],
        "file_stats": [],
        "out_of_scope_changes": [],
        "changes_not_in_patch": [],
        "git_changes": [],
        "erased_work": [],
        "verification_changes": [],
        "unattributed_changes": [],
    }


def in_patch(store: Store, deltas: list[Delta], before: Listing) -> Changes:
    """The record of a task, as far as its patch tells it."""
    blobs = [blob for delta in deltas for blob in (delta.before, delta.after) if blob]
    contents = zip(blobs, store.contents(blobs), strict=True)
    digests: dict[Blob | None, str] = {b: hashlib.sha256(c).hexdigest() for b, c in contents}
    return {
        **no_changes(),
        "diff_available": True,
        "changed_files": [_changed_file(delta, digests, before) for delta in deltas],
        "file_stats": [
            {"path": d.path, "status": d.change, "additions": d.additions, "deletions": d.deletions}
            for d in deltas
        ],
        "additions": sum(delta.additions for delta in deltas),
        "deletions": sum(delta.deletions for delta in deltas),
    }


def _changed_file(delta: Delta, digests: dict[Blob | None, str], before: Listing) -> ChangedFile:
    file: ChangedFile = {
        "path": delta.path,
        "change": delta.change,
        "before_sha256": digests.get(delta.before),
        "after_sha256": digests.get(delta.after),
    }
    if delta.change == "renamed":
        file["old_path"] = delta.old_path
    if delta.before:
        # git knows only whether a file is executable; undo must not make a private file public.
        file["before_mode"] = f"{before[delta.old_path][0]:o}"
    return file


def not_in_patch(
    before: Snapshot, after: Snapshot, touched: Collection[str], inspection: Inspection
) -> list[UncarriedChange]:
    """What changed in the repo and the patch cannot carry."""
    found: list[UncarriedChange] = []
    changed = [p for p in touched if before.listing.get(p) != after.listing.get(p)]
    # The repository's own .git is reported apart, as git_changes.
    for path in without_implied_folders([p for p in changed if not p.startswith(".git/")]):
        if reason := _why_not_carried(path, before, after):
            change = change_at(path, before.listing, after.listing)
            reason = inspection.reason(path, reason)
            found.append({"path": path, "change": change, "reason": reason})
            if reason in _IN_BULK and inspection.sways_tests(path):
                found[-1]["sways_tests"] = [path]
    # The patch does not say that a folder's mode changed, whatever else changed in it.
    listed = {entry["path"] for entry in found}
    found += [
        {"path": path, "change": "modified", "reason": "permissions"}
        for path in changed
        if path.endswith("/") and path in before.listing and path in after.listing
        if path not in listed and not path.startswith(".git/")
    ]
    return _fold(found, _uncarried_folder, before, after) if found else []


def _why_not_carried(path: str, before: Snapshot, after: Snapshot) -> str | None:
    old, new = before.listing.get(path), after.listing.get(path)
    if path.endswith("/"):
        if new and is_closed(new):
            return "unreadable"
        return "permissions" if old and new else "empty_folder"
    if path in after.left_out:
        return after.left_out[path]
    if old and new and git_mode(old[0]) == git_mode(new[0]) and old[0] != new[0]:
        # A tool that replaces a file gives it the umask's mode, and umasks differ in this bit.
        replaced = old[0] ^ new[0] == stat.S_IWGRP and old[1:] != new[1:]
        return None if stat.S_ISLNK(new[0]) or replaced else "permissions"
    return None


def change_at(path: str, before: Listing, after: Listing) -> Change:
    return change_of(before.get(path), after.get(path))


def together(earlier: list[UncarriedChange], own: list[UncarriedChange]) -> list[UncarriedChange]:
    """With the changes of earlier tries. A file that one of those added is still a new one."""
    by_path = {entry["path"]: entry for entry in earlier}
    for entry in own:
        was_added = (first := by_path.get(path := entry["path"])) and first["change"] == "added"
        by_path[path] = {**entry, "change": "added"} if was_added else entry
        if was_added and entry["change"] == "deleted":
            del by_path[path]
    return sorted(by_path.values(), key=lambda entry: entry["path"])


def by_the_tests(
    paths: list[str], rewritten: Collection[str], source: Snapshot, now: Listing
) -> list[TestRunChange]:
    """What a test run changed: the source that it rewrote, and then its output."""

    def as_one(folder: str, members: list[TestRunChange]) -> TestRunChange:
        return {"path": folder, "change": _shared_change(members), "count": len(members)}

    entries = [TestRunChange(path=p, change=change_at(p, source.listing, now)) for p in paths]
    edits: list[TestRunChange] = [{**e, "source": True} for e in entries if e["path"] in rewritten]
    return edits + _fold([e for e in entries if not source.holds(e["path"])], as_one, source)


def _fold(
    entries: list[_Entry], as_one: Callable[[str, list[_Entry]], _Entry], *snapshots: Snapshot
) -> list[_Entry]:
    """Make one entry of all that lie in a folder with no source, such as node_modules."""
    homes = {p.rpartition("/")[0] + "/" for s in snapshots for p in s.listing if s.holds(p)}
    with_source = homes | {parent for home in homes for parent in parents_of(home)}
    groups: dict[tuple[str, bool], list[_Entry]] = defaultdict(list)
    for entry in entries:
        path, parents = entry["path"], parents_of(entry["path"])
        top = next((parent for parent in parents if parent not in with_source), None)
        if top or entry.get("reason") in _IN_BULK:
            groups[top or (parents[-1] if parents else "./"), top is not None].append(entry)
        else:
            groups[path, False].append(entry)
    folded = []
    for (folder, whole), members in groups.items():
        # Where nothing is ignored, each entry is there for a reason of its own, and is named.
        bulk = whole and any(member.get("reason") in (*_IN_BULK, "git", None) for member in members)
        many = len(members) > (1 if bulk else _MOST_LISTED_PER_FOLDER)
        folded += [as_one(folder, members)] if many else members
    return sorted(folded, key=lambda entry: entry["path"])


def _shared_change(members: Iterable[PathChange]) -> Change:
    changes = {member["change"] for member in members}
    return changes.pop() if len(changes) == 1 else "modified"


def _uncarried_folder(folder: str, members: list[UncarriedChange]) -> UncarriedChange:
    reasons = [member["reason"] for member in members]
    entry: UncarriedChange = {
        "path": folder,
        "change": _shared_change(members),
        "reason": max(sorted(set(reasons)), key=reasons.count),
        "count": len(members),
    }
    if swaying := [path for member in members for path in member.get("sways_tests", ())]:
        entry["sways_tests"] = swaying[:_MOST_LISTED_PER_FOLDER]
    return entry
