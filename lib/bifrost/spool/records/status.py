"""A task's plan and progress, and the watcher's sign of life."""

from typing import Literal, NotRequired, TypedDict

from bifrost.spool.records.changes import OutsideChange, PathChange
from bifrost.spool.records.common import EndStatus, Identity, Stored, TaskStatus, Verdict
from bifrost.spool.records.verification import VerifyStatus

Phase = Literal[
    "queued",
    "preparing",
    "executing_agent",
    "running_tests",
    "collecting_artifacts",
    "canceling",
    "terminating",
    "completed",
    "failed",
    "failed_verification",
    "failed_scope_violation",
    "canceled",
]


class Plan(Stored):
    plan_id: str
    title: str
    content: str
    created_at: str
    # The address of the issue that it was taken from.
    issue: NotRequired[str]


class PhaseStart(TypedDict):
    phase: str
    at: str


class Attempt(TypedDict):
    status: EndStatus
    error: str | None
    verdict: Verdict


class StopRequests(TypedDict, total=False):
    cancel_requested: bool
    cancel_requested_at: str
    force_kill_requested: bool
    kill_requested_at: str


class StatusCore(Identity):
    """What every status holds from the task's creation on."""

    plan_id: str
    test_command: str | None
    verify_commands: list[str]
    timeout_seconds: int
    status: TaskStatus
    phase: Phase
    created_at: str
    updated_at: str
    last_heartbeat_at: str
    current_command: str | None
    error: str | None
    title: str


class Status(Stored, StatusCore, StopRequests):
    phases: list[PhaseStart]
    depends_on: NotRequired[list[str]]
    retry_of: NotRequired[str]
    retry_count: NotRequired[int]
    # The retry that was queued because its agent was paused. Its dependants wait for that.
    retried_as: NotRequired[str]
    started_at: NotRequired[str]
    # The attempts before the present one.
    attempts: NotRequired[list[Attempt]]
    finished_at: NotRequired[str]
    failure_reason: NotRequired[str | None]
    changed_files: NotRequired[list[PathChange]]
    out_of_scope_changes: NotRequired[list[OutsideChange]]
    verify_status: NotRequired[VerifyStatus]
    diff_available: NotRequired[bool]
    diff_truncated: NotRequired[bool]
    workspace_dirty_before: NotRequired[bool]
    workspace_dirty_after: NotRequired[bool]
    workspace_dirty: NotRequired[bool]
    canceled_at: NotRequired[str]
    cancel_reason: NotRequired[str]


class Heartbeat(Stored):
    last_heartbeat_at: str
    pid: int
    stopped: bool
    search_path: str
    variables: NotRequired[list[str]]


class Pause(Stored):
    """An agent that starts no task for now."""

    agent: str
    reason: Literal["agent_rate_limited", "agent_not_signed_in"]
    overloaded: NotRequired[bool]
    task_id: str
    since: str
    # None for a lost sign-in, which lasts until one of the two hashes differs.
    until: str | None
    credentials: str
    keys: str
