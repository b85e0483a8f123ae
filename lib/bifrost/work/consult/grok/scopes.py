"""What each review scope discloses. The preview and the review both come from here.

The checkout is only read, and git runs nothing that it configures.
"""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.text import clip
from bifrost.evidence import git_settings
from bifrost.evidence.git import GitError
from bifrost.evidence.repository import locate
from bifrost.evidence.store import Blob, deltas
from bifrost.spool.records.consult import ReviewScope
from bifrost.work.consult.jobs.disclosure import Disclosure
from bifrost.work.consult.jobs.versions import in_git, on_disk

SCOPES: tuple[ReviewScope, ...] = ("working-tree", "branch", "repo")
_REPO_BYTES = 16 << 20
_STATUS = ("status", "--no-renames", "--ignore-submodules=all")


def target(scope: str, base_ref: str | None) -> str:
    labels = {"working-tree": "uncommitted changes", "repo": "the whole repository"}
    return labels.get(scope, f"{base_ref}...HEAD")


class _Uncommitted(NamedTuple):
    head: Blob | None
    staged: Blob | None
    # Git's letter for how the file differs from the index: "." if it does not, "?" if untracked.
    mark: str


class Checkout:
    def __init__(self, config: Config, folder: Path) -> None:
        if (found := locate(folder)) is None:
            raise BifrostError(f"{folder} is in no Git repository.")
        # A repository may reach above the workspace, and what lies there is not to be read.
        self._root = found.top if found.top.is_relative_to(config.workspace) else config.workspace
        self._config, self._prefix = config, found.prefix_of(self._root)
        # The user's own ignore rules count. No filter does, since git would run it.
        self._git = git_settings.without_filters(self._root)

    def short_status(self) -> str:
        return self._git.run(*_STATUS, "--porcelain", "--", ".").decode(errors="replace")

    def merge_base(self, base_ref: str) -> str:
        if commit := self._git.commit_named(base_ref):
            with suppress(GitError):
                return self._git.run("merge-base", commit, "HEAD").decode().strip()
        raise BifrostError(
            f"base_ref {clip(base_ref, 100)!r} is not a commit that shares history with HEAD.",
            "Give a branch, tag or commit, such as main.",
        )

    def disclosure(self, scope: str, base_ref: str | None) -> Disclosure:
        if scope == "repo":
            return self._add_every_file(Disclosure(self._config, self._root, _REPO_BYTES))
        shown = Disclosure(self._config, self._root)
        if not base_ref:
            return self._add_uncommitted(shown)
        changed = deltas(self._git, self.merge_base(base_ref), "HEAD", "--relative")
        shown.add_commit("Changes on the branch", self._git, changed, quoted=True)
        return shown

    def _add_every_file(self, shown: Disclosure) -> Disclosure:
        self._uncommitted(shown)
        listed = self._git.fields("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        paths = shown.admitted(path for path in listed if not path.endswith("/"))
        # If not all fit, those nearest the top say most about the whole.
        for path in sorted(paths, key=lambda path: (path.count("/"), path)):
            shown.add_file(path, on_disk(self._root / path), quoted=False)
        return shown

    def _add_uncommitted(self, shown: Disclosure) -> Disclosure:
        found = self._uncommitted(shown)
        files = {path: found[path] for path in shown.admitted(sorted(found))}
        stored = in_git(self._git, (blob for f in files.values() for blob in (f.head, f.staged)))
        staged = {
            p: (stored[f.head], stored[f.staged]) for p, f in files.items() if f.head != f.staged
        }
        shown.add_diff("Staged changes", staged)
        edited = (path for path, file in files.items() if file.mark not in ".?")
        unstaged = {p: (stored[files[p].staged], on_disk(self._root / p)) for p in edited}
        shown.add_diff("Unstaged changes", unstaged)
        untracked = {}
        for path, file in files.items():
            shown.add_file(path, version := on_disk(self._root / path), quoted=True)
            if version and file.mark == "?":
                untracked[path] = f"{version.size} bytes"
        shown.add_names("Untracked files", untracked)
        return shown

    def _uncommitted(self, shown: Disclosure) -> dict[str, _Uncommitted]:
        """By path. Those that may be a sensitive file under a new name are withheld in `shown`."""
        found: dict[str, _Uncommitted] = {}
        for line in self._git.fields(*_STATUS, "--porcelain=v2", "-z", "-uall", "--", "."):
            if line[0] == "1":
                _, marks, _, old_mode, new_mode, _, old, new, path = line.split(" ", 8)
                found[path] = _Uncommitted(_blob(old_mode, old), _blob(new_mode, new), marks[1])
            elif line[0] == "u":
                words = line.split(" ", 10)
                ours = _blob(words[4], words[8])
                found[words[10]] = _Uncommitted(ours, ours, "U")
            elif line[0] == "?" and not line.endswith("/"):
                head = found[line[2:]].head if line[2:] in found else None
                found[line[2:]] = _Uncommitted(head, None, "?")
        found = {path.removeprefix(self._prefix): file for path, file in found.items()}
        shown.guard_renames(
            deleted=(p for p, f in found.items() if f.mark == "D" or (f.head and not f.staged)),
            added=(path for path, file in found.items() if not file.head),
        )
        return found


def _blob(mode: str, name: str) -> Blob | None:
    return Blob(mode, name) if name.strip("0") else None
