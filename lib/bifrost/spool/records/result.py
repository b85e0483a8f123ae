"""result.json: a task's evidence in one document, and the seal over all of it."""

from typing import NotRequired, TypedDict

from bifrost.spool.records.changes import ChangeLists
from bifrost.spool.records.common import Confinement, EndStatus, Identity, Stored, Verdict
from bifrost.spool.records.run import Network, Start
from bifrost.spool.records.verification import CommandRecord, ProofKind, Verification, VerifyStatus


class CommandExit(TypedDict):
    command: str
    cwd: str
    exit_code: int | None


class AgentReportIfAny(TypedDict, total=False):
    """agent.json, or nothing if no agent ran."""

    exit_code: int | None
    message: str
    error: str | None
    session_id: str | None
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    refused_edit: str | None
    running_totals: dict[str, float]
    left_running: list[str]
    over_budget: str


class UnsealedResult(Identity, ChangeLists, Network):
    summary: str
    status: EndStatus
    failure_reason: str | None
    verdict: Verdict
    proof: NotRequired[ProofKind | None]
    confinement: Confinement
    # None if it ended before its first snapshot.
    base: NotRequired[Start | None]
    verify: Verification
    verify_status: VerifyStatus
    verify_commands: list[CommandRecord]
    commands_run: list[CommandExit]
    # Safe-Bifrost's key, which is always empty.
    commands_observed: list[str]
    agent_report: AgentReportIfAny
    attempts: int
    warnings: list[str]
    errors: list[str]
    known_issues: list[str]
    next_steps: list[str]


class Seal(TypedDict):
    sha256: dict[str, str | None]
    hmac_sha256: str


class Result(Stored, UnsealedResult):
    artifacts: list[str]
    # Absent from the first release's tasks, for which an unsealed mark still counts.
    sealed_history: NotRequired[bool]
    seal: Seal
