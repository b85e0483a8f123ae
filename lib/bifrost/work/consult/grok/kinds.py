"""A Grok job's run: one that reads a copy, or one that writes in the repository."""

import sys
from dataclasses import replace
from pathlib import Path

from bifrost.base.config import Agent, Config
from bifrost.base.errors import BifrostError
from bifrost.base.files import write_text
from bifrost.base.text import listed, tail_of
from bifrost.process import tree
from bifrost.process.command import Command
from bifrost.process.log import MAX_LOG_BYTES
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.consult import Answer, AnswerEvidence, JobSettings
from bifrost.spool.records.status import Plan
from bifrost.work.consult.grok import answer, conversations, permissions, probe, scopes, settings
from bifrost.work.consult.grok.place import require_a_sandbox
from bifrost.work.consult.jobs import instructions, reading
from bifrost.work.consult.jobs.disclosure import Disclosure
from bifrost.work.run import agent_run, recording
from bifrost.work.run.kind import EarlierAttempt, Run
from bifrost.work.sandbox.site import Site
from bifrost.work.task import outcome
from bifrost.work.task.outcome import Outcome
from bifrost.work.task.request import Request, checked_repo

_WRITE_ORDERS = (
    "Make the change that is asked for below, and no other. Do not stage, commit or move "
    "branches. Your shell may run only the project's tests and build, and `git status`; any other "
    "command ends your turn. End by saying what you changed."
)
_STUDY = "Study this repository's architecture, and review it."


def _agent(config: Config, job: JobSettings) -> Agent:
    # As an argument, so that a conversation which is lost fails rather than starts anew.
    conversation = ("--resume" if job["resume"] else "--session-id", job["session_id"])
    args = (*conversation, "--no-subagents", "--disable-web-search", *settings.tuning(config))
    model = job["requested_model"] or job["configured_model"]
    return replace(settings.agent(config), model=model, args=args)


def _record(run: Run, result: Outcome, said: Answer) -> Outcome:
    evidence = said["evidence"]
    if result.reason == "timeout":
        limit = evidence["timeout_ms"] = run.request.job["timeout_ms"]
        result = replace(result, error=f"Grok timed out after {limit} ms. Raise timeout_ms.")
    if result.reason in ("timeout", "output_limit"):
        left = [process.pid for process in tree.marked(run.site.run_id)]
        evidence["termination_confirmed"], evidence["remaining_pids"] = not left, left
    run.task.save(stored.ANSWER, said)
    return result


class _GrokKind:
    def admit(self, config: Config, request: Request, plan: Plan) -> Path:
        if not request.read_only:
            settings.require_write(config)
        settings.tuning(config)
        require_a_sandbox(config)
        return checked_repo(config, request.repo_path)

    def site(self, config: Config, task: Task, request: Request) -> Site:
        seconds = request.job["timeout_ms"] / 1000
        return replace(Site.plan(config, task, request), time_limit=seconds)


class GrokReading(_GrokKind):
    def site(self, config: Config, task: Task, request: Request) -> Site:
        lasts = not _is_review(request)
        own = conversations.reading_folder(config, request.job["session_id"])
        folder = own if lasts else reading.usual_folder(task)
        usual, agent = super().site(config, task, request), _agent(config, request.job)
        return reading.plan_site(usual, agent, folder, keeps_conversation=lasts)

    def attempt(self, run: Run, earlier: EarlierAttempt | None) -> Outcome:
        job, repo = run.request.job, run.request.repo
        if scope := job.get("scope") or (job["shares_files"] and "repo"):
            disclosure = scopes.Checkout(run.config, repo).disclosure(scope, job.get("base_ref"))
        else:
            disclosure = Disclosure(run.config, repo)
        return reading.attempt(run, disclosure, lambda: _record(run, *_ask(run, disclosure)))


def _is_review(request: Request) -> bool:
    return request.kind == "grok-review"


def _orders(run: Run, disclosure: Disclosure, folder: Path | None) -> str:
    job = run.request.job
    if not _is_review(run.request):
        files = instructions.NO_FILES
        if folder and disclosure.files:
            files = instructions.files_in(folder)
        rules = f"Answer the request below. {instructions.READ_ONLY} {files}"
        return f"{rules}\n\n{run.plan['content']}"
    subject = f"Review these changes: {scopes.target(job['scope'], job['base_ref'])}."
    focus = f"Focus: {job['focus']}\n\n" if job["focus"] else ""
    purpose = focus + (_STUDY if job["scope"] == "repo" else subject)
    return instructions.review(purpose, job["adversarial"], disclosure, folder)


