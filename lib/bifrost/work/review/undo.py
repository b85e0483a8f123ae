"""Taking a task's change out of the user's folder, and putting it back. No tool can do either."""

import os
from dataclasses import dataclass, field, replace
from datetime import datetime

from bifrost.base.errors import BifrostError
from bifrost.base.system.files import lstat
from bifrost.evidence import backup, history, placement, repository, tries, users_git
from bifrost.evidence.folder import UNFIT, Edit
from bifrost.evidence.git import GitError
from bifrost.evidence.store import Blob
from bifrost.spool import stored
from bifrost.spool.records.history import Left, Operation, WhyLeft, WriteEnded
from bifrost.work.review import writer
from bifrost.work.review.deciding import taking_back
from bifrost.work.review.recorded import Recorded
from bifrost.work.review.writer import Writer, Written
from bifrost.work.task.ids import short_id


@dataclass
class Plan:
    edits: list[Edit] = field(default_factory=list)
    left: list[Left] = field(default_factory=list)

    def leave(self, path: str, reason: WhyLeft, instead: Blob | None, detail: str = "") -> None:
        self.left.append({"path": path, "reason": reason})
        if instead:
            self.left[-1]["blob"] = instead.id
        if detail:
            self.left[-1]["detail"] = detail


def plan(recorded: Recorded, *, everything: bool = False) -> Plan:
    """With `everything`, also the files that may be the user's."""
    with writer.opened(recorded) as writing:
        return _Undo(recorded, writing, everything).plan()


def carry_out(recorded: Recorded, *, everything: bool = False) -> Written:
    with writer.opened(recorded) as writing:
        # Planned again: the folder may have changed while the person was reading.
        planned, placed = _Undo(recorded, writing, everything).plan(), writing.placement
        in_reach = {edit.path for edit in recorded.all_edits}
        is_landed = any(left["reason"] == "landed" for left in planned.left)
        is_all_left = is_landed or in_reach <= {left["path"] for left in planned.left}
        written = Written([], planned.left, writing.rescued)
        if planned.edits or placed.is_unsettled or (placed.state != "out" and not is_all_left):
            written = writing.write("undo", planned.edits, planned.left)
            _tell_earlier_tries(recorded, "undo", written)
        if recorded.changed["erased_work"]:  # It was wanted back, so it is no mere output.
            backup.forget_test_output(recorded.store)
        if is_landed or not _are_out(recorded, written.left):
            return written
        try:
            return replace(written, note=taking_back.after_undo(recorded))
        except GitError as error:
            landing = taking_back.landing_of(recorded.task)
            assert landing
            writing.write("undo", [], [*written.left, taking_back.stays(landing, "for now")])
            raise BifrostError(
                f"The files are put back, but {landing['branch']} could not be moved. {error}",
                "Mend that, and undo again.",
            ) from None


def _are_out(recorded: Recorded, left: list[Left]) -> bool:
    """Whether none of the patch's files stays in the folder."""
    stay = {each["path"] for each in left if each["reason"] not in placement.BEYOND_REACH}
    return stay.isdisjoint(edit.path for edit in recorded.own_edits)


def _tell_earlier_tries(recorded: Recorded, operation: Operation, written: Written) -> None:
    """Their work is a part of this change, and goes where it goes."""
    ended: WriteEnded = {"operation": operation, "written": 0, "left": written.left}
    for task in map(recorded.task.spool.find, recorded.changed.get("earlier_tries", ())):
        if task and placement.of(task).state != "interrupted":
            history.append(task, stored.WRITE_ENDED, ended)


