"""answer.json: what came of asking Grok, read from its events rather than its exit code."""

from dataclasses import replace

from bifrost.base.text import tail_of
from bifrost.process.log import MAX_LOG_BYTES, dropped_bytes
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.consult import Answer, AnswerEvidence, AnswerSource
from bifrost.work.agents import diagnosis, grok, output
from bifrost.work.agents.profile import Report
from bifrost.work.consult.grok import settings
from bifrost.work.task import outcome
from bifrost.work.task.outcome import Outcome

CLI: AnswerSource = "local_grok_cli"
API: AnswerSource = "xai_api_fallback"
INCOMPLETE = "incomplete"
SIGNED_OUT = "agent_not_signed_in"
MISSING = Outcome("failed", "agent_not_available", f"grok was not found. {settings.INSTALL}")
_MAX_OUTPUT_BYTES = 16 << 20
_RAW_BYTES = 4000
# The reasons that come of how grok itself ended, rather than of its being stopped.
_ITS_OWN = (None, "agent_failed", "agent_edit_refused", "agent_rate_limited", SIGNED_OUT)
_REMEDIES = {SIGNED_OUT: settings.SIGN_IN, "agent_rate_limited": "Try again later."}


def nothing() -> Answer:
    return {"source": CLI, "text": "", "stop_reason": None, "session_id": None, "evidence": {}}


def read(task: Task, result: Outcome) -> tuple[Outcome, Answer]:
    stdout, stderr = task.path / "stdout.log", task.path / "stderr.log"
    events, (report, steps) = output.events_in(stdout), output.read(grok.PROFILE.reader, stdout)
    ends = [event.get("stopReason") for event in events if event.get("type", "end") == "end"]
    stop_reason = ends[-1] if ends and isinstance(ends[-1], str) else None
    code, said = task.load(stored.AGENT)["exit_code"], diagnosis.last_words(stderr)
    spoken = "\n\n".join(step.text for step in steps if step.kind == "says")
    evidence: AnswerEvidence = {"exit_status": code, "stderr": said, "parse_error": None}
    answer: Answer = {
        "source": CLI,
        "text": spoken or (report.message if events else ""),
        "stop_reason": stop_reason,
        "session_id": report.session_id,
        "evidence": evidence,
    }
    if not events and (raw := tail_of(stdout, _RAW_BYTES)).strip():
        evidence["parse_error"], answer["raw_stdout"] = "grok's output is not JSON.", raw
    if result.reason not in _ITS_OWN:
        return result, answer
    if any(_overflowed(tail_of(log, MAX_LOG_BYTES)) for log in (stdout, stderr)):
        evidence["output_limit_exceeded"] = True
        return Outcome("failed", "output_limit", "grok printed over 16 MiB. Ask for less."), answer
    return _judged(result, stop_reason, evidence, report), answer


def _overflowed(log: str) -> bool:
    return len(log) + dropped_bytes(log) > _MAX_OUTPUT_BYTES


def _judged(
    result: Outcome, stop_reason: str | None, seen: AnswerEvidence, report: Report
) -> Outcome:
    code, edit = seen["exit_status"], report.refused_edit
    refusal = f" It was refused an edit ({edit})." if edit else ""
    if stop_reason in ("end_turn", "EndTurn"):
        if result.reason == "agent_edit_refused":
            return replace(result, error=f"Grok did not do the work.{refusal}")
        return outcome.DONE
    remedy = _REMEDIES.get(result.reason or "")
    if stop_reason or (code == 0 and not seen["parse_error"] and not remedy):
        hint = " It does that when a tool call is not allowed." * (stop_reason == "cancelled")
        ending = f"on {stop_reason!r}" if stop_reason else "with no stop reason"
        return Outcome("failed", INCOMPLETE, f"Grok ended {ending}, unfinished.{hint}{refusal}")
    cause = seen["parse_error"] or report.error or seen["stderr"] or "it printed nothing"
    error = f"grok failed with exit code {code}: {cause.rstrip('.')}."
    return Outcome("failed", result.reason or "agent_failed", f"{error} {remedy or ''}".strip())
