"""The file system as a confined program sees it."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import bifrost
from bifrost.base.commands import split_command
from bifrost.base.config import Config
from bifrost.evidence import backup
from bifrost.process.bubblewrap import Mount
from bifrost.work.sandbox import cloud_files, git_mounts, package_settings, secrets
from bifrost.work.sandbox.dependencies import pins

_TMP, _RUN = Path("/tmp"), Path("/run")
# Sockets lie here, and through a socket a program acts with the rights of its listener.
_EMPTIED = (_RUN, Path("/var/tmp"), _TMP)
# NixOS keeps its programs there, and desktops mount disks there.
_NEEDED_FROM_RUN = ("/run/current-system", "/run/media")


class MountTable:
    """The mounts that every program of one task gets. The rest of the machine is read-only."""

    def __init__(self, config: Config, repo: Path, folder: Path, top: Path, scratch: Path) -> None:
        """`folder` is where the task works: its `repo`, or a place in the worktree `top`."""
        self._config = config
        self._settings = config.for_repo(repo)
        self._folder = folder
        self._scratch = scratch / "sandbox"
        (self._scratch / "tmp").mkdir(parents=True, exist_ok=True)
        self.blank = self._scratch / "empty"
        self.blank.touch()
        self._mounts = {path.resolve(): Mount(writable=True) for path in _EMPTIED if path.is_dir()}
        self._mounts[_TMP.resolve()] = Mount(self._scratch / "tmp", writable=True)
        self._mounts |= {top: Mount(top), folder: Mount(folder, writable=True)}
        self._mounts |= {path: Mount(path.resolve()) for path in _needed_from_run()}
        if top.is_relative_to(config.spool_dir):
            self._mounts |= {pin: Mount(pin) for pin in pins.found_in(top.parent)}
        found = self._survey(top)
        for path, mount in git_mounts.mounts(found, folder, self._scratch).items():
            self._mounts[path] = mount
            self._pin(path)
        credentials = (*secrets.credentials(), *cloud_files.to_hide(config, repo))
        allowed = self._allow(repo)
        self._hide([*credentials, *found.sensitive], unless=allowed)
        self._protect([folder / name for name in backup.too_large(scratch)], allowed)
        self._hide(config.own_files, unless=())
        blank = {path for path, m in self._mounts.items() if m.source == self.blank}
        self._mounts |= package_settings.mounts(blank - {*found.sensitive}, self._scratch)
        for path, mount in git_mounts.committed_files(found, self._scratch).items():
            if not self._is_hidden(path):
                self._mounts.setdefault(path, mount)

    def mounts(self, env: Mapping[str, str], extra: Mapping[Path, Mount]) -> dict[Path, Mount]:
        """The mounts for one program."""
        # Never from its arguments: those hold the plan, and so whatever path a client writes.
        words = (*_named_in(self._config), *env.values(), sys.prefix, sys.base_prefix)
        named = (part for word in (*words, bifrost.__file__) for part in _paths_in(word))
        return (
            {path: Mount(path) for path in _shared_temp_folders(named)} | self._mounts | {**extra}
        )

    def with_copy(self, copy: Path, borrowed: Iterable[Path]) -> dict[Path, Mount]:
        """The mounts that show a scratch copy in the place of the task's folder."""
        inside = (path for path in self._mounts if path.is_relative_to(self._folder))
        return {
            path: Mount(copy / path.relative_to(self._folder), writable=True)
            for path in inside
            if self._mounts[path].writable and (copy / path.relative_to(self._folder)).exists()
        } | {self._folder / name: Mount(self._folder / name) for name in borrowed}

    def _survey(self, top: Path) -> secrets.Survey:
        """Made once, before anything of the task has run, so that the task cannot mislead it."""
        config, saved = self._config, self._scratch / "survey"
        if saved.exists():
            return secrets.Survey(
                *([*map(Path, names)] for names in json.loads(saved.read_bytes()))
            )
        found = git_mounts.survey(config, config.workspace, self._scratch)
        if top.is_relative_to(config.spool_dir):
            for name, paths in vars(git_mounts.survey(config, top, self._scratch)).items():
                getattr(found, name).extend(paths)
        found.sensitive = [*filter(None, map(self._what_to_hide, found.sensitive))]
        git_mounts.add_repositories(found, self._folder, config.spool_dir)
        saved.write_text(json.dumps([*vars(found).values()], default=str))
        return found

    def _what_to_hide(self, path: Path) -> Path | None:
        """For a link, its target. One in the task's folder is there to be read by its own name."""
        if not path.is_symlink():
            return path
        target = Path(os.path.realpath(path))
        allowed = any(path == self._folder / name for name in self._settings.sandbox_read)
        return None if allowed or target.is_relative_to(self._folder) else target

    @property
    def hidden_in_the_folder(self) -> list[str]:
        empty = (Mount(), Mount(self.blank))
        hidden = (path for path, mount in self._mounts.items() if mount in empty)
        inside = (p for p in hidden if p.is_relative_to(self._folder))
        own = self._config.own_files
        return [path.relative_to(self._folder).as_posix() for path in inside if path not in own]

    def _pin(self, path: Path) -> None:
        """Make mount points of the folders above a path, since those cannot be moved aside."""
        for parent in path.parents:
            if parent.is_relative_to(self._folder) and not self._is_hidden(parent):
                self._mounts.setdefault(parent, Mount(parent, writable=True))

    def _protect(self, paths: Iterable[Path], allowed: Iterable[Path]) -> None:
        """What undo could not bring back is read-only, unless sandboxAllow.write names it."""
        writable = [path for path in allowed if self._mounts[path].writable]
        for path in paths:
            is_there = path.exists() and path.resolve() == path and not self._is_hidden(path)
            if is_there and not any(map(path.is_relative_to, writable)):
                if self._mounts.get(path, Mount(path)).source == path:
                    self._mounts[path] = Mount(path)
                self._pin(path)

    def _allow(self, repo: Path) -> list[Path]:
        allowed = []
        given = self._settings
        for names, writable in ((given.sandbox_read, False), (given.sandbox_write, True)):
            for name in names:
                # A relative name means the same file in a worktree as in the repo.
                bases = {self._folder} if writable else {self._folder, repo}
                for path in {base / os.path.expanduser(name) for base in bases}:
                    if real := self._granted(path):
                        self._mounts[real] = Mount(real, writable)
                        allowed.append(real)
        return allowed

    def _granted(self, path: Path) -> Path | None:
        real = Path(os.path.realpath(path))
        path = Path(os.path.normpath(path))
        # In a repo, a link could be an agent's, aimed at what it wants to see.
        places = (self._folder, self._config.workspace)
        planted = real != path and any(map(path.is_relative_to, places))
        return real if real.exists() and not planted else None

    def _hide(self, paths: Iterable[Path], unless: Iterable[Path]) -> None:
        present = {Path(os.path.realpath(path)) for path in paths if os.path.exists(path)}
        for real in sorted(present.difference(unless)):
            holds_the_repo = self._folder.is_relative_to(real)
            if holds_the_repo and not self._config.spool_dir.is_relative_to(real):
                continue
            if not self._is_hidden(real):
                self._mounts[real] = Mount() if real.is_dir() else Mount(self.blank)
                # Or it could be moved, with its folder, to where no rule hides it.
                self._pin(real)

    def _is_hidden(self, path: Path) -> bool:
        nearest = next((self._mounts[p] for p in (path, *path.parents) if p in self._mounts), None)
        return nearest == Mount()


