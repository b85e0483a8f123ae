"""What the `grok_build_*` tools are given, once their schemas have checked it, and reply."""

from typing import Literal, NotRequired, TypedDict

from bifrost.spool.records.changes import FileStats
from bifrost.spool.records.common import Verdict
from bifrost.spool.records.consult import AnswerSource, Coverage, ReviewScope
from bifrost.work.consult.jobs.disclosure import Preview


class Arguments(TypedDict, total=False):
    """Each tool takes some of these."""

    cwd: str
    prompt: str
    task: str
    job_id: str
    all: bool
    model: str | None
    timeout_ms: int
    allow_api_fallback: bool
    external_disclosure_acknowledged: bool
    session_id: str
    resume: bool
    write: bool
    background: bool
    always_approve: bool
    scope: ReviewScope
    base_ref: str
    adversarial: bool
    focus: str
    preview_only: bool
    check_model: str
    run_smoke_test: bool
    smoke_models: Literal["default", "all"] | list[str]


class ReviewPreview(Preview):
    scope: ReviewScope
    target: str


class Run(TypedDict):
    source: AnswerSource
    model: str | None
    effective_model: str | None
    requested_model: str | None
    configured_model: str | None
    model_source: str
    error: NotRequired[str]
    warnings: NotRequired[list[str]]


class PromptReply(Run):
    text: str
    write_supported: NotRequired[bool]
    stop_reason: NotRequired[str | None]
    session_id: NotRequired[str | None]
    raw_stdout: NotRequired[str]
    repository_shared: NotRequired[bool]
    note: NotRequired[str]


class ReviewReply(Run):
    findings: str
    stop_reason: str | None
    coverage: Coverage | None
    task_id: str
    result_model: str | None


class AuditInBrief(TypedDict):
    verdict: Verdict
    findings: list[str]


class TaskReply(TypedDict):
    job_id: str
    status: str
    stop_reason: str | None
    evidence: dict[str, object]
    result: PromptReply
    error: str | None
    # Of a job that writes.
    changed_files: NotRequired[list[FileStats]]
    audit: NotRequired[AuditInBrief]


class JobStatus(TypedDict):
    job_id: str
    id: str
    kind: Literal["task"]
    status: str
    summary: str
    created_at: str
    updated_at: str
    started_at: str | None
    completed_at: str | None
    pid: int | None
    workerPid: int | None
    grokPid: int | None
    stopReason: str | None
    liveness: str | None
    ownership: str | None
    error: str | None


class Termination(TypedDict):
    terminations: list[int]
    escalations: list[int]
    remaining: list[int]
    confirmed: bool


class CancelReply(TypedDict):
    job_id: str
    prior_status: str
    status: str
    termination: Termination | None


class SmokeResult(TypedDict):
    status: str
    model: str | None
    source: AnswerSource | None
    stop_reason: str | None
    latency_ms: int
    error: NotRequired[str]


class SetupReply(TypedDict):
    ready: bool
    grok_available: bool
    local_cli_available: bool
    grok_version: str | None
    auth_ok: bool
    auth_status: str
    inspect_status: str
    requested_model: str | None
    effective_model: str | None
    default_model: str | None
    available_models: list[str]
    model_available: bool
    model_ok: bool
    model_alias_applied: bool
    smoke_status: str
    model_results: list[SmokeResult]
    source: AnswerSource | None
    local_ready: bool
    fallback_ready: bool
    state_writable: bool
    state_directory: str
    api_fallback_available: bool
    next_steps: list[str]
