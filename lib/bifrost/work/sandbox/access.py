"""What every program of one task may read and write."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from bifrost.base.errors import Blocked
from bifrost.base.spelling import folds_case
from bifrost.base.system.files import relative
from bifrost.base.text import listed
from bifrost.evidence import backup
from bifrost.process.sandbox import policy
from bifrost.process.sandbox.policy import HIDDEN, HIDDEN_FILE, Rule
from bifrost.work.sandbox import cloud_files, git_access, home, pins, programs, secrets
from bifrost.work.sandbox.machine import TMP
from bifrost.work.sandbox.places import Places


class Access:
    def __init__(self, at: Places, *, alone: bool) -> None:
        """If `alone`, it sees no other repo."""
        config, repo, folder, top, users_top = at.config, at.repo, at.folder, at.top, at.users_top
        self._config, self._settings, self._folder = config, at.settings, folder
        self._wide = home.too_wide()
        home.refuse_whole(folder, "The task's folder")
        machine, self.scratch = at.machine, at.scratch / "sandbox"
        (self.scratch / "tmp").mkdir(exist_ok=True)
        is_the_users = (
            repo.is_relative_to(config.workspace) and config.spool_dir not in repo.parents
        )
        around = [config.workspace] * is_the_users + [users_top, repo]
        around = [path for path in around if path not in self._wide]
        shown = around[-2:][:1] if alone else around[:1]
        self.rules = {
            path: rule
            for path, rule in machine.rules.items()
            if not any(map(path.is_relative_to, (*shown, top))) and _is_still_so(path, rule)
        }
        self.rules[TMP] = Rule(self.scratch / "tmp", writable=True)
        if Path.home().resolve() in self.rules:
            self.rules[Path.home().resolve()] = Rule(machine.seed, writable=True)
        if config.workspace not in (*shown, *self._wide):
            self._hide([config.workspace])
        self.rules |= {config.spool_dir: HIDDEN} | {path: Rule(path) for path in (*shown, top)}
        self.rules[folder] = Rule(folder, writable=True)
        if top.is_relative_to(config.spool_dir):
            self.rules |= {pin: Rule(pin) for pin in pins.found_in(top.parent)}
        found = self._survey(around[:1], top, users_top)
        git_access.add(self.rules, found, folder, self.scratch, at.mounts)
        allowed = self._allow(repo)
        self._hide([*cloud_files.to_hide(config, repo), *found.sensitive], allowed)
        self._protect([folder / name for name in backup.too_large(at.scratch)], allowed)
        self._hide(config.own_files)
        git_access.add_committed(self.rules, found, self.scratch)
        if sys.platform == "linux":
            self._close_other_spellings(shown, top)

    def _close_other_spellings(self, shown: list[Path], top: Path) -> None:
        """A mount hides one spelling. On a disk that folds case, `.ENV` would still open `.env`."""
        self.rules |= {path: HIDDEN for path in shown if path != top and folds_case(path)}
        hidden = (path for path, rule in self.rules.items() if rule in (HIDDEN, HIDDEN_FILE))
        if folds_case(top) and (inside := [path for path in hidden if top in path.parents]):
            raise Blocked(
                "sandbox_unavailable",
                f"The sandbox cannot hide {listed([relative(path, top) for path in inside])} on "
                "this disk, which finds a file by any case of its name.",
                "Have git ignore such files and run the task in a worktree, or use a Linux disk.",
            )

    def with_copy(self, copy: Path, borrowed: Iterable[Path]) -> dict[Path, Rule]:
        """The rules that show a scratch copy in the place of the task's folder."""
        writable = ((path, twin) for path, twin in self._twins(copy) if self.rules[path].writable)
        return {path: Rule(twin, writable=True) for path, twin in writable} | self._lent(borrowed)

    def beside_copy(self, copy: Path, borrowed: Iterable[Path]) -> dict[Path, Rule]:
        """Without mounts, the copy gets the folder's rules, and the folder is only read."""
        rules = {pin: Rule(pin) for pin in pins.found_in(copy.parent)}
        for path, twin in self._twins(copy):
            rule = self.rules[path]
            if twin.resolve() == twin:
                rules[twin] = replace(rule, source=twin) if rule.source == path else rule
        inside = (item for item in self.rules.items() if item[0].is_relative_to(self._folder))
        rules |= {path: replace(rule, writable=False) for path, rule in inside}
        return rules | self._lent(borrowed)

    def _twins(self, copy: Path) -> Iterator[tuple[Path, Path]]:
        inside = (path for path in self.rules if path.is_relative_to(self._folder))
        pairs = ((path, copy / path.relative_to(self._folder)) for path in inside)
        return (pair for pair in pairs if pair[1].exists())

    def _lent(self, names: Iterable[Path]) -> dict[Path, Rule]:
        return {self._folder / name: Rule(self._folder / name) for name in names}

    def _survey(self, roots: list[Path], top: Path, users_top: Path) -> secrets.Survey:
        """Made once, before anything of the task has run, so that the task cannot mislead it."""
        config, saved, found = self._config, self.scratch / "survey", secrets.Survey()
        if saved.exists():
            return secrets.Survey(
                *([*map(Path, names)] for names in json.loads(saved.read_bytes()))
            )
        for root in dict.fromkeys([*roots, *[top] * top.is_relative_to(config.spool_dir)]):
            for name, paths in vars(git_access.survey(config, root, self.scratch)).items():
                getattr(found, name).extend(paths)
        found.sensitive = [*filter(None, map(self._what_to_hide, found.sensitive))]
        linked = secrets.linked_from_the_home(config.workspace, users_top)
        found.sensitive += (path for path in linked if path not in self.rules)
        git_access.add_repositories(found, self._folder, config.spool_dir)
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
        hidden = (path for path, rule in self.rules.items() if rule in (HIDDEN, HIDDEN_FILE))
        inside = (p for p in hidden if p.is_relative_to(self._folder))
        own = self._config.own_files
        return [path.relative_to(self._folder).as_posix() for path in inside if path not in own]

    def _protect(self, paths: Iterable[Path], allowed: Iterable[Path]) -> None:
        """What undo could not bring back is read-only, unless sandboxAllow.write names it."""
        writable = [path for path in allowed if self.rules[path].writable]
        for path in paths:
            is_there = path.exists() and path.resolve() == path
            is_granted = any(map(path.is_relative_to, writable))
            if is_there and not is_granted and policy.is_shown(path, self.rules):
                self.rules[path] = Rule(path)

    def _allow(self, repo: Path) -> list[Path]:
        allowed, given = [], self._settings
        for names, writable in ((given.sandbox_read, False), (given.sandbox_write, True)):
            for name in names:
                # A relative name means the same file in a worktree as in the repo.
                bases = {self._folder} if writable else {self._folder, repo}
                for path in filter(Path.exists, {b / os.path.expanduser(name) for b in bases}):
                    links, real = programs.trail(path)
                    home.refuse_whole(real, "A path in sandboxAllow")
                    # In a repo, a link could be an agent's, aimed at what it wants to see.
                    places = {self._folder, repo, self._config.workspace} - self._wide
                    if not any(link.is_relative_to(place) for link in links for place in places):
                        self.rules |= links | {real: Rule(real, writable)}
                        allowed.append(real)
        return allowed

    def _hide(self, paths: Iterable[Path], unless: Iterable[Path] = ()) -> None:
        present = {Path(os.path.realpath(path)) for path in paths if os.path.exists(path)}
        for real in sorted(present.difference(unless)):
            holds_the_repo = (
                real in (self._folder, *self._folder.parents) and self._folder in self.rules
            )
            if not holds_the_repo and policy.is_shown(real, self.rules):
                self.rules[real] = policy.hiding(real)


def _is_still_so(path: Path, rule: Rule) -> bool:
    """No empty file can be put in the place of one that has gone."""
    return rule not in (HIDDEN, HIDDEN_FILE) or os.path.exists(path)
