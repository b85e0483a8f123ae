"""One run of the agent, and agent.json, which records what it said of itself."""

import re
from dataclasses import replace
from pathlib import Path

from bifrost.base.config import Agent
from bifrost.base.errors import Blocked
from bifrost.base.files import write_text
from bifrost.process.command import Command, Exit, Stop
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.run import AgentReport
from bifrost.work.agents import diagnosis, output, registry
from bifrost.work.agents.profile import Job, Reader, Report
from bifrost.work.agents.steps import Step
from bifrost.work.queue import budget
from bifrost.work.run.kind import Run
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.sandbox import agent_access, refusals
from bifrost.work.sandbox.sign_in import SignIns
from bifrost.work.sandbox.site import Site
from bifrost.work.task import outcome
from bifrost.work.task.outcome import Outcome
from bifrost.work.task.request import Request

# What a conversation has used, by the name of the figure.
Totals = dict[str, float]


def prepare(
    run: Run, agent: Agent, prompt: str, session_id: str | None, *, read_only: bool = False
) -> Job:
    job = job_for(run.site, agent, prompt, run.plan["content"], read_only=read_only)
    run.task.write("prompt.md", prompt)
    return replace(job, repo=run.request.repo, session_id=session_id)


def job_for(site: Site, agent: Agent, prompt: str, plan: str, *, read_only: bool = False) -> Job:
    program = registry.find_program(site.config, agent)
    if program is None:
        raise registry.missing(site.config, agent)
    if read_only and not site.sandboxed and not registry.keeps_itself_read_only(agent):
        raise Blocked(
            "agent_cannot_be_read_only",
            f"Nothing would keep the agent {agent.name!r} from writing.",
            f"Use one of the five native profiles, or turn on sandbox in {site.config.path.name}.",
        )
    # Copies, so that the agent is never pointed at the folder that holds the evidence.
    inbox = site.inbox
    inbox.mkdir(exist_ok=True)
    write_text(inbox / "prompt.md", prompt)
    write_text(inbox / "plan.md", plan)
    return Job(
        config=site.config,
        agent=agent,
        program=program,
        repo=site.repo,
        folder=site.cwd,
        prompt=prompt,
        prompt_file=inbox / "prompt.md",
        plan_file=inbox / "plan.md",
        sandboxed=site.sandboxed,
        session_id=None,
        read_only=read_only,
    )


def run_agent(run: Run, job: Job) -> Outcome:
    logs = run.task.path / "stdout.log", run.task.path / "stderr.log"
    earlier = _earlier_totals(run.task, run.request)
    result, report = launch(run.site, run.supervisor, job, logs, earlier)
    run.task.save(stored.AGENT, report)
    return result


def launch(
    site: Site, supervisor: Supervisor, job: Job, logs: tuple[Path, Path], earlier: Totals
) -> tuple[Outcome, AgentReport]:
    """`earlier` is what the conversation had used before this run."""
    sign_ins = SignIns(site.scratch)
    result, report = _run_once(site, supervisor, job, logs, earlier, sign_ins)
    if result.reason == "agent_not_signed_in" and sign_ins.were_renewed():
        # Someone else refreshed at the same moment, and was first.
        return _run_once(site, supervisor, job, logs, earlier, SignIns(site.scratch))
    return result, report


def _run_once(
    site: Site,
    supervisor: Supervisor,
    job: Job,
    logs: tuple[Path, Path],
    earlier: Totals,
    sign_ins: SignIns,
) -> tuple[Outcome, AgentReport]:
    reader = registry.needs_of(job.agent).reader
    supervisor.enter("executing_agent", registry.display_name(job.agent))
    ended = _start(site, job, supervisor, logs, sign_ins)
    report, steps = output.read(reader, logs[0], whole=job.read_only)
    if job.session_id and ended.code and diagnosis.lost_its_conversation(report, steps, logs[1]):
        # The prompt holds the whole plan and what failed, so a new conversation will do.
        return launch(site, supervisor, replace(job, session_id=None), logs, earlier)
    totals = _take_out_earlier_runs(report, reader, earlier if job.session_id else {})
    result = _outcome(site, job, ended, report, steps, logs)
    if result.status == "failed" and result.reason not in ("interrupted", "agent_rate_limited"):
        error, refused = result.error or "", ended.hosts("refused")
        if result.reason == "agent_not_signed_in" and refused and re.search(r"\b403\b", error):
            result = replace(result, reason="agent_failed")  # That is the proxy's own answer.
        result = replace(result, error=error + refusals.explained(site, error, refused))
    budget.note(site.config, record := _as_record(report, ended.code, totals))
    return result, record


