"""The user's git repository, which we only ever read: its refs, and what steers it."""

import hashlib
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bifrost.base.files import sha256_of
from bifrost.base.system.files import relative
from bifrost.evidence.git import Git, GitError
from bifrost.evidence.walk import differing, walk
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
        "steering": _steering(repository),
    }


def _steering(repository: Repository) -> dict[str, str]:
    places = (
        home / name
        for home in {repository.git_dir, repository.common_dir}
        for name in (*_STEERING_FILES, "hooks", *_submodule_steering(home))
    )
    return marks(places, repository.top)


def marks(places: Iterable[Path], top: Path) -> dict[str, str]:
    """A fingerprint of the content of each file at or under `places`, by its path from `top`."""
    found = {}
    for place in places:
        for path in (place, *(place / name for name in _inside(place))):
            with suppress(OSError):
                mode = path.lstat().st_mode
                target = os.readlink(path) if stat.S_ISLNK(mode) else ""
                if not stat.S_ISDIR(mode):
                    # Content, not times: git rewrites its config unchanged.
                    facts = os.fsencode(f"{mode} {target} {sha256_of(path)}")
                    found[relative(path, top)] = hashlib.sha256(facts).hexdigest()
    return found


def _inside(place: Path) -> Iterable[str]:
    with suppress(OSError):
        return walk(place)
    return ()


def _submodule_steering(home: Path) -> list[str]:
    found = []
    for parent, children, names in os.walk(home / "modules"):
        children[:] = [name for name in children if name not in ("objects", "refs", "logs")]
        steering = names if Path(parent).name == "hooks" else set(names) & set(_STEERING_FILES)
        found += [relative(Path(parent, name), home) for name in steering]
    return found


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
    for name in sorted(differing(before["refs"], after["refs"])):
        old, new = before["refs"].get(name), after["refs"].get(name)
        change = change_of(old, new)
        changes.append({"kind": "ref", "name": name, "change": change, "from": old, "to": new})
    for name in sorted(differing(before["steering"], after["steering"])):
        change = change_of(before["steering"].get(name), after["steering"].get(name))
        changes.append({"kind": "steering", "name": name, "change": change})
    return changes


def change_of(old: object, new: object) -> Change:
    return "added" if old is None else "deleted" if new is None else "modified"
