"""Replacing files so that a save which races the write survives, and so does a kill.

No file is overwritten or unlinked where it lies. It is moved into a staging folder, and its
successor takes the name only if the name is still free. What was moved is deleted last of all, and
only if it is still what the store holds.
"""

import os
import stat
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from bifrost.base.files import remove_tree, sync_folders
from bifrost.base.system import placing
from bifrost.base.system.files import is_link, link, rename, set_permissions
from bifrost.evidence.folder import Edit, Folder
from bifrost.evidence.laying import misspelt_folders, remove_empty
from bifrost.evidence.store import EXECUTABLE, SYMLINK, Blob
from bifrost.evidence.walk import parents_of
from bifrost.spool.records.history import Left

STAGING_PREFIX = ".bifrost-writing-"


def in_safe_order(edits: Collection[Edit], folder: Folder) -> list[Edit]:
    """Content reaches its new name before it leaves the old, unless the old is in its way."""
    wanted = [edit.path for edit in edits if edit.new]
    files = {f"{folder.spellings.of(path)}/" for path in wanted}
    taken = files | {parent for path in files for parent in parents_of(path)}
    cleared = files | misspelt_folders(folder.root, wanted).keys()

    def turn(edit: Edit) -> int:
        if edit.new:
            return 2 if edit.moves_to else 1
        in_the_way = f"{edit.path}/" in taken or not cleared.isdisjoint(parents_of(edit.path))
        return 0 if in_the_way else 3

    return sorted(edits, key=turn)


