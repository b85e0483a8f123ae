"""Bringing a worktree task's change into the user's folder, by a three-way merge."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

from bifrost.base.errors import BifrostError
from bifrost.evidence import decisions, respelling, seal
from bifrost.evidence.folder import UNFIT, Edit, Folder
from bifrost.evidence.git import Git, GitError
from bifrost.evidence.store import SYMLINK, Blob, BlobReader, Delta
from bifrost.evidence.walk import parents_of, walk
from bifrost.spool.records.history import Left
from bifrost.work.review import writer
from bifrost.work.review.deciding import outcome
from bifrost.work.review.recorded import Recorded
from bifrost.work.review.writer import Writer, Written


class Conflicts(BifrostError):
    def __init__(self, paths: list[str]) -> None:
        super().__init__(
            f"Nothing was changed, because both you and the task changed: {', '.join(paths)}.",
            "Retry the task on the repo as it stands, or merge its diff.patch by hand.",
        )


class _Clash(Exception):
    pass


def apply(recorded: Recorded) -> Written:
    task = recorded.task
    if recorded.in_place:
        raise BifrostError(
            f"{task.id} ran in your folder, so there is nothing to apply.",
            "If you undid its change, `bifrost redo` brings it back.",
        )
    if problems := seal.problems(task):
        raise BifrostError(f"The seal of {task.id} is broken. {problems[0]}", "Retry the task.")
    with writer.opened(recorded) as writing, recorded.store.reader() as blobs:
        merger = _Merger(writing, blobs)
        edits, conflicts = merger.plan(_in_the_users_spelling(recorded, writing.folder))
        # With a part in the folder already, a conflict must not keep the rest out.
        goes_on = writing.placement.is_unsettled and writing.placement.operation == "apply"
        if conflicts and not goes_on:
            raise Conflicts(conflicts)
        left = [Left(path=path, reason="changed") for path in conflicts]
        written = writing.write("apply", edits, left, merger.merged)
    failed = [each for each in written.left if each["reason"] == "unwritable"]
    if failed and writing.placement.state in ("as_it_ended", "out"):
        with writer.opened(recorded) as writing:
            stays = writing.withdraw(written).left
        raise BifrostError(
            f"{'Little' if stays else 'Nothing'} was changed, because a file could not be written: "
            f"{failed[0]['path']}: {failed[0].get('detail')}.",
            "Mend that, and apply the task again.",
        )
    if not written.left and decisions.choice(task) != "accepted":
        outcome.accepted(task, {"decision": "accepted", "by": "terminal", "applied": True})
    return written


def _in_the_users_spelling(recorded: Recorded, folder: Folder) -> list[Delta]:
    deltas, trees = recorded.deltas("-M"), recorded.file_names
    respelling.refuse_twins(lambda: trees()[1], {d.path for d in deltas if d.after}, folder.root)
    paths = (path for delta in deltas for path in (delta.path, delta.old_path))
    spelt = respelling.matched(paths, folder.spellings.of, trees)
    return [replace(d, path=spelt[d.path], old_path=spelt[d.old_path]) for d in deltas]


class _Merger:
    def __init__(self, writing: Writer, blobs: BlobReader) -> None:
        self._folder, self._blobs = writing.folder, blobs
        # What an earlier apply wrote is seen through, so that applying twice is applying once.
        self._earlier = {} if writing.placement.state == "out" else writing.footprint.made
        self.merged: dict[str, bytes] = {}

    def plan(self, deltas: list[Delta]) -> tuple[list[Edit], list[str]]:
        """The edits that can be made, and the paths that are in conflict."""
        edits, conflicts = [], []
        for delta in deltas:
            try:
                edits += self._rename(delta) if delta.old_path != delta.path else self._edit(delta)
            except _Clash:
                conflicts.append(delta.path)
        edits = [edit for edit in edits if edit.old != edit.new]
        deleted = {edit.path for edit in edits if not edit.new}
        emptied = deleted | {parent for path in deleted for parent in parents_of(path)}
        blocked = {e.path for e in edits if not e.old and self._is_blocked(e.path, emptied)}
        free = [edit for edit in edits if edit.path not in blocked and edit.moves_to not in blocked]
        return free, sorted({*conflicts, *blocked})

    def _edit(self, delta: Delta) -> list[Edit]:
        now = self._folder.at(delta.path)
        return [Edit(delta.path, now, self._merge(delta, delta.path, self._ours(delta.path, now)))]

    def _rename(self, delta: Delta) -> list[Edit]:
        source, target = delta.old_path, delta.path
        at_source, at_target = self._folder.at(source), self._folder.at(target)
        ours, taken = at_source, self._ours(target, at_target)
        if not taken:
            ours = self._ours(source, at_source)
        if bool(ours) == bool(taken):
            raise _Clash
        merged = self._merge(delta, source if ours else target, ours or taken)
        permissions = self._folder.permissions(source)
        if not at_source and not at_target:
            permissions = self._earlier[source].permissions
        return [
            Edit(target, at_target, merged, permissions),
            Edit(source, at_source, None, moves_to=target),
        ]

    def _ours(self, path: str, now: Blob | None) -> Blob | None:
        earlier = self._earlier.get(path)
        return earlier.old if earlier and earlier.new == now else now

    def _merge(self, delta: Delta, path: str, ours: Blob | None) -> Blob | None:
        base, theirs = delta.before, delta.after
        if ours in (base, theirs):
            return theirs
        if not (base and ours and theirs) or ours == UNFIT:
            raise _Clash
        if SYMLINK in (base.mode, ours.mode, theirs.mode):
            raise _Clash
        mode = theirs.mode if ours.mode == base.mode else ours.mode
        if ours.id in (base.id, theirs.id):
            return Blob(mode, theirs.id)
        now, content = self._folder.read(path)
        if now != ours and (content := self._blobs.find(ours.id) or b"") == b"":
            raise _Clash  # Saved again this very moment.
        if theirs.id != base.id:
            content = self._merge_text(content, self._blobs.read(base), self._blobs.read(theirs))
        self.merged[name := self._folder.id_of(content)] = content
        return Blob(mode, name)

    def _merge_text(self, ours: bytes, base: bytes, theirs: bytes) -> bytes:
        with tempfile.TemporaryDirectory(dir=self._folder.store.spool.root / "tmp") as folder:
            for name, content in {"ours": ours, "base": base, "theirs": theirs}.items():
                Path(folder, name).write_bytes(content)
            try:
                return Git(Path(folder)).run("merge-file", "-p", "ours", "base", "theirs")
            except GitError:
                raise _Clash from None

    def _is_blocked(self, path: str, emptied: set[str]) -> bool:
        """Whether the user has a file where the task needs a folder, or the other way round."""
        path = self._folder.spellings.of(path)
        if obstacle := self._folder.obstacle_above(path):
            return obstacle not in emptied
        if not os.path.isdir(place := self._folder.place(path)):
            return os.path.lexists(place) and path not in emptied
        files = (inside for inside in walk(Path(place)) if not inside.endswith("/"))
        return any(f"{path}/{inside}" not in emptied for inside in files)
