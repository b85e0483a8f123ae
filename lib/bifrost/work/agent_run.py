"""One run of the agent, and agent.json, which records what it said of itself."""

import signal
from contextlib import suppress
from pathlib import Path

from bifrost.base.documents import Json
from bifrost.base.files import write_text
from bifrost.base.text import clip, tail_of
from bifrost.process.bubblewrap import Mount
from bifrost.process.command import Exit
from bifrost.spool.layout import Task
from bifrost.work import outcome
from bifrost.work.agents import registry
from bifrost.work.agents.profile import MAX_MESSAGE_BYTES, Job, Output, Report
from bifrost.work.outcome import Outcome
from bifrost.work.request import Request
from bifrost.work.sandbox.state import Shadow
from bifrost.work.site import Site
from bifrost.work.supervisor import Supervisor


def prepare(
    site: Site, task: Task, request: Request, plan: Json, prompt: str, session_id: str | None
) -> Job:
    agent = site.config.agents[request.agent]
    program = registry.find_program(site.config, agent)
    if program is None:
        raise registry.missing(site.config, agent)
    task.write("prompt.md", prompt)
    # Copies, so that the agent is never pointed at the folder that holds the evidence.
    inbox = site.inbox
    inbox.mkdir(exist_ok=True)
    write_text(inbox / "prompt.md", prompt)
    write_text(inbox / "plan.md", plan["content"])
    return Job(
        config=site.config,
        agent=agent,
        program=program,
        repo=request.repo,
        folder=site.folder,
        prompt=prompt,
        prompt_file=inbox / "prompt.md",
        plan_file=inbox / "plan.md",
        sandboxed=site.sandboxed,
        session_id=session_id,
    )


def run(site: Site, task: Task, request: Request, job: Job, supervisor: Supervisor) -> Outcome:
    profile = registry.profile_of(job.agent)
    launch = profile.launch(job)
    logs = (task.path / "stdout.log", task.path / "stderr.log")
    env = {**site.environment(job.agent), **launch.env}
    supervisor.enter("executing_agent", registry.display_name(job.agent))
    shadow = Shadow(registry.needs_of(job.agent).state, env, site.scratch)
    mounts = shadow.mounts() | _state_in_config(job) if site.sandboxed else {}
    ended = supervisor.run(site.command(launch.argv, env, logs, stdin=launch.stdin, mounts=mounts))
    shadow.keep_sign_ins()
    output = Output(*logs, ended.code)
    report = profile.read(output)
    report.message = report.message[-MAX_MESSAGE_BYTES:]
    task.save("agent.json", {"exit_code": ended.code, **vars(report)})
    if ended.stop:
        return outcome.stopped(ended.stop, request.timeout_seconds)
    return _judge(job, ended, report, output)


def _state_in_config(job: Job) -> dict[Path, Mount]:
    base = job.config.path.parent
    paths = [(base / Path(name).expanduser()).resolve() for name in job.agent.state_paths]
    for path in paths:
        if not path.exists():
            path.mkdir(mode=0o700, parents=True)
    return {path: Mount(path, writable=True) for path in paths}


def _judge(job: Job, ended: Exit, report: Report, output: Output) -> Outcome:
    name = job.agent.name
    if ended.code is None:
        return Outcome(
            "failed",
            "agent_not_available",
            f"The agent {name!r} could not be started: {job.program}: {ended.start_error}. "
            f"Check agents.{name}.command in {job.config.path.name}.",
        )
    if ended.code == 0 and not report.error:
        return outcome.DONE
    cause = clip(report.error or tail_of(output.stderr, 600).strip(), 2000)
    error = f"The agent {name!r} {_how_it_ended(ended.code)}{': ' if cause else '.'}{cause}"
    return Outcome("failed", "agent_failed", error)


def _how_it_ended(code: int) -> str:
    if code < 0:
        with suppress(ValueError):
            return f"was ended by {signal.Signals(-code).name}"
    return f"exited with code {code}" if code else "failed"