class Swap:
    """One write. The staged files are named by their edits' numbers."""

    def __init__(self, folder: Folder, staging: str, edits: Sequence[Edit]) -> None:
        self._folder, self._staging, self._edits = folder, staging, edits
        self.left: dict[str, Left] = {}
        # Saves that could not be put back, as a later one had their name: where each is now.
        self.rescued: list[str] = []

    def stage(self, contents: Iterable[bytes]) -> None:
        """Write every new file aside, so that a full disk stops the write before it begins."""
        self._folder.root.mkdir(parents=True, exist_ok=True)
        (staging := self._folder.root / self._staging).mkdir(mode=0o700)
        (staging / ".gitignore").write_text("*\n")
        wanted = [(number, edit, edit.new) for number, edit in enumerate(self._edits) if edit.new]
        singly = placing.syncs_singly(len(wanted))
        for (number, edit, new), content in zip(wanted, contents, strict=True):
            place = self._folder.place(f"{self._staging}/new-{number}")
            if new.mode == SYMLINK:
                link(Path(place), os.fsdecode(content))
                continue
            runs = new.mode == EXECUTABLE
            with open(place, "xb", opener=_create_program if runs else None) as file:
                if edit.permissions is not None:
                    set_permissions(file.fileno(), _fitted(edit.permissions, runs))
                file.write(content)
                if singly:
                    file.flush()
                    os.fsync(file.fileno())
        if not singly:
            placing.sync_everything()
        sync_folders(staging)

    def carry_out(self) -> None:
        for number, edit in enumerate(self._edits):
            try:
                if edit.moves_to in self.left or not self._exchange(number, edit):
                    self._leave(edit)
            except OSError as error:
                self._leave(edit, error.strerror or str(error))

    def _exchange(self, number: int, edit: Edit) -> bool:
        folder, aside = self._folder, f"{self._staging}/old-{number}"
        if edit.new and (obstacle := folder.obstacle_above(edit.path)):
            raise NotADirectoryError(f"{obstacle} is no longer a folder")
        if self._at(edit.path) != edit.old:
            return False
        if edit.old:
            rename(Path(folder.place(edit.path)), Path(folder.place(aside)))
            if self._at(aside) != edit.old:
                self._put(aside, edit.path)
                return False
        return not edit.new or self._put(f"{self._staging}/new-{number}", edit.path)

    def _at(self, path: str) -> Blob | None:
        """In whatever spelling, since that is what a rename would meet."""
        return self._folder.read(path)[0]

    def _put(self, staged: str, path: str) -> bool:
        """Give a staged file its name, unless someone else has taken that."""
        source, target = self._folder.place(staged), self._folder.place(path)
        try:
            placing.rename_unless_taken(source, target)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(target), exist_ok=True)
            placing.rename_unless_taken(source, target)
        except FileExistsError:
            if is_link(target) or not os.path.isdir(target):
                return False
            for parent, _, _ in os.walk(target, topdown=False):
                os.rmdir(parent)  # Only if it holds no file.
            placing.rename_unless_taken(source, target)
        return True

    def _leave(self, edit: Edit, error: str = "") -> None:
        left: Left = {"path": edit.path, "reason": "unwritable" if error else "changed"}
        if error:
            left["detail"] = error
        if edit.new:
            left["blob"] = edit.new.id
        self.left[edit.path] = left

    def tidy(self) -> None:
        """Empty the staging folder, from whatever point the write had reached."""
        staging = self._folder.root / self._staging
        if is_link(staging) or not staging.is_dir():
            return
        staged = set(os.listdir(staging))
        for number, edit in enumerate(self._edits):
            if f"old-{number}" in staged:
                self._settle(number, edit, unfinished=f"new-{number}" in staged)
        # Read anew: settling a late save moves our own file in here.
        for name in os.listdir(staging):
            if name.startswith("ours-"):
                edit = self._edits[int(name.removeprefix("ours-"))]
                if self._at(f"{self._staging}/{name}") != edit.new:
                    self._rescue(f"{self._staging}/{name}", edit.path)
        root, removals = (
            self._folder.root,
            {n: e.path for n, e in enumerate(self._edits) if not e.new},
        )
        above = {parent for path in removals.values() for parent in parents_of(path)}
        waiting = (path for number, path in removals.items() if f"old-{number}" not in staged)
        left = above.difference(*map(parents_of, waiting))
        # Where the disk has one folder for both, it goes from the old spelling to the new.
        for old, new in misspelt_folders(root, (e.path for e in self._edits if e.new)).items():
            if old in left:
                rename(root / old, root / new)
        remove_empty(root, above)
        remove_tree(staging)

    def _settle(self, number: int, edit: Edit, *, unfinished: bool) -> None:
        folder, aside = self._folder, f"{self._staging}/old-{number}"
        moved = self._at(aside)
        if moved == edit.old:
            if unfinished and not folder.obstacle_above(edit.path):
                self._put(aside, edit.path)
            return
        # Saved as it was being moved, or since then by a program that had it open.
        self.left.setdefault(edit.path, {"path": edit.path, "reason": "changed"})
        now, ours = self._at(edit.path), folder.place(f"{self._staging}/ours-{number}")
        if now and now == edit.new and not os.path.lexists(ours):
            rename(Path(folder.place(edit.path)), Path(ours))
        with suppress(OSError):
            if not folder.obstacle_above(edit.path) and self._put(aside, edit.path):
                return
        if not (now and os.path.samestat(*(os.lstat(folder.place(p)) for p in (aside, edit.path)))):
            self._rescue(aside, edit.path)

    def _rescue(self, staged: str, path: str) -> None:
        mark = staged.removeprefix(STAGING_PREFIX).replace("/", "-")
        name = f"{path.rpartition('/')[2][-50:]}.saved-{mark}"
        rename(Path(self._folder.place(staged)), self._folder.root / name)
        self.rescued.append(name)


def _create_program(name: str, flags: int) -> int:
    return os.open(name, flags, 0o777)


def _fitted(permissions: int, runs: bool) -> int:
    """git knows only whether a file is executable; a private file must stay private."""
    if runs == bool(permissions & stat.S_IXUSR):
        return permissions
    return permissions | stat.S_IXUSR | (permissions & 0o044) >> 2 if runs else permissions & ~0o111
