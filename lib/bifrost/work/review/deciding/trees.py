"""Between files as they lie in a folder, and trees of the user's repository."""

from collections.abc import Collection, Iterable
from pathlib import Path

from bifrost.evidence import laying
from bifrost.evidence.git import Git
from bifrost.evidence.store import deltas, entries
from bifrost.work.review.deciding.users_repo import UsersRepo

# A path from the repository's top, a git mode, and the bytes.
File = tuple[str, str, bytes]
_MOST_LOOSE = 100
# With fsyncMethod=batch, git loses the pack if it has also written a loose object.
_IN_ONE_PACK = {"core.bigFileThreshold": "0", "core.fsyncMethod": "fsync"}
_PLAIN_INDEX = dict.fromkeys(("core.splitIndex", "core.sparseCheckout", "index.sparse"), "false")


def with_files(repo: UsersRepo, tree: str, removed: Collection[str], files: Iterable[File]) -> str:
    """`tree` as `git add` would leave it, with line ends and filters."""
    folder, paths = repo.new_folder(), []
    for path, mode, content in files:
        paths.append(path)
        laying.put(folder, path, content, mode)
    if not paths and not removed:
        return tree
    git = _with_index(repo, tree, folder, paths, removed)
    # In a partial clone, git would ask the remote for each packed file.
    is_partial = any(key.endswith((".promisor", ".partialclone")) for key in repo.settings)
    packing = git.with_settings(_IN_ONE_PACK if len(paths) > _MOST_LOOSE and not is_partial else {})
    packing.fields("update-index", "--add", "--replace", "-z", "--stdin", paths=paths)
    return git.ask("write-tree", "--missing-ok")


def checked_out(repo: UsersRepo, tree: str, paths: Collection[str]) -> Path:
    """A new folder with these files of `tree`, as `git checkout` would write them."""
    git = _with_index(repo, tree, repo.new_folder(), paths)
    git.fields("checkout-index", "-z", "--stdin", paths=paths)
    return git.cwd


def ignored(repo: UsersRepo, tree: str, paths: Iterable[str]) -> set[str]:
    """Those that `git add -A` would pass over in a checkout of `tree`, by all the user's rules."""
    rules = [path for path in entries(repo, tree) if path.rpartition("/")[2] == ".gitignore"]
    git = repo.in_folder(checked_out(repo, tree, rules))
    # Without "./", git reads a leading ":" as pathspec magic.
    new = (f"./{path}" for path in paths)
    found = git.fields("check-ignore", "--no-index", "-z", "--stdin", paths=new, ok=(0, 1))
    return {path.removeprefix("./") for path in found}


def differing(repo: UsersRepo, old: str, new: str) -> list[str]:
    return [delta.path for delta in deltas(repo, old, new)]


def _with_index(
    repo: UsersRepo, tree: str, folder: Path, paths: Collection[str], removed: Collection[str] = ()
) -> Git:
    """Git in `folder`, with `tree` in an index of its own. Filters are on if `paths` need one."""
    index = str(repo.new_folder() / "index")

    def bound(*, filters: bool) -> Git:
        git = repo.in_folder(folder, filters=filters)
        return git.with_env(GIT_INDEX_FILE=index).with_settings(_PLAIN_INDEX)

    (git := bound(filters=False)).run("read-tree", tree)
    if removed:
        git.fields("update-index", "--force-remove", "-z", "--stdin", paths=removed)
    return bound(filters=bool(git.filtered(paths)))
