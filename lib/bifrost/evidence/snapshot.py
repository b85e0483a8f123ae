"""A folder at one moment: every file's fingerprint, and the content of those a patch can carry."""

import marshal
import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bifrost.base.files import read_regular, write_bytes
from bifrost.base.system.files import relative
from bifrost.evidence.generated import Generated
from bifrost.evidence.ignore import IgnoreRules
from bifrost.evidence.repository import tracked
from bifrost.evidence.store import EXECUTABLE, FILE, SYMLINK, Store
from bifrost.evidence.walk import Fingerprint, Listing, differing, is_closed, parents_of
from bifrost.guard.sensitive import SensitivePaths

MAX_STORED_BYTES = 32 << 20

# Names that `git apply` refuses, since some filesystem takes them for ".git".
_GIT_NAME = re.compile(r"(?:^|[/\\])(?:\.git|git~1)[. ]*(?:\Z|[/\\:])", re.I)


@dataclass(frozen=True)
class Snapshot:
    listing: Listing
    # Why a file's content is not in `tree`, by path.
    left_out: dict[str, str]
    # Empty until it is stored.
    tree: str = ""

    def holds(self, path: str) -> bool:
        return path in self.listing and path not in self.left_out and not path.endswith("/")


NOTHING = Snapshot({}, {})


@dataclass(frozen=True)
class Snapshotter:
    """Takes one task's snapshots of one folder, all under the same rules."""

    task_id: str
    folder: Path
    store: Store
    rules: IgnoreRules
    sensitive: SensitivePaths
    own_files: Collection[Path]
    scratch: Path

    @property
    def signature(self) -> str:
        return f"{self.folder} {self.rules.signature} {self.sensitive.signature} {self.own_files}"

    def first(self, listing: Listing) -> Snapshot:
        """Snapshot the folder, judging only what changed since the last task's began."""
        with self.store.writing():
            signature, known = self._remembered("latest")
            is_alike = signature == self.signature
            doubtful = differing(known.listing, listing) if is_alike else {*listing, *known.listing}
            # Git may have come to track these, though they did not change.
            doubtful |= {p for p, why in known.left_out.items() if why == "generated"}
            left_out = {p: why for p, why in known.left_out.items() if p not in doubtful}
            made = Generated(self.folder, listing, self._tracked)
            left_out |= self.reasons([p for p in doubtful if p in listing], made)
            return self._advance("latest", known, Snapshot(listing, left_out), doubtful)

    def backup(self, now: Snapshot, largest: int) -> Snapshot:
        """Store the files that `now` holds, apart from the source."""
        with self.store.writing():
            _, known = self._remembered("latest-backup")
            paths = {*known.listing, *now.listing}
            return self._advance("latest-backup", known, now, paths, largest)

    def _advance(
        self,
        cache: str,
        known: Snapshot,
        now: Snapshot,
        paths: set[str],
        most: int = MAX_STORED_BYTES,
    ) -> Snapshot:
        """Of the `paths`, only those are read that the last task's snapshot does not have."""
        held = {path for path in paths if now.holds(path)}
        same = {p for p in held if known.holds(p) and known.listing[p] == now.listing[p]}
        now = self.commit(known, now, [*filter(known.holds, paths - same)], [*held - same], most)
        if paths:
            save(self.store.path / cache, (self.signature, vars(now)))
        return now

    def _tracked(self) -> Iterator[str]:
        for place in ("", *self.rules.nested):
            yield from (place + path for path in tracked(self.folder / place))

    def generated(self, base: Snapshot, listing: Listing) -> Generated:
        """What tools made, in a folder whose source was that of `base`."""
        return Generated(self.folder, listing, lambda: filter(base.holds, base.listing))

    def _remembered(self, cache: str) -> tuple[str, Snapshot]:
        try:
            signature, parts = load(self.store.path / cache)
            known = Snapshot(**parts)
        except (OSError, EOFError, ValueError, TypeError):
            return "", NOTHING
        return (signature, known) if known.tree and self.store.has(known.tree) else ("", NOTHING)

    def next(self, base: Snapshot, listing: Listing, changed: Collection[str]) -> Snapshot:
        """Snapshot the folder again, where `changed` differs from `base`."""
        # A file that was left out stays so: a patch could not say what it changed from.
        present = [p for p in changed if p in listing and p not in base.left_out]
        left_out = base.left_out | self.reasons(present, self.generated(base, listing))
        now = Snapshot(listing, left_out, base.tree)
        removed = [p for p in changed if base.holds(p) and p not in listing]
        fresh = [p for p in present if now.holds(p)]
        if not removed and not fresh:
            return now
        with self.store.writing():
            return self.commit(base, now, removed, fresh)

    def reasons(self, paths: Iterable[str], made: Generated) -> dict[str, str]:
        """Why a patch cannot carry these files, for those that it cannot."""
        files = [path for path in paths if not path.endswith("/")]
        left_out = {path: "git" for path in files if _GIT_NAME.search(path)}
        candidates = [path for path in files if path not in left_out]
        ignored = self.rules.ignored(candidates, self.store.path, self.scratch)
        own = {relative(path, self.folder) for path in self.own_files}
        for path in candidates:
            if path in own or self.sensitive.rule_for(path):
                left_out[path] = "sensitive"
            elif path in ignored:
                left_out[path] = "ignored"
            elif path in made:
                left_out[path] = "generated"
            elif reason := _unfit(path, made.listing[path]):
                left_out[path] = reason
        return left_out

    def commit(
        self,
        base: Snapshot,
        now: Snapshot,
        removed: list[str],
        fresh: list[str],
        largest: int = MAX_STORED_BYTES,
    ) -> Snapshot:
        """Call while writing the store. What cannot be read after all is added to `left_out`."""
        files = self._read(sorted(fresh), now, largest)
        return replace(now, tree=self.store.commit(self.task_id, base.tree, removed, files))

    def _read(self, paths: list[str], now: Snapshot, most: int) -> Iterator[tuple[str, str, bytes]]:
        for path in paths:
            mode = git_mode(now.listing[path][0])
            try:
                content = read_content(f"{self.folder}/{path}", mode, most)
            except OSError:
                now.left_out[path] = "unreadable"
                continue
            if len(content) > most:
                now.left_out[path] = "large"
            else:
                yield path, mode, content


def keep_unseen(base: Listing, listing: Listing, changed: Collection[str]) -> set[str]:
    """Assume that what lies in a folder which was closed to us is still there, and name it."""
    unseen = {
        path: base[path]
        for path in changed
        if path not in listing
        and any(is_closed(listing[above]) for above in parents_of(path) if above in listing)
    }
    listing |= unseen
    return set(unseen)


def _unfit(path: str, fingerprint: Fingerprint) -> str | None:
    mode, size = fingerprint[:2]
    if stat.S_ISLNK(mode):
        return "git" if ".gitmodules" in path.lower().split("/") else None
    if not stat.S_ISREG(mode):
        return "special"
    return "large" if size > MAX_STORED_BYTES else None


def git_mode(mode: int) -> str:
    return SYMLINK if stat.S_ISLNK(mode) else EXECUTABLE if mode & stat.S_IXUSR else FILE


def read_content(path: str | Path, mode: str, most: int) -> bytes:
    """One byte more than `most` shows that a file is larger."""
    if mode == SYMLINK:
        return os.readlink(os.fsencode(path))
    return read_regular(path, most + 1)


# Working state, not records: marshal is several times faster than JSON on 200,000 files.
def save(path: Path, state: Any) -> None:
    write_bytes(path, marshal.dumps(state, 4))


def load(path: Path) -> Any:
    return marshal.loads(path.read_bytes())
