"""The user's git repository, which we only ever read: its refs, and what steers it."""

import hashlib
import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bifrost.base.files import sha256_of
from bifrost.base.system.files import relative
from bifrost.evidence.git import Git, GitError
from bifrost.evidence.walk import walk
from bifrost.spool.records.changes import Change, GitChange, GitFolders, GitState

# What makes git run programs, or look somewhere else.
_STEERING_FILES = (
    "config",
    "config.worktree",
    "commondir",
    "info/attributes",
    "info/exclude",
    "info/grafts",
    "info/sparse-checkout",
    "objects/info/alternates",
)


@dataclass(frozen=True)
class Repository:
    top: Path
    git_dir: Path
    common_dir: Path
    object_format: str

    def prefix_of(self, folder: Path) -> str:
        return "" if folder == self.top else f"{folder.relative_to(self.top).as_posix()}/"

    @property
    def git(self) -> Git:
        """For questions that need no work tree."""
        return Git(self.git_dir, {"GIT_DIR": "."})

    def as_record(self) -> GitFolders:
        return {
            "top": str(self.top),
            "git_dir": str(self.git_dir),
            "common_dir": str(self.common_dir),
            "object_format": self.object_format,
        }

    @classmethod
    def from_record(cls, saved: GitFolders) -> "Repository":
        folders = Path(saved["top"]), Path(saved["git_dir"]), Path(saved["common_dir"])
        return cls(*folders, saved["object_format"])


def locate(folder: Path) -> Repository | None:
    """The repository that `folder` belongs to. One that ignores the folder does not count."""
    questions = ("--show-toplevel", "--git-dir", "--git-common-dir")
    try:
        output = Git(folder).run("rev-parse", *questions, "--show-object-format")
        top, git_dir, common_dir, object_format = os.fsdecode(output).split("\n")[:-1]
        found = Repository(
            Path(top), (folder / git_dir).resolve(), (folder / common_dir).resolve(), object_format
        )
        if prefix := found.prefix_of(folder):
            return None if Git(found.top).ask("check-ignore", "--", f"./{prefix[:-1]}") else found
    except (GitError, ValueError, FileNotFoundError, NotADirectoryError):
        return None
    return found


def tracked_though_ignored(folder: Path) -> set[str]:
    return set(tracked(folder, "-c", "-i", "--exclude-standard"))


def ignored_in(folder: Path) -> list[str]:
    """A folder that is ignored whole stands for its files, and ends in a slash."""
    return tracked(folder, "--others", "--ignored", "--exclude-standard", "--directory")


def tracked(folder: Path, *options: str) -> list[str]:
    with suppress(GitError):
        return Git(folder).fields("--literal-pathspecs", "ls-files", "-z", *options)
    return []


def state_of(repository: Repository | None) -> GitState:
    """What git-before.json and git-after.json hold."""
    if repository is None or not repository.git_dir.is_dir():
        return {"repository": None, "head": None, "branch": None, "refs": {}, "steering": {}}
    refs, branch = {}, None
    with suppress(GitError):
        branch = repository.git.ask("symbolic-ref", "--quiet", "HEAD") or None
    with suppress(GitError):
        lines = repository.git.run("show-ref", "--head").splitlines()
        refs = {os.fsdecode(name): sha.decode() for sha, name in map(bytes.split, lines)}
    return {
        "repository": repository.as_record(),
        "head": refs.pop("HEAD", None),
        "branch": branch,
        "refs": refs,
        "steering": steering(repository),
    }


def steering(repository: Repository) -> dict[str, str]:
    marks = {}
    for home in {repository.git_dir, repository.common_dir}:
        hooks = [f"hooks/{name}" for name in walk(home / "hooks") if not name.endswith("/")]
        submodules = [f"modules/{name}" for name in _submodule_steering(home / "modules")]
        for name in (*_STEERING_FILES, *hooks, *submodules):
            if mark := content_mark(home / name):
                marks[relative(home / name, repository.top)] = mark
    return marks


def _submodule_steering(modules: Path) -> list[str]:
    found = []
    for parent, children, names in os.walk(modules):
        children[:] = [name for name in children if name not in ("objects", "refs", "logs")]
        steering = names if Path(parent).name == "hooks" else set(names) & set(_STEERING_FILES)
        found += [relative(Path(parent, name), modules) for name in steering]
    return found


def content_mark(path: Path) -> str | None:
    """Content, not times: git rewrites its config unchanged."""
    try:
        mode = path.lstat().st_mode
        target = os.readlink(path) if stat.S_ISLNK(mode) else ""
    except OSError:
        return None
    return hashlib.sha256(os.fsencode(f"{mode} {target} {sha256_of(path)}")).hexdigest()


def changes_between(before: GitState, after: GitState) -> list[GitChange]:
    """Moves of HEAD and refs, and changes to what steers git."""
    if bool(before["repository"]) != bool(after["repository"]):
        change = change_of(before["repository"], after["repository"])
        return [{"kind": "repository", "name": ".git", "change": change}]
    changes: list[GitChange] = []
    for kind in ("head", "branch"):
        if (old := before[kind]) != (new := after[kind]):
            changes.append(
                {"kind": kind, "name": "HEAD", "change": "modified", "from": old, "to": new}
            )
    for name, old, new in _differences(before["refs"], after["refs"]):
        change = change_of(old, new)
        changes.append({"kind": "ref", "name": name, "change": change, "from": old, "to": new})
    for name, old, new in _differences(before["steering"], after["steering"]):
        changes.append({"kind": "steering", "name": name, "change": change_of(old, new)})
    return changes


def _differences(
    before: dict[str, str], after: dict[str, str]
) -> list[tuple[str, str | None, str | None]]:
    pairs = ((name, before.get(name), after.get(name)) for name in sorted(before | after))
    return [(name, old, new) for name, old, new in pairs if old != new]


def change_of(old: object, new: object) -> Change:
    return "added" if old is None else "deleted" if new is None else "modified"
