"""One task's change, as one commit will hold it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from bifrost.base.errors import Blocked
from bifrost.base.text import listed
from bifrost.evidence import placement, repository, steering, tries
from bifrost.evidence.folder import Edit
from bifrost.evidence.store import Blob
from bifrost.spool.records.run import Start
from bifrost.work.review.deciding.trees import File
from bifrost.work.review.deciding.users_repo import UsersRepo
from bifrost.work.review.recorded import Recorded
from bifrost.work.task import start
from bifrost.work.task.ids import short_id

# Files that git would take, and that no snapshot holds.
_UNCARRIED = ("sensitive", "large")


@dataclass(frozen=True)
class Step:
    recorded: Recorded
    began: Start
    # By path from the task's folder.
    edits: Mapping[str, Edit]
    # What a person should know that the commit lacks.
    notes: list[str]

    def files(self, prefix: str, *, old: bool) -> tuple[list[str], Iterator[File]]:
        """On one side of the change: the paths with no file, and the files."""
        blobs: dict[str, Blob] = {}
        for path, edit in self.edits.items():
            if blob := edit.old if old else edit.new:
                blobs[path] = blob
        contents = self.recorded.store.contents(blobs.values())
        files = zip(blobs.items(), contents, strict=True)
        return (
            [prefix + path for path in self.edits if path not in blobs],
            ((prefix + path, blob.mode, content) for (path, blob), content in files),
        )


def with_ancestors(recorded: Recorded) -> list[Step]:
    """Oldest first."""
    config = recorded.config
    earlier = (Recorded.of(config, task.id) for task in start.ancestors(recorded.task))
    return [_step(each) for each in (*earlier, recorded)]


def users_repo(steps: Sequence[Step], extra: Iterable[str]) -> AbstractContextManager[UsersRepo]:
    """The repository that these steps are to be committed in. `extra` are more paths."""
    (recorded := steps[-1].recorded).require_same_repo()
    found = repository.locate(recorded.request.repo)
    if found is None or not found.top.is_relative_to(recorded.config.workspace):
        raise Blocked(
            "not_a_repository",
            f"{recorded.request.repo} is in no git repository of the workspace.",
            "Accept it without a branch." if recorded.in_place else "Use `bifrost apply`.",
        )
    prefix, written, steered = found.prefix_of(recorded.request.repo), [*extra], []
    for each in steps:
        changed = each.recorded.changed
        written += [*each.edits, *(edit.path for edit in each.recorded.own_edits)]
        if each.recorded.in_place:
            written += [change["path"] for change in changed["changes_not_in_patch"]]
        if each.recorded.in_place or placement.of(each.recorded.task).operation:
            names = (c["name"] for c in changed["git_changes"] if c["kind"] == "steering")
            steered += [name for name in names if not steering.is_a_hook(name)]
    return UsersRepo.opened(recorded.task.spool, found, [prefix + p for p in written], steered)


def _step(recorded: Recorded) -> Step:
    task, changed, began = recorded.task, recorded.changed, start.of(recorded.task)
    if recorded.after is None or began is None:
        raise Blocked(
            "nothing_to_commit",
            f"The changes of {short_id(task.id)} were not recorded.",
            "Retry it.",
        )
    edits = {edit.path: edit for edit in recorded.own_edits}
    doubtful = sorted(edits.keys() & set(changed.get("not_named", ())))
    edits = {path: edit for path, edit in edits.items() if path not in doubtful}
    others = changed["changes_not_in_patch"]
    uncarried = [change["path"] for change in others if change["reason"] in _UNCARRIED]
    notes = [f"Left out, since they may be yours: {listed(doubtful)}."] * bool(doubtful)
    notes += [f"Left out, since no patch carries them: {listed(uncarried)}."] * bool(uncarried)
    # Only a retry that an earlier release ran can have these. Its patch does not show their work.
    if (
        earlier := [short_id(each.task.id) for each in tries.in_the_folder(task)]
        * recorded.in_place
    ):
        notes.append(
            f"Left out, since it is not in this task's diff: the change of {listed(earlier)}."
        )
    return Step(recorded, began, edits, notes)
