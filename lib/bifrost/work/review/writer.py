"""The one way in which Bifrost changes the user's folder. docs/spool.md gives the protocol."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from bifrost.base.errors import BifrostError
from bifrost.base.files import sync_folders
from bifrost.evidence import footprint, history, placement
from bifrost.evidence.folder import Edit
from bifrost.evidence.footprint import Footprint
from bifrost.evidence.swap import STAGING_PREFIX, Swap, in_safe_order
from bifrost.spool import locks, stored, writing
from bifrost.spool.records.history import Left, Operation, WriteBegun, WriteEnded
from bifrost.work.queue import admission
from bifrost.work.review.recorded import Recorded


@dataclass(frozen=True)
class Written:
    done: list[Edit]
    left: list[Left]
    # Files in the repo's top folder, each with a save whose own name a later save took.
    rescued: list[str]
    # What became of the task's commit.
    note: str | None = None


@contextmanager
def opened(recorded: Recorded) -> Iterator["Writer"]:
    """Have the task's repo to ourselves. No task starts there meanwhile; elsewhere they do."""
    spool, repo = recorded.task.spool, recorded.request.repo
    recorded.require_same_repo()
    with locks.lock(spool, "queue"):
        admission.require_idle(recorded.config, repo)
        if writing.overlaps(repo, writing.folders(spool)):
            raise BifrostError(f"Another command is writing in {repo}.", "Wait for it to end.")
        held = writing.announce(spool, repo)
    with held:
        spool.get(recorded.task.id)  # Once we are announced, prune passes it by.
        yield Writer(recorded)


class Writer:
    def __init__(self, recorded: Recorded) -> None:
        self._recorded, self._task = recorded, recorded.task
        self.folder = recorded.folder
        # As it was when the writer was opened.
        self.placement = placement.of(self._task)
        self.rescued: list[str] = []
        if self.placement.state == "interrupted":
            begun = history.entries(self._task, stored.WRITE_BEGUN)[-1]
            self._tidy(Swap(self.folder, begun["staging"], footprint.edits_of(begun)))

    @cached_property
    def footprint(self) -> Footprint:
        recorded = self._recorded
        return footprint.of(self._task, recorded.all_edits, in_place=recorded.in_place)

    def write(
        self,
        operation: Operation,
        edits: Iterable[Edit],
        left: Iterable[Left] = (),
        contents: Mapping[str, bytes] | None = None,
    ) -> Written:
        """Carry out each edit whose file is still as it expects, and record the outcome.

        `left` is what the caller chose to leave. `contents` holds, by id, each new blob that is
        neither in the task's snapshots nor from an earlier write.
        """
        edits, left = in_safe_order([*edits], self.folder), list(left)
        if edits:
            try:
                edits, missed = self._keep(edits, contents or {})
                missed |= self._swap(operation, edits)
            except OSError as error:
                raise BifrostError(
                    f"The {operation} could not go on, and nothing is lost: {error}.",
                    f"It needs room in {self.folder.root} and in {self._task.spool.root}, and "
                    "leave to write there. Then run it again.",
                ) from None
            edits = [edit for edit in edits if edit.path not in missed]
            left += missed.values()
        ended: WriteEnded = {"operation": operation, "written": len(edits), "left": left}
        history.append(self._task, stored.WRITE_ENDED, ended)
        return Written(edits, left, self.rescued)

    def withdraw(self, written: Written) -> Written:
        """Take back the last write, which was made before this writer was opened."""
        made = self.footprint.made
        back = [Edit(e.path, e.new, e.old, made[e.path].permissions) for e in written.done]
        return self.write("undo", back)

    def _keep(
        self, edits: list[Edit], contents: Mapping[str, bytes]
    ) -> tuple[list[Edit], dict[str, Left]]:
        """Store both sides of each edit with the task, where they are not already."""
        # The store may have others, but would drop them with the task that they belong to.
        held = {blob.id for e in self.footprint.journalled for blob in (e.old, e.new) if blob}
        held |= self._recorded.own_blobs
        fresh = {name: content for name, content in contents.items() if name not in held}
        missed: dict[str, Left] = {}
        for edit in edits:
            if edit.old and edit.old.id not in held:
                now, content = self.folder.read(edit.path)
                if now == edit.old and now.id:
                    fresh[now.id] = content
                else:
                    missed[edit.path] = {"path": edit.path, "reason": "changed"}
        if fresh:
            self.folder.keep(self._task.id, fresh)
        return [edit for edit in edits if edit.path not in missed], missed

    def _swap(self, operation: Operation, edits: list[Edit]) -> dict[str, Left]:
        folder, staging = self.folder, STAGING_PREFIX + secrets.token_hex(4)
        had = {edit.path: folder.permissions(edit.path) for edit in edits if edit.old}
        begun: WriteBegun = {
            "operation": operation,
            "folder": str(folder.root),
            "staging": staging,
            "edits": [footprint.as_planned(edit, had.get(edit.path)) for edit in edits],
        }
        history.append(self._task, stored.WRITE_BEGUN, begun)
        edits = [
            replace(edit, permissions=had.get(edit.path)) if edit.permissions is None else edit
            for edit in edits
        ]
        swap = Swap(folder, staging, edits)
        try:
            swap.stage(folder.store.contents(edit.new for edit in edits if edit.new))
            swap.carry_out()
        finally:
            self._tidy(swap)
        sync_folders(folder.root)
        return swap.left

    def _tidy(self, swap: Swap) -> None:
        swap.tidy()
        self.rescued += swap.rescued
