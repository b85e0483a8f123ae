"""A fresh checkout of a tree, in which commands can run and write, and which is then removed."""

import os
import posixpath
import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

from bifrost.base.errors import BifrostError
from bifrost.base.files import remove_tree
from bifrost.base.system.files import link, relative
from bifrost.evidence import laying
from bifrost.evidence.store import Blob, Store
from bifrost.spool.layout import Spool
from bifrost.work.run import dependencies
from bifrost.work.run.origin import Origin
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.sandbox import copying
from bifrost.work.sandbox.places import ScratchCopy
from bifrost.work.sandbox.site import Site
from bifrost.work.sandbox.worktree import creation, objects
from bifrost.work.task.outcome import Outcome

MAX_COPY_BYTES = 4 << 30
# Stale in a copy, or rebuilt there anyway.
_CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"})


class NotTried(Exception):
    """A trial could not be made, or did not reach its end. The message can follow a colon."""


class Tree(Protocol):
    def checkout(self, supervisor: Supervisor) -> AbstractContextManager[Site]:
        """With its dependencies. Raises `NotTried`."""


@dataclass(frozen=True)
class FromOrigin:
    """A new worktree, made and set up as a task's is."""

    # Says for which task and repo, and how confined.
    site: Site
    origin: Origin
    verify_commands: Sequence[str]

    @contextmanager
    def checkout(self, supervisor: Supervisor) -> Iterator[Site]:
        name = f"{self.site.task_id}.checkout-{secrets.token_hex(4)}"
        folder = creation.folder_for(self.site.config, name, self.site.repo)
        with replace(self.site, folder=folder).with_new_scratch() as site:
            try:
                with _or_not_tried():
                    _require(self.origin.check_out(site, supervisor, self.verify_commands))
                    if not self.origin.may_fail:
                        dependencies.require_usable(site)
                yield site
            finally:
                remove_tree(site.top.parent)


def remove_leftovers(spool: Spool, task_id: str) -> None:
    """Those of a process that was killed."""
    for path in spool.worktree(task_id).parent.glob(f"{task_id}.checkout-*"):
        remove_tree(path)


@dataclass(frozen=True)
class FromSnapshot:
    """A copy of a task's folder, with a snapshot's files and the others that were there then."""

    site: Site
    store: Store
    tree: str
    # The snapshot of the folder as it is. What the two share is copied, and keeps its time.
    present_tree: str
    # Of the folder's other files, such as ignored ones, those written from then on are left out.
    as_of: float
    # Files in place of the snapshot's, and files to leave out.
    instead: Mapping[str, Blob] = field(default_factory=dict)
    without: Collection[str] = ()
    # Whether the project's set-up is to make up for what is left out of its dependencies.
    set_up: bool = False

    @cached_property
    def files(self) -> dict[str, Blob]:
        stored = self.store.files(self.tree).items()
        return {path: blob for path, blob in stored if path not in self.without} | {**self.instead}

    @cached_property
    def _present(self) -> dict[str, Blob]:
        return self.store.files(self.present_tree)

    @contextmanager
    def checkout(self, supervisor: Supervisor) -> Iterator[Site]:
        site = in_a_copy(self.site)
        try:
            with _or_not_tried():
                remove_tree(site.files.parent)
                site = self._fill(site)
                _require(dependencies.ready(site, supervisor, self.without))
                if self.set_up:
                    _require(dependencies.set_up_anew(site, supervisor))
            yield site
        finally:
            remove_tree(site.files.parent)
            remove_tree(site.layered)

    def _fill(self, site: Site) -> Site:
        # In place, the dependencies are surveyed as the task left them. `ready` lays them.
        laid = site.dependency_folders if site.isolated else dependencies.survey(site)
        names, borrowed = self._select({*laid, site.config.spool_dir})
        copying.copy(site.folder, site.files, names, links=(site.folder, site.cwd))
        missing = {path: self.files[path] for path in self.files.keys() - names}
        laying.lay(site.files, self.store, missing)
        for name in borrowed:
            _lend(site, name)
        return in_a_copy(self.site, borrowed)

    def _select(self, skipped: Collection[Path]) -> tuple[list[str], list[str]]:
        """The folder's paths to copy, and its folders to borrow."""
        folder, names, borrowed, size = self.site.folder, [], [], 0
        unwanted = {relative(path, folder) for path in skipped if path.is_relative_to(folder)}

        def skips(name: str) -> bool:
            path = name.rstrip("/")
            if posixpath.basename(path) in _CACHES or path in unwanted:
                return True
            if name.endswith("/") and self._is_borrowed(name):
                borrowed.append(path)
                return True
            # Through a .git that is a file or a link, git would write the original's index.
            return posixpath.basename(name) == ".git"

        for name, entry in copying.entries(folder, skips):
            status = entry.stat(follow_symlinks=False)
            if ".git" in name.split("/") or self._takes(name.rstrip("/"), status):
                names.append(name)
                if (size := size + status.st_size) > MAX_COPY_BYTES:
                    raise BifrostError(f"the folder is over {MAX_COPY_BYTES >> 30} GiB")
        return names, borrowed

    def _takes(self, path: str, status: os.stat_result) -> bool:
        # Another name for a file moves its ctime too, and pnpm makes such names all the time.
        written = max(status.st_mtime, status.st_ctime if status.st_nlink == 1 else 0)
        same = self.files.get(path) == self._present.get(path) and path not in self.without
        return same and written < self.as_of

    def _is_borrowed(self, name: str) -> bool:
        """What is large, and only read by tests. A Python environment cannot be moved either."""
        mark = f"{name}pyvenv.cfg"
        is_an_environment = mark not in self.files and (self.site.folder / mark).is_file()
        return is_an_environment or f"/{name}".endswith("/.git/objects/")


def in_a_copy(site: Site, borrowed: Sequence[str] = ()) -> Site:
    # Under the same name, which some test runners and build tools care about.
    place = site.scratch / "copy" / (site.folder.name or "repo")
    return replace(site, copy=ScratchCopy(place, tuple(map(Path, borrowed))))


def _lend(site: Site, name: str) -> None:
    place = site.files / name
    place.parent.mkdir(parents=True, exist_ok=True)
    if site.mounts:
        place.mkdir()
    elif place.parent.name == ".git":
        objects.borrow(place, site.folder / name)
    else:
        link(place, site.folder / name)


def _require(failure: Outcome | None) -> None:
    if failure:
        raise BifrostError(failure.error or "")


@contextmanager
def _or_not_tried() -> Iterator[None]:
    try:
        yield
    except (BifrostError, OSError) as error:
        raise NotTried(f"no fresh checkout could be made: {str(error).rstrip('.')}") from error
