"""Differences between snapshots, in the words of changed-files.json."""

import hashlib
import re
import stat
from collections import defaultdict
from collections.abc import Collection

from bifrost.base.documents import Json
from bifrost.evidence import roles
from bifrost.evidence.repository import change_of
from bifrost.evidence.snapshot import Snapshot, git_mode
from bifrost.evidence.store import Blob, BlobReader, Delta, Store
from bifrost.evidence.walk import Listing, is_closed, parents_of, without_implied_folders

# More ignored files than this in one folder make one line, even beside source files.
_MOST_LISTED_PER_FOLDER = 5
_INSTALLED = re.compile(r"(^|/)(node_modules|site-packages|\.?venv/bin)/")
_CACHED = re.compile(r"(^|/)(__pycache__|\.\w*cache|node_modules/\.(?!bin/|pnpm/)[^/]+)(/|$)")


def no_changes() -> Json:
    """The record of a task whose changes were not, or could not be, captured."""
    lists = (
        *("changed_files", "file_stats", "out_of_scope_changes", "changes_not_in_patch"),
        *("git_changes", "erased_work", "verification_changes", "unattributed_changes"),
    )
    return {
        "diff_available": False,
        "additions": 0,
        "deletions": 0,
        "workspace_dirty_before": False,
        "workspace_dirty_after": False,
        "snapshots": None,
        **{name: [] for name in lists},
    }


def in_patch(store: Store, deltas: list[Delta], before: Listing) -> Json:
    files = []
    if deltas:
        with store.reader() as blobs:
            files = [_changed_file(delta, blobs, before) for delta in deltas]
    return {
        "changed_files": files,
        "file_stats": [
            {"path": d.path, "status": d.change, "additions": d.additions, "deletions": d.deletions}
            for d in deltas
        ],
        "additions": sum(delta.additions for delta in deltas),
        "deletions": sum(delta.deletions for delta in deltas),
    }


def _changed_file(delta: Delta, blobs: BlobReader, before: Listing) -> Json:
    def digest(blob: Blob | None) -> str | None:
        return hashlib.sha256(blobs.read(blob)).hexdigest() if blob else None

    return {
        "path": delta.path,
        "change": delta.change,
        **({"old_path": delta.old_path} if delta.change == "renamed" else {}),
        "before_sha256": digest(delta.before),
        "after_sha256": digest(delta.after),
        # git knows only whether a file is executable; undo must not make a private file public.
        **({"before_mode": f"{before[delta.old_path][0]:o}"} if delta.before else {}),
    }


def not_in_patch(before: Snapshot, after: Snapshot, touched: Collection[str]) -> list[Json]:
    """What changed in the repo and the patch cannot carry."""
    found = []
    changed = [p for p in touched if before.listing.get(p) != after.listing.get(p)]
    # The repository's own .git is reported apart, as git_changes.
    for path in without_implied_folders([p for p in changed if not p.startswith(".git/")]):
        if reason := _why_not_carried(path, before, after):
            found.append({**plain(path, before.listing, after.listing), "reason": reason})
            if reason == "ignored" and _sways_tests(path, before.listing):
                found[-1]["sways_tests"] = [path]
    # The patch does not say that a folder's mode changed, whatever else changed in it.
    listed = {entry["path"] for entry in found}
    found += [
        {"path": path, "change": "modified", "reason": "permissions"}
        for path in changed
        if path.endswith("/") and path in before.listing and path in after.listing
        if path not in listed and not path.startswith(".git/")
    ]
    return fold(found, before, after) if found else []


def _why_not_carried(path: str, before: Snapshot, after: Snapshot) -> str | None:
    old, new = before.listing.get(path), after.listing.get(path)
    if path.endswith("/"):
        if new and is_closed(new):
            return "unreadable"
        return "permissions" if old and new else "empty_folder"
    if path in after.left_out:
        return after.left_out[path]
    if old and new and git_mode(old[0]) == git_mode(new[0]) and old[0] != new[0]:
        return None if stat.S_ISLNK(new[0]) else "permissions"
    return None


def _sways_tests(path: str, before: Listing) -> bool:
    """Whether an ignored file is code that a test run loads, and no build's or cache's output."""
    if _CACHED.search(path):
        return False
    folder = path.rpartition("/")[0]
    if _INSTALLED.search(path):
        at_start_up = path.endswith((".pth", "customize.py")) and f"{folder}/" in before
        return path in before or at_start_up
    # In a new folder it is a build's copy of the tests.
    return roles.steers_tests(path) and (not folder or f"{folder}/" in before)


def is_loaded_by_tests(path: str) -> bool:
    """Whether a new file could be code or settings that the next test run takes up."""
    is_code = path.endswith((".py", ".js", ".mjs", ".cjs", ".ts", ".go", ".rs", ".sh"))
    steers = roles.steers_tests(path) and not roles.is_test_data(path)
    return (is_code or steers) and not _CACHED.search(path)


def plain(path: str, before: Listing, after: Listing) -> Json:
    return {"path": path, "change": change_of(before.get(path), after.get(path))}


def fold(entries: list[Json], *snapshots: Snapshot) -> list[Json]:
    """Make one entry of all that lie in a folder with no source, such as node_modules."""
    homes = {p.rpartition("/")[0] + "/" for s in snapshots for p in s.listing if s.holds(p)}
    with_source = homes | {parent for home in homes for parent in parents_of(home)}
    groups: dict[tuple[str, bool], list[Json]] = defaultdict(list)
    for entry in entries:
        path, parents = entry["path"], parents_of(entry["path"])
        top = next((parent for parent in parents if parent not in with_source), None)
        if top or entry.get("reason") == "ignored":
            groups[top or (parents[-1] if parents else "./"), top is not None].append(entry)
        else:
            groups[path, False].append(entry)
    folded = []
    for (folder, whole), members in groups.items():
        # Where nothing is ignored, each entry is there for a reason of its own, and is named.
        bulk = whole and any(member.get("reason") in ("ignored", "git", None) for member in members)
        many = len(members) > (1 if bulk else _MOST_LISTED_PER_FOLDER)
        folded += [_as_one(folder, members)] if many else members
    return sorted(folded, key=lambda entry: entry["path"])


def _as_one(folder: str, members: list[Json]) -> Json:
    changes = {member["change"] for member in members}
    reasons = [member["reason"] for member in members if "reason" in member]
    swaying = [path for member in members for path in member.get("sways_tests", ())]
    return {
        "path": folder,
        "change": changes.pop() if len(changes) == 1 else "modified",
        **({"reason": max(sorted(set(reasons)), key=reasons.count)} if reasons else {}),
        "count": len(members),
        **({"sways_tests": swaying[:_MOST_LISTED_PER_FOLDER]} if swaying else {}),
    }


def lost_for_good(entries: list[Json]) -> list[Json]:
    """Files that were never stored and that no build can make again, now gone."""
    return [
        {"path": entry["path"], "how": "deleted", "restorable": False}
        for entry in entries
        if entry["change"] == "deleted" and entry["reason"] in ("sensitive", "large")
    ]
