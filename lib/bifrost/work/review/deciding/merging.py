"""Three-way merges of trees, by `git merge` itself in a scratch repository.

`git merge-tree` would need git 2.38, and a work tree for its attributes. The scratch repository
borrows the user's objects. Of their settings it gets only those that shape a merge, so it has no
filter or hook to run.
"""

import os
import re

from bifrost.base.files import read_small
from bifrost.evidence import git_settings
from bifrost.evidence.git import Git, GitError
from bifrost.work.review.deciding import trees
from bifrost.work.review.deciding.users_repo import UsersRepo

_SHAPES_A_MERGE = re.compile(
    r"""merge\.(default|renormalize|directoryrenames) | (merge|diff)\.(renames|renamelimit)
      | diff\.algorithm | core\.(attributesfile|autocrlf|eol)""",
    re.VERBOSE,
)
# A driver that starts no program, and so keeps our side or always conflicts. Without any other,
# git merges the file as text: one for a lock file would install what the task's manifest names.
_HARMLESS_DRIVER = re.compile(r"merge\..+\.driver=(((/usr)?/bin/)?(true|false)|:|exit \d+)")
_OWN_SETTINGS = {"core.sparseCheckout": "true", "user.name": "Bifrost", "user.email": "@invalid"}


def merged(
    repo: UsersRepo, base: str, ours: str, theirs: str, *, attributes: bool = True
) -> tuple[str, list[str]]:
    """The merged tree and no paths, or `ours` and the paths that are in conflict."""
    if ours == base:
        return theirs, []
    if theirs in (base, ours):
        return ours, []
    git = _scratch_repository(repo, attributes)
    root = git.ask("commit-tree", "-m", "Base", base)
    head, other = (git.ask("commit-tree", "-m", "Side", "-p", root, t) for t in (ours, theirs))
    git.run("checkout", "--detach", head)
    try:
        git.run("merge", "--no-commit", other)
    except GitError:
        if not git.commit_named("MERGE_HEAD"):
            raise
        unmerged = {line.partition("\t")[2] for line in git.fields("ls-files", "-z", "--unmerged")}
        # A folder that was split by renames is a conflict with no unmerged file.
        return ours, sorted(unmerged) or trees.differing(repo, base, theirs)
    tree = git.ask("write-tree", "--missing-ok")
    if tree != ours:
        wanted = f"{tree}\n^{ours}\n^{theirs}\n".encode()
        pack = git.run("pack-objects", "--revs", "--local", "--stdout", "--window=0", feed=wanted)
        repo.run("unpack-objects", feed=pack)
    return tree, []


def has(repo: UsersRepo, tree: str, before: str, after: str) -> bool:
    """Whether `tree` has all of the change from `before` to `after`."""
    # Without attributes, since `union` or `ours` would merge whatever is missing away.
    return merged(repo, before, tree, after, attributes=False) == (tree, [])


def lacks(repo: UsersRepo, tree: str, before: str, after: str) -> bool:
    """Whether `tree` has none of it. Where later edits overlap it, neither is true."""
    return before != after and has(repo, tree, after, before)


def _scratch_repository(repo: UsersRepo, attributes: bool) -> Git:
    settings = {
        key: value
        for key, value in repo.settings.items()
        if _SHAPES_A_MERGE.fullmatch(key) or _HARMLESS_DRIVER.fullmatch(f"{key}={value}")
    }
    git_dir = repo.new_folder() / ".git"
    git = git_settings.as_user(git_dir.parent).with_settings(settings | _OWN_SETTINGS)
    git = git.with_env(GIT_CONFIG_NOSYSTEM="1", GIT_CONFIG_GLOBAL=os.fspath(git_dir / "none"))
    git.run("init", "--template=", f"--object-format={repo.found.object_format}")
    (git_dir / "objects/info/alternates").write_bytes(
        os.fsencode(repo.found.common_dir / "objects")
    )
    (info := git_dir / "info").mkdir()
    # A merge reads attributes from the work tree, and needs no other file there.
    (info / "sparse-checkout").write_bytes(b".gitattributes\n")
    theirs = read_small(repo.found.common_dir / "info" / "attributes")
    (info / "attributes").write_bytes(theirs if attributes else b"* !merge\n")
    return git
