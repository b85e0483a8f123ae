"""Moving one of the user's branches, and with it their folder if it is checked out there."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from bifrost.base.errors import BifrostError, Blocked
from bifrost.base.spelling import Spellings, folded, folds_case
from bifrost.base.text import listed
from bifrost.evidence import placement, respelling
from bifrost.evidence.folder import UNFIT, Edit, Folder
from bifrost.evidence.git import GitError
from bifrost.evidence.store import entries
from bifrost.spool import locks
from bifrost.work.queue import admission
from bifrost.work.review import writer
from bifrost.work.review.deciding import merging, trees
from bifrost.work.review.deciding.users_repo import UsersRepo
from bifrost.work.review.recorded import Recorded

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
# Tasks in the order in which they land, each with its commit.
Arrivals = Sequence[tuple[Recorded, str]]


def is_checked_out(repo: UsersRepo, branch: str) -> bool:
    """Refuses a branch that is in use in any other way."""
    ref, found = f"refs/heads/{branch}", repo.found
    # Where a disk folds names, git would take one branch's file for the other's.
    refs = repo.ask("for-each-ref", "--format=%(refname)", "refs/heads").splitlines()
    for other in refs if ref not in refs else ():
        if folded(other) == folded(ref) and folds_case(found.common_dir):
            name = other.removeprefix("refs/heads/")
            raise Blocked("branch_in_use", f"This disk takes {branch} for {name}.", f"Name {name}.")
    # No git command says which branch a rebase will move.
    notes = ("rebase-*/head-name", "worktrees/*/rebase-*/head-name")
    rebased = (path for pattern in notes for path in found.common_dir.glob(pattern))
    if any(os.fsdecode(path.read_bytes()).strip() == ref for path in rebased):
        raise Blocked("branch_in_use", f"{branch} is being rebased.", "Finish that first.")
    if repo.ask("symbolic-ref", "--quiet", "HEAD") == ref:
        if any(map(repo.commit_named, _UNFINISHED)):
            raise Blocked("branch_in_use", f"A merge into {branch} is open.", "Finish that first.")
        return True
    for line in repo.ask("for-each-ref", "--format=%(refname) %(worktreepath)", ref).splitlines():
        name, _, place = line.partition(" ")
        if name == ref and place:
            raise Blocked(
                "branch_in_use",
                f"{branch} is checked out in {place}.",
                "Accept without --into, and merge the new branch there.",
            )
    return False


def set_ref(repo: UsersRepo, branch: str, old: str | None, new: str, why: str) -> None:
    """Only if nobody else has moved or made it."""
    logged = ("--create-reflog", "-m", f"bifrost: {why}")
    repo.run("update-ref", *logged, f"refs/heads/{branch}", new, old or "")


def before_it_landed(repo: UsersRepo, branch: str, task_id: str, own: str | None) -> str | None:
    """What the branch held before this task, by its reflog. `own` is the task's commit there."""
    ref = f"refs/heads/{branch}"
    moves = repo.ask("log", "-g", "--no-show-signature", "--format=%gs", ref).splitlines()
    if moves[:1] == [f"bifrost: accept {task_id}"]:
        return repo.tip(f"{branch}@{{1}}")
    batches = (each.split()[2:] for each in moves if each.startswith("bifrost: accept "))
    is_of_a_batch = any(task_id in batch and len(batch) > 1 for batch in batches)
    return repo.commit_named(f"{own}^") if own and is_of_a_batch else None


def set_index_and_ref(repo: UsersRepo, branch: str, old: str, new: str, why: str) -> None:
    """What the user has staged in other files stays staged."""
    repo.run("read-tree", "-m", "-i", old, new)
    try:
        set_ref(repo, branch, old, new, why)
    except GitError:
        repo.run("read-tree", "-m", "-i", new, old)
        raise
    with suppress(GitError):  # It only spares the user's next `git status` some reading.
        repo.in_folder(repo.found.top).ask("update-index", "-q", "--refresh")


def refuse_if_watched(recorded: Recorded) -> None:
    """Without the sandbox, a task in place is blamed for any change in the workspace."""
    config = recorded.config
    if any(queued.area == config.workspace for queued in admission.running_tasks(config)):
        admission.require_idle(config, recorded.request.repo)


def move(repo: UsersRepo, branch: str, old: str | None, arrivals: Arrivals) -> bool:
    """In one step, to the last of the commits. False if someone else was first."""
    recorded, new = arrivals[-1]
    why = " ".join(["accept", *(each.task.id for each, _ in arrivals)])
    try:
        if old and is_checked_out(repo, branch):
            _fast_forward(repo, branch, old, arrivals, why)
        else:
            with locks.lock(recorded.task.spool, "queue"):
                refuse_if_watched(recorded)
                set_ref(repo, branch, old, new, why)
    except GitError as error:
        if repo.tip(branch) == old:
            raise BifrostError(f"Nothing was changed. {error}") from None
        return False
    return True


