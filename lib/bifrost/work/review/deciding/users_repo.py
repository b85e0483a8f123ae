"""Git in the user's repository, with their settings, running nothing that a task wrote.

Hooks are off. Filters and the signing program start in a copy of the user's folder that has none
of the task's files.
"""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from bifrost.base.errors import Blocked
from bifrost.base.files import remove_tree
from bifrost.base.system.files import link
from bifrost.base.text import listed
from bifrost.evidence import git_settings
from bifrost.evidence.git import Git, GitError, supported_version
from bifrost.evidence.repository import Repository
from bifrost.evidence.walk import parents_of
from bifrost.spool.layout import Spool

_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_IN_THE_COPY = 'cd "$BIFROST_FILTER_DIR" && export GIT_WORK_TREE="$PWD" && '
_LARGEST_SCRIPT = 1 << 20


class UsersRepo(Git):
    """Its work tree is an empty folder."""

    def __init__(
        self, found: Repository, scratch: Path, written: Collection[str], steered: list[str]
    ) -> None:
        """`written` are the task's paths, and `steered` the git settings that it changed here."""
        supported_version()
        self.found, self._scratch = found, scratch
        self._written, self._steered = {path.rstrip("/") for path in written}, steered
        self._listed = git_settings.of(found.top)
        self.settings = {setting.key: setting.value for setting in self._listed}
        for key in ("core.excludesfile", "core.attributesfile"):
            # A relative path starts at the user's folder, which is not where git will run.
            if (path := self.settings.get(key)) and not path.startswith(("~", "%(")):
                self.settings[key] = str(found.top / path)
        super().__init__(folder := self.new_folder(), self.in_folder(folder).env)

    @classmethod
    @contextmanager
    def opened(
        cls, spool: Spool, found: Repository, written: Collection[str], steered: list[str]
    ) -> Iterator["UsersRepo"]:
        scratch = Path(tempfile.mkdtemp(dir=spool.root / "tmp"))
        try:
            yield cls(found, scratch, written, steered)
        finally:
            remove_tree(scratch)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def in_folder(self, folder: Path, *, filters: bool = False) -> Git:
        """With `folder` as the work tree."""
        env = {name: value for name, value in os.environ.items() if name not in _PLACES}
        env |= {"LC_ALL": "C", "GIT_DIR": str(self.found.git_dir), "GIT_WORK_TREE": str(folder)}
        env |= {"BIFROST_FILTER_DIR": str(self._copy_without_the_task)} if filters else {}
        settings = {} if filters else git_settings.no_filters(self._listed)
        for key, value in self.settings.items():
            section, name = key.partition(".")[0], key.rpartition(".")[2]
            if filters and value and section == "filter" and name in ("clean", "smudge", "process"):
                settings[key] = _IN_THE_COPY + value
            elif (section, name) == ("hook", "event"):
                settings[key] = ""
            elif key in ("core.excludesfile", "core.attributesfile"):
                settings[key] = value
        return git_settings.as_user(folder).with_env(**env).with_settings(settings)

    def tip(self, branch: str) -> str | None:
        return self.commit_named(f"refs/heads/{branch}")

    def tree_of(self, commit: str | None) -> str:
        if commit is None:
            return self.ask("hash-object", "-w", "-t", "tree", "--stdin")
        return self.ask("rev-parse", f"{commit}^{{tree}}")

    def contains(self, tip: str | None, commit: str | None) -> bool:
        known = tip and commit and self.commit_named(commit)
        return bool(known) and self.ask("merge-base", str(tip), str(commit)) == commit

    def commit(self, tree: str, parent: str | None, message: str, also: str | None = None) -> str:
        """Under the user's name, and signed if their commits are. `also` makes it a merge."""
        try:
            for role in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"):
                self.run("var", role)
        except GitError:
            message = f"Git does not know who you are in {self.found.top}."
            remedy = "Set user.name and user.email with `git config`."
            raise Blocked("no_git_identity", message, remedy) from None
        signs = self.ask("config", "--type=bool", "commit.gpgsign") == "true"
        parents = (word for each in (parent, also) if each for word in ("-p", each))
        words = ["commit-tree", tree, *parents, *["-S"] * signs]
        git = self.in_folder(self._copy_without_the_task) if signs else self
        return git.run(*words, feed=message.encode()).decode().strip()

    @cached_property
    def _copy_without_the_task(self) -> Path:
        if self._steered:
            raise Blocked(
                "git_settings_changed",
                f"The task changed {listed(self._steered)}, so git could run a program of its "
                "choosing to filter or sign the commit.",
                "Look at that, and commit by hand.",
            )
        copy = self.new_folder()
        real = {"", *(parent for path in self._written for parent in parents_of(path))}
        for folder in sorted(real):
            with suppress(FileNotFoundError, NotADirectoryError):
                entries = list(os.scandir(self.found.top / folder))
                (copy / folder).mkdir(exist_ok=True)
                for entry in entries:
                    name = folder + entry.name
                    if name not in self._written and f"{name}/" not in real:
                        _copy_or_link(entry, copy / name)
        return copy


def _copy_or_link(entry: os.DirEntry[str], target: Path) -> None:
    # A script is copied, since through a link it would import its real neighbours.
    if entry.is_file(follow_symlinks=False) and entry.stat().st_size <= _LARGEST_SCRIPT:
        with suppress(PermissionError):
            shutil.copy(entry.path, target)
    else:
        link(target, os.readlink(entry.path) if entry.is_symlink() else entry.path)
