"""Two places to read code from. Paths count from the workspace in both, and pass its guard."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.files import read_small
from bifrost.evidence import git_settings
from bifrost.evidence.git import Git, GitError
from bifrost.evidence.repository import locate
from bifrost.evidence.store import SUBMODULE, SYMLINK, Blob, BlobReader, Store
from bifrost.guard.paths import FolderItem
from bifrost.spool import stored
from bifrost.spool.layout import Spool
from bifrost.work.task.request import Request, workspace_of


@contextmanager
def tree_of(config: Config, task_id: str | None) -> Iterator["Tree"]:
    if task_id is None:
        yield WorkspaceTree(config)
        return
    task = Spool(config.spool_dir).get(task_id)
    if not task.ended:
        raise BifrostError(f"The task is still {task.state}.", "Call wait_for_task first.")
    trees = task.load(stored.CHANGES)["snapshots"]
    if not trees or not (store := Store(task.spool, trees["store"])).has(trees["after"]):
        raise BifrostError("No result is stored for that task.", "Leave task_id out.")
    with store.reader() as blobs:
        yield ResultTree(config, Request.of(task).repo, store.files(trees["after"]), blobs)


class WorkspaceTree:
    # Where to look when no path is given.
    top = "."

    def __init__(self, config: Config) -> None:
        self._workspace = workspace_of(config)

    def entries(self, folder: str) -> list[FolderItem]:
        return self._workspace.entries(folder)

    def files(self, path: str) -> Iterator[str]:
        """All that are not ignored, at any depth and in order. Ask `may_show` before naming one."""
        real, root = self._workspace.resolve(path, "list_workspace"), self._workspace.root
        prefix = real.relative_to(root).as_posix()
        if real.is_file():
            yield prefix
            return
        self._workspace.entries(path)  # It says why a folder cannot be listed.
        yield from self._below("" if real == root else f"{prefix}/")

    def _below(self, prefix: str) -> Iterator[str]:
        folder = self._workspace.root / prefix
        for name, is_repository in sorted(_not_ignored(folder).items()):
            if not is_repository:
                yield prefix + name
            elif self.may_show(prefix + name) and not (folder / name).is_symlink():
                yield from self._below(f"{prefix}{name}/")

    def may_show(self, path: str) -> bool:
        with suppress(BifrostError):
            return self.place_of(path).exists()
        return False

    def peek(self, path: str, size: int) -> bytes:
        """The start of a file, past the guard. Only to learn whether it is worth opening."""
        return read_small(f"{self._workspace.root}/{path}", size, follow_links=False)

    def open(self, path: str) -> BinaryIO:
        return self._workspace.open_file(path)

    def place_of(self, path: str) -> Path:
        return self._workspace.resolve(path, "read_workspace_file")


def _not_ignored(folder: Path) -> dict[str, bool]:
    """By name, whether each is a repository of its own. Git judges, in a repository or not."""
    git = git_settings.as_user(folder)
    with tempfile.TemporaryDirectory(prefix="bifrost-") as empty, suppress(GitError):
        if locate(folder) is None:
            Git(Path(empty)).run("init", "--bare", "--template=")
            git = git.with_env(GIT_DIR=empty, GIT_WORK_TREE=".")
        asked = ("ls-files", "-z", "--stage", "--others", "--exclude-standard", "-t")
        found = {}
        for line in git.fields(*asked):
            name = line[2:] if line[0] == "?" else line.partition("\t")[2]
            is_submodule = line[0] != "?" and line[2:].startswith(SUBMODULE)
            if name != "./":
                found[name.removesuffix("/")] = name.endswith("/") or is_submodule
        return found
    return {}


class ResultTree:
    """A task's repo as it left it, which is what a task that starts from it finds."""

    def __init__(
        self, config: Config, repo: Path, files: dict[str, Blob], blobs: BlobReader
    ) -> None:
        self._workspace, self._blobs = workspace_of(config), blobs
        self.top = self._name(str(repo))
        prefix = "" if self.top == "." else f"{self.top}/"
        self._files = {prefix + name: blob for name, blob in files.items() if blob.mode != SYMLINK}

    def entries(self, folder: str) -> list[FolderItem]:
        depth, found = len(Path(self._name(folder)).parts), {}
        for path in filter(self.may_show, self.files(folder)):
            name, *rest = path.split("/")[depth:] or [path.rpartition("/")[2]]
            found[name] = FolderItem(name=name, type="directory" if rest else "file")
        return sorted(found.values(), key=lambda item: (item["type"], item["name"].casefold()))

    def files(self, path: str) -> Iterator[str]:
        name = self._name(path)
        found = [p for p in self._files if name in (".", p) or p.startswith(f"{name}/")]
        if not found and name != self.top:
            raise self._missing(path)
        return iter(sorted(found))

    def may_show(self, path: str) -> bool:
        with suppress(BifrostError):
            return bool(self._name(path))
        return False

    def peek(self, path: str, size: int) -> bytes:
        return self._blobs.read(self._files[path])[:size]

    def open(self, path: str) -> BinaryIO:
        if (blob := self._files.get(self._name(path))) is None:
            raise self._missing(path)
        return io.BytesIO(self._blobs.read(blob))

    def place_of(self, path: str) -> Path:
        return self._workspace.root / self._name(path)

    def _name(self, given: str) -> str:
        """The guard may have become stricter since the snapshot was taken."""
        real = self._workspace.resolve(given, "read_workspace_file")
        spelt = Path(os.path.normpath(self._workspace.root / given))
        inside = spelt if spelt.is_relative_to(self._workspace.root) else real
        return inside.relative_to(self._workspace.root).as_posix()

    def _missing(self, path: str) -> BifrostError:
        return BifrostError(
            f"{path!r} is not in that task's result, which holds no ignored file or link.",
            f"Paths count from the workspace, and its repo is {self.top!r}.",
        )


Tree = WorkspaceTree | ResultTree