def _needed_from_run() -> list[Path]:
    needed = [Path("/etc/resolv.conf").resolve(), *map(Path, _NEEDED_FROM_RUN)]
    shown = [path for path in needed if _RUN in path.parents and path.exists()]
    for entry in filter(os.path.isabs, os.get_exec_path()):
        for folder in map(Path, {os.path.normpath(entry), os.path.realpath(entry)}):
            is_new = _RUN in folder.parents and not any(map(folder.is_relative_to, shown))
            shown += [folder] * (is_new and _holds_only_programs(folder))
    return shown


def _holds_only_programs(folder: Path) -> bool:
    """No socket, and no folder in which one could lie."""
    with suppress(OSError), os.scandir(folder) as entries:
        return all(entry.is_symlink() or entry.is_file() for entry in entries)
    return False


def _named_in(config: Config) -> Iterator[str]:
    yield from map(str, (config.workspace, config.path))
    for agent in config.agents.values():
        yield from (agent.command or "", *agent.args)
    for command in config.all_commands:
        yield from split_command(command)


def _paths_in(word: str) -> list[str]:
    return [part[part.index("/") :] for part in word[:4096].split(":") if "/tmp/" in part]


def _shared_temp_folders(paths: Iterable[str]) -> set[Path]:
    """The folders of the real /tmp that hold the workspace, the home folder or a named program."""
    found = set()
    for path in map(Path, paths):
        for root in _EMPTIED[1:]:
            if path != root and path.is_relative_to(root):
                top = root / path.relative_to(root).parts[0]
                with suppress(OSError, ValueError):
                    if top.resolve() == top and (top.is_dir() or top.is_file()):
                        found.add(top)
    return found
