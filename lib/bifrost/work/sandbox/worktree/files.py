"""Where a worktree's files come from."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.system.files import relative
from bifrost.evidence import ignore, repository
from bifrost.evidence.repository import Repository
from bifrost.evidence.store import Store
from bifrost.evidence.walk import walk, without_implied_folders
from bifrost.work.sandbox import copying
from bifrost.work.sandbox.worktree import history


@dataclass(frozen=True)
class Checkout:
    """A worktree in the making. If `source` is a repository's top, `top` has its history."""

    config: Config
    source: Path
    repository: Repository | None
    top: Path
    store: Store
    scratch: Path
    # Folders of `source` to leave out.
    skip: Collection[Path] = ()


# Gives a checkout its files, its index, and the repositories inside it.
Filling = Callable[[Checkout], None]


def as_it_stands(checkout: Checkout) -> None:
    """The user's folder with its uncommitted work, less what git ignores."""
    config, source, top = checkout.config, checkout.source, checkout.top
    listing = walk(source, skip=[config.spool_dir, *checkout.skip])
    files = [p for p in listing if not p.endswith("/") and ".git" not in p.split("/")]
    empty = [p for p in without_implied_folders(listing) if p.endswith("/") and ".git/" not in p]
    rules = ignore.freeze(source, listing, checkout.repository)
    with checkout.store.writing():
        ignored = rules.ignored([*files, *empty], checkout.store.path, checkout.scratch)
    unwanted = ignored | {relative(path, source) for path in config.own_files}
    copying.copy(source, top, (path for path in (*empty, *files) if path not in unwanted))
    for place in ("", *rules.nested):
        found = (top / place).is_dir() and repository.locate(source / place)
        if found and found.top == source / place and history.may_share(found, config):
            if place:
                history.share(found, top / place, checkout.store)
            history.copy_index(found, top / place)
