"""Git in the sandbox: it works as it does for the user, and nothing that steers it can change."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.files import name_for, read_small, write_text
from bifrost.evidence import git_settings, steering
from bifrost.evidence.repository import locate
from bifrost.guard.redact import Redactor
from bifrost.guard.sensitive import SensitivePaths
from bifrost.process.sandbox import policy
from bifrost.process.sandbox.policy import Rule, Rules
from bifrost.work.sandbox import committed, secrets
from bifrost.work.sandbox.secrets import Survey


def survey(config: Config, root: Path, scratch: Path) -> Survey:
    """Look through `root`, and set aside the sensitive files that are as committed."""
    rules = config.sensitive_paths
    found = secrets.survey(root, SensitivePaths(rules), [config.spool_dir])
    tops = {place.parent for place in found.git}
    if any(not tops.intersection(path.parents) for path in found.sensitive):
        tops |= {around.top for around in [locate(root)] if around}
    found.sensitive, shown = committed.split(found.sensitive, tops, root, rules)
    for path, content in shown.items():
        # A copy, so that a secret which the user types there later stays out of sight.
        (scratch / name_for(path)).write_bytes(content)
        shutil.copystat(path, scratch / name_for(path))
    found.committed = list(shown)
    return found


def add_repositories(found: Survey, folder: Path, spool: Path) -> None:
    """Ask git where the repositories of a task's folder keep their parts."""
    inside = [place.parent for place in found.git if place.is_relative_to(folder)]
    is_out_of_sight = secrets.out_of_sight(folder, spool)
    own = locate(folder)
    known = [folder, *_real([own.common_dir] if own else [])]
    for repository in filter(None, (own, *map(locate, sorted({*inside} - {folder})))):
        # A gitfile or a link may lead to a git folder that goes by another name.
        homes = [repository.git_dir, repository.common_dir]
        found.git += homes
        settings = git_settings.of(repository.top)
        guarded = steering.of(repository, settings).guarded
        found.read_only += [path for path in _real(guarded) if folder in path.parents]
        # An earlier agent may have left this repository here, to point at what it wants to see.
        for path in _real([*homes, *_lenders(repository.common_dir / "objects")]):
            is_wanted = repository is own or any(map(path.is_relative_to, known))
            found.read_only += [path] if is_wanted and not is_out_of_sight(path) else []
        storage = git_settings.last(settings, "lfs.storage") or "lfs"
        (store,) = _real([repository.common_dir / storage])
        is_shared = not store.is_relative_to(folder) and (store / "objects").is_dir()
        is_a_store = is_shared or store == repository.common_dir / "lfs"
        is_wanted = repository is own or repository.common_dir in found.read_only
        if is_a_store and is_wanted and store.is_dir() and not is_out_of_sight(store):
            found.lfs.append(store)


def _real(paths: Iterable[Path]) -> list[Path]:
    return [Path(os.path.realpath(path)) for path in paths]


def _lenders(objects: Path) -> list[Path]:
    """The folders that a repository borrows objects from, which may lie in an emptied one."""
    found = [objects]
    for borrower in found:
        lines = os.fsdecode(read_small(borrower / "info" / "alternates")).splitlines()
        lenders = _real(borrower / line for line in lines)
        found += [path for path in lenders if path not in found and path.name == "objects"]
    return found[1:]


def add(rules: dict[Path, Rule], found: Survey, folder: Path, scratch: Path, mounts: bool) -> None:
    inside = [place for place in found.git if place.is_relative_to(folder)]
    rules |= {path: Rule(path) for path in (*inside, *found.read_only) if os.path.exists(path)}
    for place in dict.fromkeys(found.git):
        rules |= _redacted(place / "config", scratch) if policy.is_shown(place, rules) else {}
    for store in filter(os.path.isdir, dict.fromkeys(found.lfs)):
        rules |= _private_lfs(store, scratch, mounts)


def add_committed(rules: dict[Path, Rule], found: Survey, scratch: Path) -> None:
    """Read-only, since no patch could carry a change to a sensitive file."""
    for path in found.committed:
        if path.is_file() and policy.is_shown(path, rules):
            rules.setdefault(path, Rule(scratch / name_for(path)))


def _private_lfs(store: Path, scratch: Path, mounts: bool) -> dict[Path, Rule]:
    """Even for `git status`, LFS writes to its store. It gets one of links to the real files."""
    private, objects = scratch / f"{name_for(store)}.lfs", store / "objects"
    real = private.with_suffix(".real") if mounts else objects
    if not private.exists():
        private.mkdir()
        for path in objects.glob("*/*/*"):
            link = private / path.relative_to(store)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(real / path.relative_to(objects))
    lent = {real: Rule(objects)} if objects.is_dir() and not objects.is_symlink() else {}
    return {store if mounts else private: Rule(private, writable=True)} | lent


def lfs_variables(rules: Rules, scratch: Path) -> dict[str, str]:
    """Without mounts, a setting leads LFS to that store. The task's own repository is the first."""
    stores = [path for path in rules if path.parent == scratch and path.suffix == ".lfs"]
    setting = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "lfs.storage"}
    return setting | {"GIT_CONFIG_VALUE_0": str(stores[0])} if stores else {}


def _redacted(path: Path, scratch: Path) -> dict[Path, Rule]:
    """git needs its config, but not the token in a remote's URL."""
    text, found = Redactor().redact(os.fsdecode(read_small(path)))
    if not found or path.is_symlink():
        return {}
    copy = scratch / name_for(path)
    write_text(copy, text)
    return {path: Rule(copy)}
