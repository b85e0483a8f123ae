"""Why an agent's run failed, and what would mend it."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bifrost.base.text import clip, tail_of
from bifrost.process import fate, sandbox
from bifrost.work.agents import output, registry
from bifrost.work.agents.profile import Job, Report
from bifrost.work.agents.reset_times import reset_in
from bifrost.work.agents.steps import Step
from bifrost.work.task import outcome
from bifrost.work.task.outcome import Outcome

# Not a line number, a port or a part of an id.
_STATUS = r"(?<![\w:./-]){}(?![\w/-]|[:.]\d)"
_SIGNED_OUT = re.compile(
    _STATUS.format(401) + r"|unauthori[sz]ed|authenticat|not (?:logged|signed) in|AuthError|"
    r"_API_KEY|api key|auth method|(?:log|sign) in again|token refresh failed|"
    r"authorization is required|credentials expired|could not load .{0,20}credentials|"
    r"missing environment variable|when using Vertex AI, you must|failed to sign in|"
    r"login expired|token (?:has )?(?:been |was )?(?:revoked|expired)",
    re.I,
)
_RATE_LIMITED = re.compile(
    _STATUS.format(429) + r"|rate.?limit|too many requests|quota|RESOURCE_EXHAUSTED|"
    r"usage limit|(?:hit|reached) your .{0,30}limit|credit (?:balance|limit)|"
    r"(?:weekly|hour|session) limit|"
    r"out of (?:extra usage|(?:usage )?credits)|spend(?:ing)? (?:cap|limit)|out of usage|"
    r"usage (?:exceeded|balance|allocation)|doesn.t include (?:extra )?usage",
    re.I,
)
_OVERLOADED = re.compile(
    _STATUS.format("(?:503|529)") + r"|overloaded|(?:at|over) capacity|high (?:demand|load)|"
    r"service unavailable|no capacity available",
    re.I,
)
_BUSY = "The provider is overloaded."
_FORGOTTEN = re.compile(
    r"no (?:conversation|rollout|previous sessions?) found|invalid session|"
    r"(?:session|thread)\b.{0,60}not found",
    re.I,
)
_NOISE = re.compile(r"\x1b\[[0-9;]*m|^[ \t]+at .*\n", re.M)


def last_words(stderr: Path) -> str:
    """The end of stderr, without colours and stack frames."""
    lines = _NOISE.sub("", tail_of(stderr, 8000)).strip().splitlines()
    # A cut in a line could leave half a secret, which the redactor would not know.
    while len(lines) > 1 and sum(map(len, lines)) > 600:
        del lines[0]
    return "\n".join(lines)


def lost_its_conversation(report: Report, steps: Sequence[Step], stderr: Path) -> bool:
    began = any(step.kind != "notice" for step in steps)
    return not began and bool(_FORGOTTEN.search(f"{report.error} {last_words(stderr)}"))


def judge(job: Job, code: int, report: Report, steps: Sequence[Step], stderr: Path) -> Outcome:
    profile = registry.needs_of(job.agent)
    # A command that it ran afterwards may have made the change by other means.
    if code == 0 and not job.read_only and (edit := output.refused_edit(steps, ("edits", "runs"))):
        return own_sandbox_failed(job, steps) or refused(job, edit)
    said = last_words(stderr)
    if job.agent.profile == "patch":
        said = said.rpartition("\n")[2]
    mute = profile.reader is not None and not steps and not report.message
    known_cause = (
        (_remedy(job, report.error or "") or _remedy(job, said)) if profile.reader else None
    )
    if code == 0 and not report.error and not (mute and known_cause):
        return outcome.DONE
    cause = clip(report.error or "", 2000)
    # What a CLI says of its own failure needs no more; at exit 0 it says too little.
    if said and (not cause or code == 0):
        cause = f"{cause} The end of its stderr: {said}" if cause else said
    how = fate.of_status(code) if code else "failed"
    error = f"The agent {job.agent.name!r} {how}{': ' if cause else '.'}{cause}"
    reason, remedy = known_cause or ("agent_failed", "")
    error = f"{error.rstrip('.')}. {remedy}" if remedy else error
    resets_at = reset_in(f"{cause}\n{said}", time.time())
    return Outcome("failed", reason, error, None, resets_at, remedy.startswith(_BUSY))


def timed_out(job: Job, result: Outcome, steps: Sequence[Step], logs: tuple[Path, Path]) -> Outcome:
    """Some try a provider that refuses them again and again, until their time is up."""
    seen = clip(steps[-1].text, 2000) if steps and steps[-1].kind == "notice" else None
    wrote, complained = (log.stat().st_mtime if log.exists() else 0 for log in logs)
    profile = registry.needs_of(job.agent)
    said = seen or (last_words(logs[1]) if profile.reader and complained > wrote else "")
    reason, remedy = _remedy(job, said) or (None, "")
    if not (reason or steps) and profile.retries_in_silence and job.config.pause_on_limits:
        error = f"The agent {job.agent.name!r} took no step until its time was up."
        cause = "It tries an overloaded provider again in silence, so that is the likely cause."
        return Outcome("failed", "agent_rate_limited", f"{error} {cause}", is_overload=True)
    if reason != "agent_rate_limited":
        return replace(result, last_seen=seen).explained(result.error or "")
    error = f"The agent {job.agent.name!r} was refused until its time was up: {said}. {remedy}"
    return Outcome("failed", reason, error, is_overload=remedy.startswith(_BUSY))


def _remedy(job: Job, text: str) -> tuple[str, str] | None:
    # A reviewer's run is a job, which retry_task refuses.
    again = "ask again" if job.read_only else "use retry_task"
    if _RATE_LIMITED.search(text):
        return (
            "agent_rate_limited",
            "The provider's rate limit or quota was reached. "
            f"{again.capitalize()} later, or with another agent.",
        )
    if _OVERLOADED.search(text):
        return "agent_rate_limited", f"{_BUSY} {again.capitalize()} later, or with another agent."
    if _SIGNED_OUT.search(text):
        return (
            "agent_not_signed_in",
            f"To sign in, {registry.needs_of(job.agent).sign_in}. A key can go in the .env beside "
            f"{job.config.path.name}, with its name in agents.{job.agent.name}.passEnv. "
            f"Then {again}.",
        )
    return None


def own_sandbox_failed(job: Job, steps: Sequence[Step]) -> Outcome | None:
    """For a run that changed nothing. Such an agent exits 0, having been able to do nothing."""
    failed = {step.call_id for step in steps if step.kind == "failed"}
    if job.sandboxed or any(step.kind == "runs" and step.call_id not in failed for step in steps):
        return None
    if not registry.needs_of(job.agent).has_own_sandbox(job.agent) or not sandbox.is_forbidden():
        return None
    error = f"The agent {job.agent.name!r} could do nothing, since its own sandbox does not work"
    return Outcome("failed", "sandbox_unavailable", f"{error}: {sandbox.obstacle()}")


def refused(job: Job, edit: str) -> Outcome:
    sandbox = ", or in sandboxAllow" if job.sandboxed else ""
    return Outcome(
        "failed",
        "agent_edit_refused",
        f"The agent {job.agent.name!r} gave up after it was refused an edit ({edit}). If the edit "
        f"is wanted, allow it in the agent's permission settings{sandbox}. Then use retry_task.",
    )
