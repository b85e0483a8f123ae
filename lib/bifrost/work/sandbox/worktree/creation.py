"""Making a task's own checkout of the repo. The user's repository is only read."""

from collections.abc import Collection
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.files import remove_tree
from bifrost.base.system.files import relative
from bifrost.evidence import repository
from bifrost.evidence.repository import Repository
from bifrost.evidence.store import Store
from bifrost.spool.layout import Spool
from bifrost.work.sandbox import copying
from bifrost.work.sandbox.worktree import files, history


def _source(config: Config, repo: Path) -> tuple[Path, Repository | None]:
    """A folder of a larger repository comes with the rest, which its build may need."""
    found = repository.locate(repo)
    if found and found.top.is_relative_to(config.workspace):
        return found.top, found
    return repo, found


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
    fill: files.Filling,
) -> None:
    """`skip` are the user's dependency folders, which come by another way."""
    source, found = _source(config, repo)
    remove_tree(top.parent)
    top.mkdir(parents=True)
    store = Store.for_repo(Spool(config.spool_dir), repo, found.object_format if found else "sha1")
    if found and found.top == source and history.may_share(found, config):
        history.share(found, top, store)
    fill(files.Checkout(config, source, found, top, store, scratch, skip))
    # The config serves many repos, so a path of copyPaths need not exist.
    named = (path for pattern in config.for_repo(repo).copy_paths for path in repo.glob(pattern))
    inside = (name for path in named for name in copying.with_contents(repo, relative(path, repo)))
    unwanted = (*skip, *config.own_files)
    wanted = (name for name in inside if not any(map((repo / name).is_relative_to, unwanted)))
    copying.copy(repo, top / repo.relative_to(source), wanted)