class _Undo:
    def __init__(self, recorded: Recorded, writing: Writer, everything: bool) -> None:
        self._landing = taking_back.landing_of(recorded.task)
        self._was_written = recorded.in_place or writing.placement.state != "as_it_ended"
        if not self._was_written and not self._landing:
            raise BifrostError(
                f"{recorded.task.id} ran in a worktree and was not applied: "
                "there is nothing to undo."
            )
        self._recorded, self._folder, self._footprint = recorded, writing.folder, writing.footprint
        self._everything = everything
        self._replaced_before = {(edit.path, edit.old) for edit in self._footprint.journalled}
        self._plan = Plan()
        changed = recorded.changed
        fates = {entry["path"]: entry["how"] for entry in changed["erased_work"]}
        # Bringing erased work back replaces nothing that git lacks, whoever erased it.
        marked = changed.get("not_named", ())
        self._not_named = {path for path in marked if fates.get(path) in (None, "overwritten")}
        # Such as a log: if it has gone on growing, there is nothing to put right.
        self._backed_up = changed["backups"]["modes"] if "backups" in changed else {}
        patched = {edit.path for edit in recorded.own_edits}
        self._may_go_on_changing = self._backed_up.keys() - fates.keys() - patched
        vanished = placement.vanished(changed) if recorded.in_place else ()
        self._vanished = [
            path for path in vanished if not os.path.lexists(self._folder.place(path))
        ]
        self._repository = repository.locate(self._folder.root)
        self._branch, self._committed = self._committed_by_the_user()

    def _committed_by_the_user(self) -> tuple[str, dict[str, Blob | None]]:
        """The files that another branch brought, or that the user committed during the task."""
        recorded, found = self._recorded, self._repository
        before, after = map(recorded.task.load_if_sound, (stored.GIT_BEFORE, stored.GIT_AFTER))
        if not found or not before:
            return "", {}
        now, head = repository.state_of(found), None
        home = f"refs/heads/{self._landing['branch']}" if self._landing else before["branch"]
        if now["branch"] != home:
            head = now["head"]
        elif after and all(c["kind"] != "head" for c in recorded.changed["git_changes"]):
            head = after["head"]
        since = users_git.between(found, self._folder.root, before["head"], head)
        name = (now["branch"] or "HEAD").removeprefix("refs/heads/")
        return name, {path: delta.after for path, delta in since.items()}

    def plan(self) -> Plan:
        recorded, plan, made = self._recorded, self._plan, self._footprint.made
        for edit in made.values():
            self._take_back(edit)
        files_go = self._was_written and _are_out(recorded, plan.left)
        plan.left += taking_back.commit_that_stays(recorded, files_go=files_go)
        if self._repository:
            for path, blob in users_git.staged(self._repository, self._folder.root).items():
                if path in made and blob == made[path].new:
                    plan.leave(path, "staged", None)
        if recorded.in_place:
            plan.left += [
                e for e in placement.beyond_reach(recorded.changed) if e["path"] not in made
            ]
            # Only a retry that an earlier release ran can have these.
            for earlier in tries.in_the_folder(recorded.task):
                plan.leave(".", "not_recorded", None, f"the change of {short_id(earlier.task.id)}")
        if recorded.after is None:
            plan.leave(".", "not_recorded", None, "any file that the task added")
        return plan

    def _take_back(self, made: Edit) -> None:
        path, now = made.path, self._folder.at(made.path)
        if now == made.old:
            return
        is_committed = path in self._committed and self._committed[path] == now
        if now != made.new or now == UNFIT or self._is_later_than_the_task(made):
            if path not in self._footprint.confirmed and path not in self._may_go_on_changing:
                self._plan.leave(path, "changed", made.old)
        elif path in self._backed_up and self._is_database_in_use(path):
            self._plan.leave(path, "changed", made.old)
        elif is_committed and not self._everything:
            self._plan.leave(path, "committed", made.old, self._branch)
        elif path in self._not_named and not self._everything:
            self._plan.leave(path, "not_named", made.old)
        elif self._vanished and not made.old and not self._everything:
            self._plan.leave(path, "only_copy", None, self._vanished[0])
        else:
            # The agent may have changed a file's permissions; apply did not.
            permissions = made.permissions if self._recorded.in_place or not now else None
            self._plan.edits.append(Edit(path, now, made.old, permissions))

    def _is_database_in_use(self, path: str) -> bool:
        """A database and its journals go back together or not at all: a mix is corrupt."""
        database = path.rpartition("-")[0] if path.endswith(backup.JOURNALS) else path
        for part in {database, *(database + ending for ending in backup.JOURNALS)} - {path}:
            if made := self._footprint.made.get(part):
                if self._folder.at(part) not in (made.old, made.new):
                    return True
            elif part != database and self._folder.read(part)[1]:
                return True
        return False

    def _is_later_than_the_task(self, made: Edit) -> bool:
        """Without a second snapshot, only a file's time tells who wrote it."""
        if self._recorded.after or not made.new:
            return False
        if (made.path, made.new) in self._replaced_before:
            return False
        ended = self._recorded.task.load(stored.STATUS).get("finished_at")
        changed_at = lstat(self._folder.place(made.path)).st_ctime_ns / 1e9
        return not ended or changed_at > datetime.fromisoformat(ended).timestamp()


def redo(recorded: Recorded) -> Written:
    """Take back every undo since the change was last whole."""
    with writer.opened(recorded) as writing:
        folder, found, planned = writing.folder, writing.footprint, Plan()
        if not found.undone and writing.placement.operation != "redo":
            if writing.placement.operation == "undo" and (retry := tries.covering(recorded.task)):
                raise BifrostError(
                    f"{recorded.task.id} was undone as a part of its retry.",
                    f"`bifrost redo {short_id(retry.id)}` brings back both.",
                )
            raise BifrostError(
                f"Nothing of {recorded.task.id} was undone: there is nothing to redo."
            )
        taking_back.before_redo(recorded)
        for path, undone in found.undone.items():
            if (now := folder.at(path)) == undone.new:
                permissions = undone.permissions if recorded.in_place or not now else None
                planned.edits.append(Edit(path, now, undone.old, permissions))
            elif now != undone.old:
                planned.leave(path, "changed", undone.old)
        for path, made in found.made.items():
            if path not in found.undone and folder.at(path) == made.old:
                planned.leave(path, "absent", made.new)
        written = Written([], [], writing.rescued)
        if planned.edits or writing.placement.is_unsettled or found.undone:
            written = writing.write("redo", planned.edits, planned.left)
            _tell_earlier_tries(recorded, "redo", written)
        return written if written.left else replace(written, note=taking_back.after_redo(recorded))
