"""What the user has done in a task's worktree since the task ended, and has nowhere else.

`accept` names it, `reject` sets it aside, and `prune` keeps it.
"""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from bifrost.evidence.folder import UNFIT, Folder
from bifrost.evidence.generated import Generated, is_disposable
from bifrost.evidence.git import Git, GitError
from bifrost.evidence.store import Blob, Store
from bifrost.evidence.walk import parents_of, walk
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.work.task import status


@dataclass
class Found:
    # By path from the folder that was searched.
    files: list[str] = field(default_factory=list)
    # Commits and stashes, each as a person would name it.
    commits: list[str] = field(default_factory=list)
    # Not the user's: what the agent wrote beside its patch.
    leftovers: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [*self.commits, *self.files]


def kept_folder(task: Task) -> Path:
    """Where `reject` moves the files that exist nowhere else."""
    return task.spool.worktree(f"{task.id}.kept")


def of(task: Task) -> dict[Path, list[str]]:
    """The names of the user's work, by the folder that has it."""
    folders = task.spool.worktree(task.id), kept_folder(task)
    return {folder: names for folder in folders if (names := search(task, folder).names)}


def search(task: Task, folder: Path) -> Found:
    found, repo = Found(), status.request_or_stand_in(task).repo
    if not folder.is_dir():
        return found
    # A worktree holds one checkout, `top`. The task may have had only a folder of it, `here`.
    runtime = task.load_if_sound(stored.RUNTIME)
    top, *inner = (
        Path(runtime["folder"].rpartition(task.id)[2]).parts[1:] if runtime else [repo.name]
    )
    here, users_top = "/".join((top, *inner, "")), (repo, *repo.parents)[len(inner)]
    store, result, beside = _left_by_the_agent(task, repo, top, here)
    ended = status.as_stored(task).get("finished_at")
    ended_ns = datetime.fromisoformat(ended).timestamp() * 1e9 if ended else 0
    listing, used_checkouts = walk(folder), set()
    generated, is_kept = Generated(folder, listing, result.keys), folder == kept_folder(task)
    for path, (_, _, modified_ns, changed_ns, _) in sorted(listing.items()):
        checkout, is_in_git, _ = path.partition("/.git/")
        if path.endswith("/") or is_disposable(path, generated, ignored=False):
            continue
        if is_in_git and changed_ns > ended_ns:
            used_checkouts.add(checkout)
        is_leftover = not path.startswith(f"{top}/") or any(
            each.rstrip("/") in beside for each in (path, *parents_of(path))
        )
        # No program can set a file's change time back, but moving it aside has renewed that.
        if not is_in_git and (modified_ns if is_kept and is_leftover else changed_ns) > ended_ns:
            now = Folder(folder, store).at(path)
            elsewhere = result.get(path), Folder(users_top, store).at(path.partition("/")[2])
            if now == UNFIT or now not in elsewhere:
                found.files.append(path)
                continue
        if is_leftover and path not in generated and not path.startswith(f"{top}/.git/"):
            found.leftovers.append(path)
    for checkout in sorted(used_checkouts):
        found.commits += _new_commits(
            task, folder / checkout, users_top / checkout.partition("/")[2]
        )
    return found


def _left_by_the_agent(
    task: Task, repo: Path, top: str, here: str
) -> tuple[Store, dict[str, Blob], set[str]]:
    """The task's store, the files of its last snapshot, and the paths that its patch lacks."""
    changed = task.load_if_sound(stored.CHANGES)
    if not changed or not (trees := changed["snapshots"]):
        return Store.for_repo(task.spool, repo, "sha1"), {}, set()
    store = Store(task.spool, trees["store"])
    files = store.files(trees["after"]) if store.has(trees["after"]) else {}
    beside = [here + change["path"] for change in changed["changes_not_in_patch"]]
    beside += [f"{top}/{change['path']}" for change in changed["out_of_scope_changes"]]
    return store, {here + p: blob for p, blob in files.items()}, {p.rstrip("/") for p in beside}


def _new_commits(task: Task, checkout: Path, users: Path) -> list[str]:
    """The reflogs hold older stashes, and commits that no branch has."""
    then = task.load_if_sound(stored.GIT_AFTER)
    known = {then["head"], *then["refs"].values()} if then else set()
    asked = ("rev-list", "--all", "--reflog", "--oneline", "--no-abbrev", "--ignore-missing")
    feed = "".join(f"^{commit}\n" for commit in known if commit).encode()
    try:
        lines = Git(checkout / ".git", {"GIT_DIR": "."}).ask(*asked, "--stdin", feed=feed)
    except GitError:
        return [f"whatever is committed in {checkout.name}"]
    subjects = dict(line.partition(" ")[::2] for line in lines.split("\n") if line)
    only_here = Git(users).missing(subjects)
    return [f"commit {name[:10]} ({text})" for name, text in subjects.items() if name in only_here]
