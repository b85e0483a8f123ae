"""What a task changed: changed-files.json, the state of git, and the snapshots' sizes."""

from typing import Literal, NotRequired, TypedDict

from bifrost.spool.records.common import Stored

Change = Literal["added", "modified", "deleted", "renamed"]
Erasure = Literal["deleted", "reverted", "overwritten"]


class PathChange(TypedDict):
    path: str
    change: Change


class ChangedFile(PathChange):
    old_path: NotRequired[str]
    before_sha256: str | None
    after_sha256: str | None
    before_mode: NotRequired[str]


class FileStats(TypedDict):
    path: str
    status: Change
    additions: int
    deletions: int


class OutsideChange(PathChange):
    """A change outside the repo. No file is read there, so there is no hash to give."""

    before_sha256: NotRequired[None]
    after_sha256: NotRequired[None]
    # One of Bifrost's own files.
    protected: NotRequired[bool]


class UncarriedChange(PathChange):
    """A change in the repo that the patch cannot carry. With `count`, a folder of them."""

    reason: str
    count: NotRequired[int]
    sways_tests: NotRequired[list[str]]


class TestRunChange(PathChange):
    count: NotRequired[int]
    # The file is in the snapshot, and so no longer as the patch has it.
    source: NotRequired[bool]


GitChange = TypedDict(
    "GitChange",
    {
        "kind": Literal["repository", "head", "branch", "ref", "steering"],
        "name": str,
        "change": Change,
        "from": NotRequired[str | None],
        "to": NotRequired[str | None],
    },
)


class ErasedWork(TypedDict):
    path: str
    how: Erasure
    restorable: bool
    by_tests: NotRequired[bool]


class Snapshots(TypedDict):
    store: str
    before: str
    after: str


class Backups(TypedDict):
    """The trees of the user's files that no patch carries, in the store of the snapshots."""

    before: str
    after: str
    # By path, the old mode in octal of each that the task changed. It is "0" for a new one.
    modes: dict[str, str]


class ChangeLists(TypedDict):
    """What result.json repeats."""

    changed_files: list[ChangedFile]
    out_of_scope_changes: list[OutsideChange]
    changes_not_in_patch: list[UncarriedChange]
    git_changes: list[GitChange]
    erased_work: list[ErasedWork]
    unattributed_changes: list[OutsideChange]


class Changes(Stored, ChangeLists):
    diff_available: bool
    additions: int
    deletions: int
    workspace_dirty_before: bool
    workspace_dirty_after: bool
    snapshots: Snapshots | None
    file_stats: list[FileStats]
    verification_changes: list[TestRunChange]
    # In place: paths that the agent never named. Absent if there was nothing to go by.
    not_named: NotRequired[list[str]]
    backups: NotRequired[Backups]
    # In place: files that changed outside the agent's patch in the way that a person saves one.
    possible_saves: NotRequired[list[str]]
    # Files in which an earlier try's edit was edited again, so that the patch lacks it.
    not_rewound: NotRequired[list[str]]
    # The tries in place whose work is a part of this change, newest first.
    earlier_tries: NotRequired[list[str]]
    # No longer written. By its new path, the old path of each ignored file that the agent moved.
    moved_from: NotRequired[dict[str, str]]
    # Tells the user's repository from another that is later put in its place.
    repo_mark: NotRequired[str]
    # The checks that ran out of time, or were stopped with the task.
    not_checked: NotRequired[list[Literal["erased_work", "scope"]]]


class GitFolders(TypedDict):
    top: str
    git_dir: str
    common_dir: str
    object_format: str


class GitState(Stored):
    repository: GitFolders | None
    head: str | None
    branch: str | None
    refs: dict[str, str]
    steering: dict[str, str]


class SnapshotOverview(Stored):
    captured_at: str
    tree: str
    backup: NotRequired[str]
    paths_in_repo: int
    paths_not_stored: int
    paths_outside_repo: int


class RollbackPlan(Stored):
    task_id: str
    workspace_root: str
    review_only: Literal[True]
    out_of_scope_changes: list[OutsideChange]
