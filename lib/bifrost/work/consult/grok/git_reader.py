"""Reading a user's checkout with git, without writing in it or running anything it configures."""

import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.files import open_regular
from bifrost.base.text import clip
from bifrost.evidence import git_settings
from bifrost.evidence.git import GitError
from bifrost.evidence.repository import locate
from bifrost.evidence.store import EXECUTABLE, FILE, Blob, blob_reader, deltas
from bifrost.work.consult.jobs.disclosure import MAX_COMPARED_BYTES, Version

_STATUS = ("status", "--no-renames", "--ignore-submodules=all")


@dataclass(frozen=True)
class Difference:
    """A file that differs somewhere. `old` and `new` are HEAD and the index, or two commits."""

    old: Blob | None
    new: Blob | None
    edited: bool = False
    missing: bool = False
    untracked: bool = False


class GitReader:
    def __init__(self, config: Config, folder: Path) -> None:
        found = locate(folder)
        if found is None:
            raise BifrostError(f"{folder} is in no Git repository.")
        # A repository may reach above the workspace, and what lies there is not to be read.
        self.root = found.top if found.top.is_relative_to(config.workspace) else config.workspace
        self._prefix = found.prefix_of(self.root)
        # The user's own ignore rules count. No filter does, since git would run it.
        self._git = git_settings.without_filters(self.root)

    def short_status(self) -> str:
        return self._git.run(*_STATUS, "--porcelain", "--", ".").decode(errors="replace")

    def uncommitted(self) -> dict[str, Difference]:
        found: dict[str, Difference] = {}
        for line in self._git.fields(*_STATUS, "--porcelain=v2", "-z", "-uall", "--", "."):
            if line[0] == "1":
                _, marks, _, old_mode, new_mode, _, old, new, path = line.split(" ", 8)
                sides = _blob(old_mode, old), _blob(new_mode, new)
                found[path] = Difference(*sides, edited=marks[1] != ".", missing=marks[1] == "D")
            elif line[0] == "u":
                words = line.split(" ", 10)
                ours = _blob(words[4], words[8])
                found[words[10]] = Difference(ours, ours, edited=True)
            elif line[0] == "?" and not line.endswith("/"):
                old_blob = found[line[2:]].old if line[2:] in found else None
                found[line[2:]] = Difference(old_blob, None, untracked=True)
        return {path.removeprefix(self._prefix): entry for path, entry in found.items()}

    def merge_base(self, base_ref: str) -> str:
        if commit := self._git.commit_named(base_ref):
            with suppress(GitError):
                return self._git.run("merge-base", commit, "HEAD").decode().strip()
        raise BifrostError(
            f"base_ref {clip(base_ref, 100)!r} is not a commit that shares history with HEAD.",
            "Give a branch, tag or commit, such as main.",
        )

    def committed_since(self, commit: str) -> dict[str, Difference]:
        found = deltas(self._git, commit, "HEAD", "--relative")
        return {delta.path: Difference(delta.before, delta.after) for delta in found}

    def paths(self) -> list[str]:
        """Tracked files, and untracked ones that are not ignored."""
        listed = self._git.fields("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return sorted({path for path in listed if not path.endswith("/")})

    def stored(self, blobs: Iterable[Blob | None]) -> dict[Blob | None, Version | None]:
        found = {blob: Version(0, None) if blob else None for blob in blobs}
        files = [blob for blob in found if blob and blob.mode in (FILE, EXECUTABLE)]
        feed = "".join(f"{blob.id}\n" for blob in files).encode()
        sizes = self._git.run("cat-file", "--batch-check=%(objectsize)", feed=feed).splitlines()
        with blob_reader(self._git) as reader:
            for blob, size in zip(files, sizes, strict=True):
                if size.isdigit():  # A partial clone may lack it.
                    small = int(size) <= MAX_COMPARED_BYTES
                    found[blob] = Version(int(size), reader.find(blob.id) if small else None)
        return found

    def on_disk(self, path: str) -> Version | None:
        whole = self.root / path
        try:
            status = whole.lstat()
        except OSError:
            return None
        # A link, here or in a folder above, could lead anywhere.
        if not stat.S_ISREG(status.st_mode) or whole.resolve() != whole:
            return Version(0, None)
        if status.st_size <= MAX_COMPARED_BYTES:
            with suppress(OSError), open_regular(whole, follow_links=False) as file:
                content = file.read(MAX_COMPARED_BYTES + 1)
                return Version(len(content), content)
        return Version(status.st_size, None)


def _blob(mode: str, name: str) -> Blob | None:
    return Blob(mode, name) if name.strip("0") else None
