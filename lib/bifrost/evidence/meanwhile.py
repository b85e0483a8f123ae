"""What a checkout, a pull, a rebase or a stash changed in the folder while a task ran there.

That is not the agent's work. It is put into the first snapshot, and so drops out of the patch.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from bifrost.evidence import as_committed, uncommitted, users_git
from bifrost.evidence.folder import Edit, Folder
from bifrost.evidence.git import GitError
from bifrost.evidence.recorder_state import State
from bifrost.evidence.rewind import Rewinder
from bifrost.evidence.snapshot import Snapshot
from bifrost.evidence.store import Store
from bifrost.evidence.uncommitted import Work
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.changes import GitState


@dataclass(frozen=True)
class Meanwhile:
    # The first snapshot, as if git had done it before the task.
    before: Snapshot
    # The user's uncommitted work in that, but for what they have stashed or committed since.
    work: Work | None
    # The files that are just as git left them.
    by_git: set[str]


def of(task: Task, state: State, after: GitState) -> Meanwhile | None:
    folder = Folder(Path(state.folder), Store(task.spool, state.store))
    if not state.isolated:
        # If git cannot say, as after a gc, all of it stays in the patch.
        with suppress(GitError), folder.store.reader(state.git.borrowing) as blobs:
            return _find(task, state, after, Rewinder(task.id, folder, blobs))
    return None


def _find(task: Task, state: State, after: GitState, rewinder: Rewinder) -> Meanwhile | None:
    git, folder, blobs = state.git, rewinder.folder, rewinder.blobs
    found, work = git.repository, git.work
    if not found or not work:
        return None
    committed = git.between(git.before["head"], after["head"])
    moved = committed.keys() & state.touched
    if moved:
        own = users_git.authored(found, git.before, after, git.began, out_of_reach=git.out_of_reach)
        moved = {path for path in moved if found.prefix_of(folder.root) + path not in own}
    saved = {}
    if git.out_of_reach and work.files:
        saved = users_git.saved_meanwhile(found, folder.root, git.before, after)
    if not moved and not saved:
        return None

    made = {d.path: d for d in folder.store.deltas(state.before.tree, state.current.tree)}
    put_away = {
        path
        for path in made.keys() & saved.keys()
        if uncommitted.fate(work, made[path], blobs)
        for blob in saved[path]
        if blob is None or not uncommitted.fate(work, replace(made[path], after=blob), blobs)
    }
    at_head = {
        path: committed[path].after if path in committed else work.committed(path)
        for path in put_away | moved - work.files.keys()
    }
    by_git = as_committed.among([p for p in at_head if at_head[p]], folder.root, task.scratch)
    by_git |= {path for path in at_head if not at_head[path] and path not in state.current.listing}
    edits = []
    for path in made.keys() & (moved | put_away):
        was, now = made[path].before, made[path].after
        if path in by_git or path in put_away:
            edits.append(Edit(path, was, now if path in by_git else at_head[path]))
        elif rewinder.has(old := committed[path].before, new := committed[path].after, now):
            edits.append(Edit(path, was, rewinder.without(new, old, was)))
    before = rewinder.amended(state.before, edits)
    if moved:
        _move_the_start(task, after, is_ahead=len(moved) < len(committed))
    files = {path: was for path, was in work.files.items() if path not in put_away}
    for path in moved & files.keys():
        files[path] = (blob.mode, blob.id) if (blob := committed[path].after) else None
    return Meanwhile(before, Work(files, work.converted), by_git)


def _move_the_start(task: Task, after: GitState, *, is_ahead: bool) -> None:
    """The patch is now a change to the new commit, which may be ahead of the first snapshot."""
    if start := task.load_if_sound(stored.START):
        start["commit"] = after["head"]
        start["branch"] = after["branch"] and after["branch"].removeprefix("refs/heads/")
        start["uncommitted"] |= is_ahead
        task.save(stored.START, start)
