"""What the user may have saved that now exists nowhere but with a task in the spool."""

from dataclasses import dataclass
from pathlib import Path

from bifrost.evidence import footprint, history, own_change
from bifrost.evidence.folder import Folder
from bifrost.evidence.git import Git
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.changes import Changes


@dataclass(frozen=True)
class OnlyCopy:
    path: str
    blob_id: str
    # Work that was taken away whole, as against an earlier version of what is still there.
    is_lost_work: bool


def held_by(task: Task, repo: Path, *, in_place: bool) -> list[OnlyCopy]:
    """Each version that the agent or a write replaced, unless the folder or its git has it."""
    changed = task.load_if_sound(stored.CHANGES)
    if not changed or not (history.names(task) or (in_place and _may_hold_work(task, changed))):
        return []
    first = own_change.first_snapshot(task, repo, changed)
    if not first or not first[0].has(first[1]):
        return []
    folder = Folder(repo, first[0])
    own = own_change.edits(folder, first[1], changed) if in_place or changed["snapshots"] else []
    own = own_change.in_place(task, folder, own, changed) if in_place else own
    written = footprint.of(task, own, in_place=in_place).journalled
    erased = {entry["path"] for entry in changed["erased_work"]}
    is_unchecked = not changed["snapshots"] or "erased_work" in changed.get("not_checked", ())
    doubtful = own_change.doubtful(changed)
    replaced = {
        (edit.path, edit.old.id): edit.path in erased or is_unchecked
        for edit in (own if in_place else ())
        if edit.old
    }
    # What a worktree's agent wrote, and what apply merged, the user never saved.
    ours = set() if in_place else {edit.new.id for edit in own if edit.new}
    for edit in written:
        if edit.old and edit.old.id not in ours:
            replaced.setdefault((edit.path, edit.old.id), edit.path in doubtful)
    if not replaced:
        return []
    in_folder = {now.id for edit in (*own, *written) if (now := folder.at(edit.path))}
    absent = Git(repo).missing({name for _, name in replaced} - in_folder - {folder.id_of(b"")})
    return [OnlyCopy(path, name, lost) for (path, name), lost in replaced.items() if name in absent]


def _may_hold_work(task: Task, changed: Changes) -> bool:
    """Unless the task changed nothing, or began with everything committed."""
    if not changed["snapshots"] or "not_checked" in changed or "backups" in changed:
        return True
    git_before = task.load_if_sound(stored.GIT_BEFORE)
    is_committed = git_before and git_before["head"] and not changed["workspace_dirty_before"]
    return bool(changed["changed_files"]) and not is_committed
