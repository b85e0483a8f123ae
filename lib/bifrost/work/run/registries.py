"""The hosts from which a project's packages come. Bifrost knows none by name.

It asks the package managers, reads the lock files of the user's own commit, and remembers what a
set-up of such a commit used. A task's tree teaches it nothing.
"""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from bifrost.base.clock import Countdown
from bifrost.base.errors import InvalidFile
from bifrost.base.files import name_for, read_small, remove_tree
from bifrost.evidence import git_settings
from bifrost.evidence.git import Git, GitError
from bifrost.process.sandbox import hosts
from bifrost.spool import locks, stored
from bifrost.spool.layout import Spool
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.sandbox import digest
from bifrost.work.sandbox.site import Site

_KEPT_SECONDS = 86_400
_ASKING_SECONDS = 30
_FILES = (
    *("*.lock", "*-lock.json", "*-lock.yaml", "*shrinkwrap.json", "*.npmrc", "*.yarnrc*"),
    *("*requirements*.txt", "*pyproject.toml", "*uv.toml", "*-wrapper.properties"),
)
_KEYS = "resolved|tarball|registry|npmRegistryServer|(extra-)?index(-url)?|remote|distributionUrl"
_ADDRESS = r"""https?\\?://[^/"' ]+"""
# Not any "url" in JSON, which may be a sponsor's, nor cargo's name for its usual registry.
_SOURCES = (
    rf"""^([^#]*[ {{":-])?({_KEYS}|find-links)"?[ :=]+["']?([a-z]+[+])?{_ADDRESS}""",
    rf"""^(-i |url = "|source = "(git|sparse)[+]|[^#]*[{{,] (url|git) = "){_ADDRESS}""",
    rf'"url": "{_ADDRESS}[^"]*/simple',
)
_MAIN_BRANCHES = ("refs/heads", *(f"refs/remotes/*/{name}" for name in ("HEAD", "main", "master")))


@dataclass(frozen=True)
class Trust:
    """Which of a repo's commits are the user's own."""

    # The one whose lock files are read, if there is any.
    commit: str | None = "HEAD"
    # Not while a recipe is only a proposal.
    is_the_owners_recipe: bool = True

    @classmethod
    def beneath(cls, repo: Path, base: str, checked: str) -> "Trust":
        """The user may have checked out the very branch that is a stranger's."""
        asked = ("for-each-ref", "--count=1", "--contains", base, "--no-contains", checked)
        with suppress(GitError):
            return cls(base if Git(repo).ask(*asked, *_MAIN_BRANCHES) else None)
        return cls(None)

    def covers(self, top: Path, commit: str | None) -> bool:
        """With no commit, it is asked of the user's folder as it stands."""
        if not self.is_the_owners_recipe:
            return False
        with suppress(GitError):
            if self.commit and commit:
                return not Git(top).ask("rev-list", "-1", commit, f"^{self.commit}", "--")
            changed = ("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules")
            return bool(self.commit) and not git_settings.without_filters(top).run(*changed)
        return False


def find(site: Site, supervisor: Supervisor, questions: Iterable[str], trust: Trust) -> list[str]:
    asked = (host for question in questions for host in _ask(site, supervisor, question))
    locked = in_lock_files(site.users_top, trust.commit) if trust.commit else ()
    return sorted({*asked, *locked, *_load(_learned(site))})


def learn(site: Site, reached: Iterable[str]) -> list[str]:
    """Keep for later tasks the hosts that a set-up of the user's own commit used."""
    if found := set(_by_name_alone(reached)):
        with locks.lock(Spool(site.config.spool_dir), "registries"):
            _save(_learned(site), {*_load(_learned(site)), *found})
    return sorted(found)


def _by_name_alone(entries: Iterable[str]) -> Iterator[str]:
    """An address or a port could open what only the owner may."""
    names = (hosts.split(entry)[0] for entry in entries)
    return (name for name in names if not hosts.address_in(name) and not hosts.is_loopback(name))


def in_lock_files(top: Path, commit: str) -> Iterator[str]:
    found = ""
    with suppress(GitError):  # It need not be a repository.
        found = Git(top).ask("grep", "-hoIE", *(f"-e{p}" for p in _SOURCES), commit, "--", *_FILES)
    urls = (f"https://{place}" for place in {*re.findall(r"://([^/\"' \n]+)(?!.*://)", found)})
    return _by_name_alone(filter(None, map(hosts.entry_for, urls)))


def _ask(site: Site, supervisor: Supervisor, question: str) -> list[str]:
    settings = [read_small(copy) for copy in site.machine.settings.values()]
    key = digest.of(question, settings, site.machine.registries)
    spool = Spool(site.config.spool_dir)
    path = spool.cache / f"{key}.{stored.HOSTS.name}"
    with supervisor.one_at_first(spool, key):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime < _KEPT_SECONDS:
                return _load(path)
        return _ask_anew(site, supervisor, question, path)


def _ask_anew(site: Site, supervisor: Supervisor, question: str, path: Path) -> list[str]:
    scratch = site.scratch / "asking"
    (folder := scratch / "empty").mkdir(parents=True)
    empty = replace(site, repo=folder, folder=folder, scratch=scratch, copy=None, is_open=True)
    supervisor.enter("preparing", "asking the package manager for its registry")
    asking = empty.setup_command(["sh", "-c", question], folder, (scratch / "out", scratch / "err"))
    patience = Countdown(_ASKING_SECONDS)
    ended = supervisor.run(replace(asking, is_finished=lambda: patience.is_over))
    remove_tree(scratch)
    found = [*_by_name_alone([*ended.hosts("reached"), *ended.hosts("unreachable")])]
    if ended.code is not None and not (
        patience.is_over or ended.stop or ended.hosts("unreachable")
    ):
        _save(path, found)
    return found


def _learned(site: Site) -> Path:
    return site.config.spool_dir / "registries" / f"{name_for(site.repo)}.{stored.HOSTS.name}"


def _load(path: Path) -> list[str]:
    with suppress(OSError, InvalidFile):
        return stored.HOSTS.load(path)["hosts"]
    return []


def _save(path: Path, found: Iterable[str]) -> None:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    stored.HOSTS.save(path, {"hosts": sorted({*found})})