def _ask(run: Run, disclosure: Disclosure) -> tuple[Outcome, Answer]:
    config, job = run.config, run.request.job
    result, said = answer.MISSING, answer.nothing()
    if probe.program(config):
        orders = _orders(run, disclosure, run.site.folder)
        ran = reading.ask_agent(run, _agent(config, job), orders, disclosure)
        result, said = answer.read(run.task, ran)
        if _is_review(run.request):
            said["evidence"]["session_cleanup"] = conversations.forget(config, job["session_id"])
    signed_out = result.reason == answer.SIGNED_OUT and said["evidence"]["exit_status"]
    if not (job["api_fallback"] and (signed_out or result == answer.MISSING)):
        return result, said
    # The API reads no files, and a review without its material would be a guess.
    if job.get("scope") == "repo" or not disclosure.is_inline:
        note = "The API fallback reads no files, and this review needs files."
        return replace(result, error=f"{result.error} {note}"), said
    result, text = _ask_the_api(run, disclosure)
    evidence: AnswerEvidence = {"local_failure": "auth" if signed_out else "missing"}
    return result, {**answer.nothing(), "source": answer.API, "text": text, "evidence": evidence}


def _ask_the_api(run: Run, disclosure: Disclosure) -> tuple[Outcome, str]:
    config, site, api = run.config, run.site, settings.api(run.config)
    prompt = site.scratch / "api-prompt.md"
    write_text(prompt, reading.with_material(_orders(run, disclosure, None), disclosure))
    model = _agent(config, run.request.job).model or settings.API_MODEL
    argv = [sys.executable, "-P", "-m", "bifrost.work.consult.grok.api", api.url, model]
    env = site.environment() | {settings.KEY: settings.text(config, settings.KEY) or ""}
    stdout, stderr = (run.task.path / f"api.{name}.log" for name in ("stdout", "stderr"))
    run.supervisor.enter("executing_agent", "the xAI API")
    command = Command([*argv, str(api.timeout_ms)], site.scratch, env, stdout, stderr, prompt)
    ended = run.supervisor.run(command)
    if ended.stop:
        return outcome.stopped(ended.stop, run.request.timeout_seconds), ""
    if ended.code != 0:
        return Outcome("failed", "api_failed", tail_of(stderr, 600).strip()), ""
    return outcome.DONE, tail_of(stdout, MAX_LOG_BYTES)


class GrokWriting(_GrokKind):
    def attempt(self, run: Run, earlier: EarlierAttempt | None) -> Outcome:
        agent = _agent(run.config, run.request.job)
        args = (*agent.args, *permissions.for_writing(run.config, run.request.repo))
        recorder = recording.begin(run)
        before, error_before = _git_status(run)
        prompt = f"{_WRITE_ORDERS} {instructions.CONDUCT}\n\n{run.plan['content']}"
        job = agent_run.prepare(run, replace(agent, args=args), prompt, None)
        result = agent_run.run_agent(run, job)
        tree.kill_descendants()
        changes = recorder.after_agent()
        if result == outcome.DONE and not changes["changed_files"]:
            result = agent_run.with_no_changes(run.task, job)
        result, said = answer.read(run.task, result)
        protected = [
            *(c["path"] for c in changes["changes_not_in_patch"] if c["reason"] == "sensitive"),
            *(c["name"] for c in changes["git_changes"] if c["kind"] == "steering"),
        ]
        if protected and result.status != "canceled":
            error = f"Protected files changed: {listed(protected)}. Nothing was reverted."
            result = Outcome("failed", "protected_path_changed", error)
        after, error_after = _git_status(run)
        said["evidence"] |= {
            "git_status_before": before,
            "git_status_after": after,
            "git_status_error": error_before or error_after,
            "protected_path_changes": protected,
        }
        return _record(run, result, said)


def _git_status(run: Run) -> tuple[str | None, str | None]:
    try:
        return scopes.Checkout(run.config, run.request.repo).short_status(), None
    except BifrostError as error:
        return None, error.message
