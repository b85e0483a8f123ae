"""A task's own change to its folder, from the snapshots, even if the second was never taken."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from bifrost.evidence.folder import Edit, Folder
from bifrost.evidence.generated import is_log_or_report
from bifrost.evidence.store import Store
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.changes import Changes

_SHA1_LENGTH = 40
# For a file that may hold a secret, and whose own permissions were not recorded.
_PRIVATE = 0o600


def first_snapshot(task: Task, repo: Path, changed: Changes) -> tuple[Store, str] | None:
    """The store, and the tree from before the agent. None if no agent got to work."""
    if trees := changed["snapshots"]:
        return Store(task.spool, trees["store"]), trees["before"]
    before = task.load_if_sound(stored.WORKSPACE_BEFORE)
    if before is None or not task.has("prompt.md"):
        return None
    object_format = "sha1" if len(before["tree"]) == _SHA1_LENGTH else "sha256"
    return Store.for_repo(task.spool, repo, object_format), before["tree"]


def edits(folder: Folder, before: str, changed: Changes) -> list[Edit]:
    """With the old files' permissions. Without a second snapshot, the folder stands in for it."""
    if not (trees := changed["snapshots"]):
        return _since(folder, before, None)
    files = changed["changed_files"]
    modes = {file.get("old_path", file["path"]): file.get("before_mode", "") for file in files}
    return _between(folder, before, trees["after"], modes)


def backed_up(folder: Folder, changed: Changes) -> list[Edit]:
    """What a task in place did to the user's files that no patch carries."""
    if not (backups := changed.get("backups")):
        return []
    found = _between(folder, backups["before"], backups["after"], backups["modes"])
    return [edit for edit in found if edit.path in backups["modes"]]


def in_place(task: Task, folder: Folder, own: list[Edit], changed: Changes) -> list[Edit]:
    """All that undo takes back for a task in place. `own` are the edits of its patch."""
    others = backed_up(folder, changed)
    began = task.load_if_sound(stored.WORKSPACE_BEFORE)
    if not changed["snapshots"] and began and "backup" in began:
        others = _since(folder, began["backup"], _PRIVATE)
    by_path = {edit.path: edit for edit in own}
    # Before there were backups, only an ignored file that was moved into the patch had a copy.
    for path, source in changed.get("moved_from", {}).items():
        others.append(Edit(source, by_path[path].new, None, folder.permissions(path)))
    for edit in others:  # The tests may have rewritten a file of the patch.
        by_path[edit.path] = replace(by_path.get(edit.path, edit), new=edit.new)
    return list(by_path.values())


def doubtful(changed: Changes) -> set[str]:
    """The files whose last version may be the user's, and so must outlast an undo."""
    modes = changed["backups"]["modes"] if "backups" in changed else {}
    return {
        *(path for path in modes if not is_log_or_report(path)),
        *changed.get("not_named", ()),
        *changed.get("possible_saves", ()),
        *changed.get("moved_from", ()),
    }


def _between(folder: Folder, before: str, after: str, modes: Mapping[str, str]) -> list[Edit]:
    permissions = {path: int(mode, 8) & 0o7777 for path, mode in modes.items() if mode[:2] == "10"}
    deltas = folder.store.deltas(before, after)
    return [Edit(d.path, d.before, d.after, permissions.get(d.path)) for d in deltas]


def _since(folder: Folder, tree: str, permissions: int | None) -> list[Edit]:
    edits = (
        Edit(path, old, folder.at(path), permissions)
        for path, old in folder.store.files(tree).items()
    )
    return [edit for edit in edits if edit.old != edit.new]
