"""Making a task's own checkout of the repo. The user's repository is only read."""

import os
from collections.abc import Collection
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.files import remove_tree
from bifrost.base.system.files import relative
from bifrost.evidence import ignore, repository
from bifrost.evidence.repository import Repository
from bifrost.evidence.store import Store
from bifrost.evidence.walk import walk, without_implied_folders
from bifrost.spool.layout import Spool
from bifrost.work.sandbox import copying
from bifrost.work.sandbox.worktree import history
from bifrost.work.sandbox.worktree.commits import AtCommit


def _source(config: Config, repo: Path) -> tuple[Path, Repository | None]:
    """A folder of a larger repository comes with the rest, which its build may need."""
    found = repository.locate(repo)
    if found and found.top.is_relative_to(config.workspace):
        return found.top, found
    return repo, found


def repository_of(config: Config, repo: Path) -> Repository | None:
    """The one from whose commits a worktree can be made."""
    source, found = _source(config, repo)
    return found if found and found.top == source else None


def folder_for(config: Config, name: str, repo: Path) -> Path:
    """Where `repo` lies in the worktree of this name."""
    source, _ = _source(config, repo)
    home = Spool(config.spool_dir).worktree(name)
    return home / (source.name or "repo") / repo.relative_to(source)


def create(
    config: Config,
    repo: Path,
    top: Path,
    scratch: Path,
    skip: Collection[Path],
    at: AtCommit | None,
) -> None:
    """From a commit, or else from the user's folder less its dependency folders, `skip`."""
    source, found = _source(config, repo)
    remove_tree(top.parent)
    top.mkdir(parents=True)
    store = Store.for_repo(Spool(config.spool_dir), repo, found.object_format if found else "sha1")
    if found and found.top == source and history.may_share(found, config):
        history.share(found, top, store)
        if at:
            at.check_out(config, store, found, top)
    elif at:
        raise BifrostError(f"{source} is no longer a git repository.")
    if at is None:
        _as_it_stands(config, source, found, top, store, scratch, skip)
    # The config serves many repos, so a path of copyPaths need not exist.
    settings = config.for_repo(repo)
    named = [path for pattern in settings.copy_paths for path in repo.glob(pattern)]
    # One setting is enough to let an ignored .env in.
    allowed = (Path(os.path.normpath(repo / name)) for name in settings.sandbox_read)
    named += (path for path in allowed if repo in path.parents and path.is_file())
    inside = (name for path in named for name in copying.with_contents(repo, relative(path, repo)))
    unwanted = (*skip, *config.own_files)
    wanted = (name for name in inside if not any(map((repo / name).is_relative_to, unwanted)))
    copying.copy(repo, top / repo.relative_to(source), wanted)


def _as_it_stands(
    config: Config,
    source: Path,
    around: Repository | None,
    top: Path,
    store: Store,
    scratch: Path,
    skip: Collection[Path],
) -> None:
    """The user's folder with its uncommitted work, less what git ignores."""
    listing = walk(source, skip=[config.spool_dir, *skip])
    files = [p for p in listing if not p.endswith("/") and ".git" not in p.split("/")]
    empty = [p for p in without_implied_folders(listing) if p.endswith("/") and ".git/" not in p]
    rules = ignore.freeze(source, listing, around)
    with store.writing():
        ignored = rules.ignored([*files, *empty], store.path, scratch)
    unwanted = ignored | {relative(path, source) for path in config.own_files}
    copying.copy(source, top, (path for path in (*empty, *files) if path not in unwanted))
    for place in ("", *rules.nested):
        found = (top / place).is_dir() and repository.locate(source / place)
        if found and found.top == source / place and history.may_share(found, config):
            if place:
                history.share(found, top / place, store)
            history.copy_index(found, top / place)
