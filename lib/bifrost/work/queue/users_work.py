"""What the user has done in a task's worktree since the task ended, and has nowhere else.

`accept` names it, `reject` sets it aside, and `prune` keeps it.
"""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from bifrost.evidence.folder import UNFIT, Folder
from bifrost.evidence.generated import Generated
from bifrost.evidence.git import Git, GitError
from bifrost.evidence.store import Store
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
    found, runtime = Found(), task.load_if_sound(stored.RUNTIME) if folder.is_dir() else None
    if runtime is None:
        return found
    top, *inner = Path(runtime["folder"].rpartition(task.id)[2]).parts[1:]
    here, repo = "/".join((top, *inner, "")), status.request_or_stand_in(task).repo
    users_top = (repo, *repo.parents)[len(inner)]
    ended = status.as_stored(task).get("finished_at")
    ended_ns = datetime.fromisoformat(ended).timestamp() * 1e9 if ended else 0
    changed = task.load_if_sound(stored.CHANGES)
    trees = changed and changed["snapshots"]
    store = Store(task.spool, trees["store"] if trees else "-sha1")
    result = store.files(trees["after"]) if trees and store.has(trees["after"]) else {}
    result = {here + path: blob for path, blob in result.items()}
    beside = {here + c["path"] for c in changed["changes_not_in_patch"]} if changed else set()
    beside |= {f"{top}/{c['path']}" for c in changed["out_of_scope_changes"]} if changed else set()

    listing, used_repositories = walk(folder), set()
    made_by_tools = Generated(folder, listing, result.keys)
    for path, (_, _, modified_ns, changed_ns, _) in listing.items():
        if path.endswith("/") or path in made_by_tools:
            continue
        home, is_in_git, _ = path.partition("/.git/")
        if is_in_git and changed_ns > ended_ns:
            used_repositories.add(home)
        if is_in_git and home == top:
            continue
        forms = {form for p in (path, *parents_of(path)) for form in (p, p.rstrip("/"))}
        is_leftover = not path.startswith(f"{top}/") or not beside.isdisjoint(forms)
        # No program can set a file's change time back, but moving it aside has renewed that.
        is_moved = is_leftover and folder == kept_folder(task)
        if not is_in_git and (modified_ns if is_moved else changed_ns) > ended_ns:
            now = Folder(folder, store).at(path)
            elsewhere = result.get(path), Folder(users_top, store).at(path.partition("/")[2])
            if now == UNFIT or now not in elsewhere:
                found.files.append(path)
                continue
        if is_leftover:
            found.leftovers.append(path)
    for home in sorted(used_repositories):
        found.commits += _new_commits(task, folder / home, users_top / home.partition("/")[2])
    found.files.sort()
    return found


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
