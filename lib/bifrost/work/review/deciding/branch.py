"""Moving one of the user's branches, and with it their folder if it is checked out there."""

import os
from collections.abc import Collection
from contextlib import suppress

from bifrost.base.errors import BifrostError, Blocked
from bifrost.base.text import listed
from bifrost.evidence import placement
from bifrost.evidence.folder import UNFIT, Edit, Folder
from bifrost.evidence.git import GitError
from bifrost.evidence.store import entries
from bifrost.work.review import writer
from bifrost.work.review.deciding import merging, trees
from bifrost.work.review.deciding.users_repo import UsersRepo
from bifrost.work.review.recorded import Recorded

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")


def is_checked_out(repo: UsersRepo, branch: str) -> bool:
    """Refuses a branch that is in use in any other way."""
    ref, found = f"refs/heads/{branch}", repo.found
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


def before_last_move(repo: UsersRepo, branch: str, why: str) -> str | None:
    """Where the branch stood before its last move, if `set_ref` made that for this reason."""
    last = repo.ask(
        "log", "-g", "-1", "--no-show-signature", "--format=%gs", f"refs/heads/{branch}"
    )
    return repo.tip(f"{branch}@{{1}}") if last == f"bifrost: {why}" else None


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


def fast_forward(
    repo: UsersRepo, recorded: Recorded, branch: str, old: str, new: str, why: str
) -> None:
    """Files first and the ref last, so that after a kill the same command finishes the job."""
    with writer.opened(recorded) as writing:
        if not is_checked_out(repo, branch) or repo.tip(branch) != old:
            raise GitError(f"{branch} has moved.")
        edits, contents = edits_for(repo, recorded, old, new)
        goes_on = writing.placement.is_unsettled and writing.placement.operation == "accept"
        written = writing.write("accept", edits, (), contents) if edits or goes_on else None
        try:
            if written and written.left:
                raise _in_the_way([left["path"] for left in written.left])
            set_index_and_ref(repo, branch, old, new, why)
        except BifrostError:
            if written and written.done:
                writer.Writer(recorded).withdraw(written)
            raise


def edits_for(
    repo: UsersRepo, recorded: Recorded, old: str, new: str
) -> tuple[list[Edit], dict[str, bytes]]:
    """What a fast-forward writes. Like git, it refuses to write over uncommitted work."""
    prefix, folder = repo.found.prefix_of(recorded.request.repo), recorded.folder
    try:
        repo.run("read-tree", "-m", "-i", "--dry-run", old, new)
    except GitError as error:
        remedy = "Commit or unstage what is staged there, and accept again."
        raise Blocked("local_changes", f"Nothing was changed. {error}", remedy) from None
    sparse = {line[2:] for line in repo.fields("ls-files", "-z", "-t") if line[0] == "S"}
    paths = [
        path
        for path in trees.differing(repo, old, new)
        if path not in sparse or os.path.lexists(repo.found.top / path)
    ]
    if outside := [path for path in paths if not path.startswith(prefix)]:
        raise _in_the_way(outside)
    wanted = Folder(trees.checked_out(repo, new, entries(repo, new).keys() & paths), folder.store)
    edits: list[Edit] = []
    contents: dict[str, bytes] = {}
    for path in paths:
        name, (blob, content) = path.removeprefix(prefix), wanted.read(path)
        if (now := folder.at(name)) != blob:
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
    return [edit for edit in edits if edit.path not in touched], contents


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
