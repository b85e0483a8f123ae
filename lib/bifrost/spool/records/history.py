"""What happened to a task after it was sealed: the entries of history/ID/."""

from typing import Literal, NotRequired, TypedDict

from bifrost.spool.records.common import Stored

Operation = Literal["apply", "accept", "undo", "redo"]
WhyLeft = Literal[
    # The file is not as the operation expected, or could not be written.
    "changed",
    "unwritable",
    # It may be the user's work, or all that is left of a file of theirs.
    "not_named",
    "only_copy",
    # It is as one of the user's own commits has it. `detail` is the branch.
    "committed",
    # It was not there for the undo to take out, so redo does not put it in.
    "absent",
    # Beyond the reach of any operation.
    "not_stored",
    "in_git",
    "not_recorded",
    # The folder is without the change, but git's index or a branch still has it.
    "staged",
    "landed",
]


class EntrySeal(TypedDict):
    at: str
    hmac_sha256: str


class Entry(Stored):
    """What every kind of entry has, once it is stored."""

    seal: NotRequired[EntrySeal]


class PlannedEdit(TypedDict):
    path: str
    # A git mode and the id of a blob in the task's store, or None for no file.
    old: str | None
    new: str | None
    # Of the old file, in octal.
    permissions: NotRequired[str]


class Left(TypedDict):
    path: str
    reason: WhyLeft
    detail: NotRequired[str]
    # The blob that would have been written.
    blob: NotRequired[str]


class WriteBegun(Entry):
    """Stored before the first file is touched, and after all that it names is in the store."""

    operation: Operation
    folder: str
    # In `folder`: where new files wait, and old ones are moved to.
    staging: str
    edits: list[PlannedEdit]


class WriteEnded(Entry):
    operation: Operation
    written: int
    left: list[Left]
