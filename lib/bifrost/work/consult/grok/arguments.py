"""What the `grok_build_*` tools are given, once their schemas have checked it."""

from typing import Literal, TypedDict

from bifrost.spool.records.consult import ReviewScope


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