def require_room(repo: UsersRepo, recorded: Recorded, old: str, new: str) -> None:
    """Like git, refuse a fast-forward that would write over uncommitted work."""
    _require_unstaged(repo, old, new)
    _edits_for(repo, recorded, old, new)


def _fast_forward(repo: UsersRepo, branch: str, old: str, arrivals: Arrivals, why: str) -> None:
    """Files first and the ref last, so that after a kill the same command finishes the job.

    Each task writes its own files, so that each can be undone by itself.
    """
    with writer.opened(arrivals[0][0]) as first:
        if not is_checked_out(repo, branch) or repo.tip(branch) != old:
            raise GitError(f"{branch} has moved.")
        _require_unstaged(repo, old, new := arrivals[-1][1])
        parent, so_far = old, list[tuple[Recorded, writer.Written]]()
        try:
            for recorded, commit in arrivals:
                writing = first if parent == old else writer.Writer(recorded)
                edits, contents = _edits_for(repo, recorded, parent, commit)
                placed, parent = writing.placement, commit
                if edits or (placed.is_unsettled and placed.operation == "accept"):
                    written = writing.write("accept", edits, (), contents)
                    so_far.append((recorded, written))
                    if written.left:
                        raise _in_the_way([left["path"] for left in written.left])
            set_index_and_ref(repo, branch, old, new, why)
        except BifrostError:
            for recorded, written in reversed(so_far):
                if written.done:
                    writer.Writer(recorded).withdraw(written)
            raise


def _require_unstaged(repo: UsersRepo, old: str, new: str) -> None:
    try:
        repo.run("read-tree", "-m", "-i", "--dry-run", old, new)
    except GitError as error:
        remedy = "Commit or unstage what is staged there, and accept again."
        raise Blocked("local_changes", f"Nothing was changed. {error}", remedy) from None


def _edits_for(
    repo: UsersRepo, recorded: Recorded, old: str, new: str
) -> tuple[list[Edit], dict[str, bytes]]:
    """What a fast-forward writes."""
    prefix, folder = repo.found.prefix_of(recorded.request.repo), recorded.folder
    sparse = {line[2:] for line in repo.fields("ls-files", "-z", "-t") if line[0] == "S"}
    paths = [
        path
        for path in trees.differing(repo, old, new)
        if path not in sparse or os.path.lexists(repo.found.top / path)
    ]
    if outside := [path for path in paths if not path.startswith(prefix)]:
        raise _in_the_way(outside)
    files = entries(repo, new)
    wanted = Folder(trees.checked_out(repo, new, files.keys() & paths), folder.store)
    spelt = respelling.matched(
        paths, Spellings(repo.found.top).of, lambda: (entries(repo, old), files)
    )
    on_disk = {path.removeprefix(prefix): spelt[path].removeprefix(prefix) for path in paths}
    edits: list[Edit] = []
    contents: dict[str, bytes] = {}
    for path in paths:
        name = path.removeprefix(prefix)
        blob, content = wanted.read(path) if path in files else (None, b"")
        if (now := folder.at(on_disk[name])) != blob:
            edits.append(Edit(name, now, blob))
            contents |= {blob.id: content} if blob else {}
    unfit, edited = _as_edited(repo, folder, prefix, old, edits)
    touched = unfit | {path.removeprefix(prefix) for path in trees.differing(repo, old, edited)}
    state = placement.of(recorded.task).state
    # With the task's change in the folder already, the rest of such a file stays uncommitted.
    was_put_in = state == "in" or (recorded.in_place and state == "as_it_ended")
    sides = map(repo.tree_of, (edited, old, new))
    if touched and (not was_put_in or (edited != old and merging.lacks(repo, *sides))):
        raise _in_the_way(sorted(touched))
    return [replace(e, path=on_disk[e.path]) for e in edits if e.path not in touched], contents


def _as_edited(
    repo: UsersRepo, folder: Folder, prefix: str, old: str, edits: Collection[Edit]
) -> tuple[set[str], str]:
    """Of the files to be written: those that cannot be read, and `old` with the user's versions."""
    committed = entries(repo, old)
    unfit = {edit.path for edit in edits if edit.old == UNFIT}
    # Through `git add`, since line ends and filters may be all that differs.
    files = (
        (prefix + edit.path, edit.old.mode, folder.read(edit.path)[1])
        for edit in edits
        if edit.old and edit.old not in (UNFIT, committed.get(prefix + edit.path))
    )
    return unfit, trees.with_files(repo, old, (), files)


def _in_the_way(paths: list[str]) -> Blocked:
    return Blocked(
        "local_changes",
        f"Nothing was changed, since your own work is in the way: {listed(paths)}.",
        "Commit or stash it and accept again, or accept without --into.",
    )
