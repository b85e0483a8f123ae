"""A name for all that could change what a command does in a checkout."""

import hashlib
import os
import shutil
import stat
from dataclasses import replace
from pathlib import Path

from bifrost import __version__
from bifrost.base.files import moved, sha256_of
from bifrost.evidence import repository, unseen_code
from bifrost.evidence.walk import walk
from bifrost.process import tree
from bifrost.work.agents.nesting import TASK_VARIABLE
from bifrost.work.sandbox.site import Site

# They differ for each task or each shell.
_BOOKKEEPING = (tree.MARKER, TASK_VARIABLE, "PWD", "OLDPWD", "SHLVL", "_")
# Umasks differ in the other bits.
_PERMISSIONS = 0o755


def of(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def of_checkout(site: Site) -> str | None:
    """None for a folder of the user's repository, whose tests may read the rest of it as it is."""
    if not site.isolated:
        found = repository.locate(site.repo)
        if site.copy is None or (found and found.top != site.repo):
            return None
    return of(of_files(site), site.ledger.set_up_on, of_surroundings(site))


def of_surroundings(site: Site) -> str:
    packages = [_listing(Path(folder)) for folder in site.ledger.installed]
    return of(__version__, packages, _variables(site), _policy(site))


def of_files(site: Site) -> str:
    """What is on disk, so also copied files and empty folders, which no tree has."""
    skip = site.dependency_folders
    found = _contents(site.files, [moved(path, [(site.folder, site.files)]) for path in skip])
    around = []
    # Without mounts, a copy holds the folder alone.
    if site.isolated and (site.mounts or not site.copy):
        around = _contents(site.top.parent, [site.folder, site.top / ".git", site.set_aside, *skip])
    return of(site.repo, found, around)


def of_program(name: str) -> object:
    """One that is found on the PATH, and so outside the checkout."""
    path = None if os.path.dirname(name) else shutil.which(name)
    return path and (os.path.realpath(path), os.stat(path).st_mtime_ns)


def _contents(root: Path, skip: list[Path]) -> list[object]:
    return [
        (path, os.readlink(root / path))
        if stat.S_ISLNK(mode)
        else (path, mode & _PERMISSIONS, stat.S_ISREG(mode) and sha256_of(f"{root}/{path}"))
        for path, (mode, *_) in sorted(walk(root, [root / ".git", *skip]).items())
        if ".git" not in path.split("/")
    ]


def _listing(path: Path) -> object:
    """A folder's files go by size and time, since they may be very many."""
    if not path.is_dir():
        return sha256_of(path)
    files = (item for item in walk(path).items() if not item[0].endswith("/"))
    return sorted((name, mark[1:3]) for name, mark in files if unseen_code.could_be_loaded(name))


def _variables(site: Site) -> list[tuple[str, str]]:
    home = str(site.top.parent if site.isolated else site.scratch)
    return sorted(
        (name, value.replace(str(site.scratch), "").replace(home, ""))
        for name, value in replace(site, copy=None).environment().items()
        if name not in _BOOKKEEPING
    )


def _policy(site: Site) -> object:
    config, settings = site.config, replace(site.settings, verify=(), known_failures=())
    shown = [_listing(site.repo / os.path.expanduser(name)) for name in settings.sandbox_read]
    network = config.verify_network and not site.sealed
    return site.confinement, site.sealed, network, config.sensitive_paths, settings, shown
