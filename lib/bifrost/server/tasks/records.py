"""What the tools of the `tasks` toolset reply, where that is more than a record of `work`."""

from typing import Literal, NotRequired, TypedDict

from bifrost.guard.paths import FolderItem
from bifrost.server.replies import Page, Position, Redaction
from bifrost.spool.records.audit import Audit
from bifrost.spool.records.changes import ChangedFile, FileStats
from bifrost.spool.records.common import TaskStatus, Verdict
from bifrost.spool.records.status import Phase
from bifrost.work.consult.dry_run import Tried
from bifrost.work.consult.opinion.asking import OpinionPreview
from bifrost.work.consult.opinion.found import ShownOpinion
from bifrost.work.queue.presence import WatcherHealth
from bifrost.work.views.agent_list import AgentList
from bifrost.work.views.code.search import Match
from bifrost.work.views.one_repo import ShownRepo
from bifrost.work.views.one_task import Summary, Waiting
from bifrost.work.views.task_list import Listed


class ServerHealth(TypedDict):
    available: bool
    pid: int
    uptime_seconds: int
    checked_at: str


class Health(TypedDict):
    status: Literal["healthy", "degraded"]
    mcp_server: ServerHealth
    watcher: WatcherHealth
    agents: AgentList


class RepoCommands(TypedDict):
    repo_path: str
    verify_commands: list[str]


class AgentsAndCommands(AgentList):
    allowed_test_commands: list[str]
    repos: list[RepoCommands]
    default_isolation: str
    test_selection: bool
    held_back_tests: bool
    checker: str | bool | None


class AgentsAndRepo(AgentsAndCommands):
    repo: ShownRepo


class FolderPage(Position):
    path: str
    total: int
    entries: list[FolderItem]


class FilePaths(Position):
    path: str
    files: list[str]


class SearchExtent(TypedDict):
    complete: bool
    warning: NotRequired[str]


class SearchPage(Position, SearchExtent):
    matches: list[Match]


class WorkspaceFile(TypedDict):
    path: str
    size: int


class WorkspaceFilePage(WorkspaceFile, Page):
    pass


class SavedPlan(TypedDict):
    plan_id: str
    title: str
    path: str


class PlanPage(SavedPlan, Page):
    pass


class Advice(TypedDict):
    next_action: str
    warning: NotRequired[str]


class Repetition(TypedDict, total=False):
    already_created: bool


class CreatedTask(Advice, Repetition):
    task_id: str
    plan_id: str
    agent: str
    status: TaskStatus
    timeout_seconds: int
    continuation_required: bool
    path: str


class DryRun(TypedDict):
    continuation_required: bool
    verify_commands: list[str]
    tests_on_the_base: list[Tried]
    total: int
    next_action: str


class RetriedTask(TypedDict):
    original_task_id: str
    new_task_id: str
    plan_id: str
    agent: str
    status: TaskStatus
    message: str


class Waited(TypedDict):
    task_id: str
    status: TaskStatus
    phase: Phase
    terminal: bool
    timed_out: bool
    continuation_required: bool
    waited_ms: int
    # With task_ids: the status of each of the others.
    others: NotRequired[dict[str, TaskStatus]]


class WaitedToTheEnd(Waited):
    verdict: Verdict
    next_action: str
    summary: Summary


class Activity(Waiting, total=False):
    current_command: str


class StillWaiting(Waited, Activity, Advice):
    pass


class RanTask(TypedDict):
    task_id: str
    status: TaskStatus
    error: str | None


class TaskPage(Position):
    tasks: list[Listed]
    total: int


class AuditWithOpinions(Audit):
    opinions: list[ShownOpinion]
    opinion_note: str


class AuditWithOpinion(Audit):
    opinion: ShownOpinion
    opinion_note: str


class AuditWithPreview(Audit, OpinionPreview):
    pass


class TaskFile(TypedDict):
    task_id: str
    filename: str
    path: str


class TaskFilePage(TaskFile, Page):
    pass


class ShortenedResult(TaskFile, Redaction):
    content: str
    truncated: bool


class FileList(TypedDict):
    changed_files: list[ChangedFile]
    file_stats: list[FileStats]
    next_files_offset: NotRequired[int]


class DiffFacts(TaskFile):
    diff_patch_path: str
    message: str
    diff_available: bool
    additions: int
    deletions: int
    workspace_dirty_before: bool
    workspace_dirty_after: bool
    total_bytes: int
    diff_size_bytes: int
    returned_bytes: int
    diff_truncated: bool
    patch_head: str


class DiffPage(DiffFacts, FileList, Page):
    pass


class Truncation(TypedDict):
    truncated: bool
    next_action: NotRequired[str]


class OutputTail(Redaction, Truncation):
    task_id: str
    lines: int
    source: str
    stdout_tail: str
    stderr_tail: str


class Card(TypedDict):
    version: str
    # In seconds. None once nothing will change by itself.
    again_in: int | None
    # Its HTML, which is sent in `_meta`. None if the view has this version.
    card: str | None
