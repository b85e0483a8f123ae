"""Ignore rules as they stood when a task began, so that a new rule hides nothing."""

import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from bifrost.base.files import read_small, remove_tree
from bifrost.base.spelling import folded, folds_case
from bifrost.evidence.git import Git
from bifrost.evidence.repository import Repository, tracked_though_ignored
from bifrost.evidence.walk import Listing, parents_of

_BOM = b"\xef\xbb\xbf"
_RULE = re.compile(rb"^[^#\r\n]", re.M)


@dataclass(frozen=True)
class IgnoreRules:
    # A rule file's content by its folder, counted from the top of the repository.
    files: dict[str, bytes]
    prefix: str
    # A file that git tracks is not ignored, whatever the rules say.
    tracked: frozenset[str]
    # The folders that are repositories of their own.
    nested: list[str]
    # Files that are ignored, whatever the rules say.
    private: frozenset[str] = frozenset()
    # As core.ignoreCase and core.precomposeUnicode say.
    folds_case: bool = False
    composes: bool = False

    @property
    def signature(self) -> str:
        exceptions = sorted(self.tracked), sorted(self.private), self.folds_case, self.composes
        content = repr((sorted(self.files.items()), self.prefix, exceptions))
        return hashlib.sha256(content.encode()).hexdigest()

    def ignored(self, paths: Collection[str], git_dir: Path, scratch: Path) -> set[str]:
        """Ask git itself, in a folder that holds nothing but the rules."""
        if not self.files or not paths:
            return {*self.private.intersection(paths)}
        rules = scratch / "ignore-rules"
        remove_tree(rules)
        for folder, content in self.files.items():
            (rules / folder).mkdir(parents=True, exist_ok=True)
            (rules / folder / ".gitignore").write_bytes(content)
        lead = f"./{self.prefix}"  # Without "./", git reads a leading ":" as pathspec magic.
        git = Git(rules, {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": ".", "GIT_FLUSH": "0"})
        git = git.with_settings({"core.ignoreCase": str(self.folds_case)})
        asked = {p: lead + (normalize("NFC", p) if self.composes else p) for p in paths}
        question = ("check-ignore", "--no-index", "--stdin", "-z")
        found = set(git.fields(*question, paths=asked.values(), ok=(0, 1)))
        key = folded if self.folds_case or self.composes else str
        tracked = set(map(key, self.tracked))
        ignored = {path for path in paths if asked[path] in found and key(path) not in tracked}
        return ignored | self.private.intersection(paths)


def freeze(
    folder: Path,
    listing: Listing,
    repository: Repository | None,
    instead: Mapping[str, bytes] | None = None,
) -> IgnoreRules:
    """`instead` has, by path, the content to take for some .gitignore files."""
    prefix = repository.prefix_of(folder) if repository else ""
    files: dict[str, bytes] = {}
    tracked: set[str] = set()

    def add(where: str, content: bytes) -> None:
        if _RULE.search(content):
            files[where] = files.get(where, b"") + content.removeprefix(_BOM) + b"\n"

    if repository:
        add("", read_small(repository.common_dir / "info" / "exclude"))
        for parent in ["", *parents_of(prefix)] if prefix else []:
            add(parent, _rule_file(repository.top / parent))
    named = [path for path in listing if path.endswith((".gitignore", "/.git/", "/.git"))]
    nested = [path.rpartition(".git")[0] for path in named if not path.endswith("ignore")]
    for inner in nested:
        # The rules around a repository do not reach into it.
        add(prefix + inner, b"!*\n" + read_small(folder / inner / ".git" / "info" / "exclude"))
        tracked |= {inner + path for path in tracked_though_ignored(folder / inner)}
    own = (path for path in named if path.rpartition("/")[2] == ".gitignore")
    contents = {path: _rule_file((folder / path).parent) for path in own} | {**(instead or {})}
    for path, content in contents.items():
        add(prefix + path.removesuffix(".gitignore"), content)
    if not repository or not files:
        return IgnoreRules(files, prefix, frozenset(tracked), nested, folds_case=folds_case(folder))
    asked = ("config", "--type=bool", "--get-regexp", r"^core\.(ignorecase|precomposeunicode)$")
    settings = dict(line.split() for line in repository.git.ask(*asked).splitlines())
    return IgnoreRules(
        files,
        prefix,
        frozenset(tracked | tracked_though_ignored(folder)),
        nested,
        folds_case=settings.get("core.ignorecase") == "true",
        composes=settings.get("core.precomposeunicode") == "true",
    )


def _rule_file(folder: Path) -> bytes:
    return read_small(folder / ".gitignore", follow_links=False)  # As git does.