def _outcome(
    site: Site, job: Job, ended: Exit, report: Report, steps: list[Step], logs: tuple[Path, Path]
) -> Outcome:
    if ended.stop:
        result = outcome.stopped(ended.stop, round(site.time_limit))
        is_timeout = ended.stop is Stop.TIMEOUT
        return diagnosis.timed_out(job, result, steps, logs) if is_timeout else result
    if ended.code is None:
        name = job.agent.name
        return Outcome(
            "failed",
            "agent_not_available",
            f"The agent {name!r} could not be started: {job.program}: {ended.start_error}. "
            f"Check agents.{name}.command in {job.config.path.name}.",
        )
    return diagnosis.judge(job, ended.code, report, steps, logs[1])


def _as_record(report: Report, exit_code: int | None, totals: Totals) -> AgentReport:
    return {
        "exit_code": exit_code,
        "message": report.message,
        "error": report.error,
        "session_id": report.session_id,
        "input_tokens": report.input_tokens,
        "output_tokens": report.output_tokens,
        "cost_usd": report.cost_usd,
        "refused_edit": report.refused_edit,
        "running_totals": totals,
        "left_running": report.left_running,
    }


def session_of(task: Task) -> str | None:
    report = task.load_if_sound(stored.AGENT)
    return report["session_id"] if report else None


def with_no_changes(task: Task, job: Job) -> Outcome:
    """For a run that seemed to succeed: it did not, if it was kept from editing."""
    if job.read_only:
        return outcome.DONE
    _, steps = output.read(registry.needs_of(job.agent).reader, task.path / "stdout.log")
    edit = task.load(stored.AGENT).get("refused_edit")
    refusal = diagnosis.refused(job, edit) if edit else outcome.DONE
    return diagnosis.own_sandbox_failed(job, steps) or refusal


def _start(
    site: Site, job: Job, supervisor: Supervisor, logs: tuple[Path, Path], sign_ins: SignIns
) -> Exit:
    launch = registry.profile_of(job.agent).launch(job)
    wanted = {**site.environment(job.agent), **launch.env}
    env = {name: value for name, value in wanted.items() if value is not None}
    plain = Command(
        launch.argv, site.folder if site.sandboxed else site.files, env, *logs, launch.stdin
    )
    command = agent_access.command(
        site, job.agent, plain, sign_ins, read_only=job.read_only, resumes=bool(job.session_id)
    )
    is_idle = output.idleness(registry.needs_of(job.agent).reader, logs[0])
    with sign_ins.shared() as refreshing:
        return supervisor.run(replace(command, busy_mark=refreshing, is_finished=is_idle))


def _earlier_totals(task: Task, request: Request) -> Totals:
    attempts = sorted(task.path.glob("attempt-*.agent.json"))
    if attempts:
        earlier = task.load_if_sound(replace(stored.AGENT, name=attempts[-1].name))
    else:
        original = task.spool.find(request.retry_of or "")
        earlier = original.load_if_sound(stored.AGENT) if original else None
    return dict(earlier.get("running_totals", {})) if earlier else {}


def _take_out_earlier_runs(report: Report, reader: Reader | None, earlier: Totals) -> Totals:
    """Make each figure count this run alone, and return the conversation's totals."""
    totals = dict(earlier)
    for name in (*reader.running_totals, *report.running_totals) if reader else ():
        if (figure := getattr(report, name)) is not None:
            totals[name] = figure
            if figure >= earlier.get(name, 0):
                setattr(report, name, round(figure - earlier.get(name, 0), 10))
    return totals
