"""What each `grok_build_*` tool does. Whatever blocks runs in a thread, so calls overlap."""

import time
from collections.abc import Callable
from typing import cast

import anyio
from anyio.to_thread import run_sync

from bifrost.base.errors import BifrostError
from bifrost.server.tool import Call, Wrapped
from bifrost.spool import signals
from bifrost.spool.layout import Task
from bifrost.work.consult.grok import jobs, place, results, submit
from bifrost.work.consult.grok.jobs import GrokJob
from bifrost.work.consult.grok.place import JobContext
from bifrost.work.consult.grok.readiness import Readiness
from bifrost.work.consult.grok.records import Arguments, SmokeResult
from bifrost.work.consult.jobs import start
from bifrost.work.review.output import readable_tail

Submit = Callable[[JobContext, Arguments], str]
_PROGRESS_SECONDS = 2
_SMOKE: Arguments = {"prompt": "Reply with the one word OK.", "timeout_ms": 60_000}


def _reply(payload: object, failed: bool = False) -> Wrapped:
    return {"result": payload, "failed": failed}


def _given(call: Call) -> Arguments:
    return cast(Arguments, call.arguments)


def _place(call: Call) -> JobContext:
    return place.find(call.config_path, call.arguments.get("cwd"))


async def _finished(call: Call, begin: Submit, arguments: Arguments, since: float) -> GrokJob:
    """Start a job and wait for it. If the call is cancelled, so is the job."""
    where = await run_sync(_place, call)
    job = GrokJob(where.config, await run_sync(begin, where, arguments))
    try:
        next_report = 0.0
        while not job.spool.get(job.id).ended:
            if time.monotonic() >= next_report:
                next_report = time.monotonic() + _PROGRESS_SECONDS
                news = await run_sync(_news, call, job)
                if call.progress:
                    await call.progress(time.monotonic() - since, None, news)
            await anyio.sleep(start.POLL_SECONDS)
    except BaseException:
        signals.send(job.spool, job.id, "cancel")
        raise
    return job


def _news(call: Call, job: GrokJob) -> str:
    start.close_if_abandoned(job.config, job.id)
    latest = job.read(lambda task: readable_tail(job.config, task, 1, call.redactor))
    return ": ".join([job.state, *latest])


async def _foreground(call: Call, begin: Submit, show: Callable[[Task], object]) -> Wrapped:
    job = await _finished(call, begin, _given(call), time.monotonic())
    return await run_sync(lambda: _reply(job.read(show), failed=job.state != "succeeded"))


async def prompt(call: Call) -> Wrapped:
    return await _foreground(call, submit.prompt, results.of_prompt)


async def review(call: Call) -> Wrapped:
    if call.arguments.get("preview_only"):
        return await run_sync(lambda: _reply(submit.preview(_place(call), _given(call))))
    return await _foreground(call, submit.review, results.of_review)


async def task(call: Call) -> Wrapped:
    if not call.arguments.get("background"):
        return await _foreground(call, submit.task, results.of_task)
    job_id = await run_sync(lambda: submit.task(_place(call), _given(call)))
    return _reply({"job_id": job_id, "status": "queued"})


def status(call: Call) -> Wrapped:
    if "job_id" in call.arguments:
        return _reply(_named(call).read(jobs.described))
    return _reply(jobs.listing(_place(call), ended_too=call.arguments.get("all", False)))


def result(call: Call) -> Wrapped:
    return _reply(_named(call).read(results.of_task))


def cancel(call: Call) -> Wrapped:
    return _reply(jobs.cancel(_named(call)))


def _named(call: Call) -> GrokJob:
    return jobs.named(_place(call), call.arguments["job_id"])


async def setup(call: Call) -> Wrapped:
    since = time.monotonic()
    found = await run_sync(Readiness, call.config_path, _given(call))
    return _reply(found.report([await _smoke(call, m, since) for m in found.smoke_models()]))


async def _smoke(call: Call, model: str | None, since: float) -> SmokeResult:
    began, arguments = time.monotonic(), _given(call) | _SMOKE | {"model": model}
    tried = SmokeResult(status="failed", model=model, source=None, stop_reason=None, latency_ms=0)
    try:
        job = await _finished(call, submit.prompt, arguments, since)
        state, said = job.state, await run_sync(job.read, results.of_prompt)
    except BifrostError as refusal:
        tried["error"] = str(refusal)
    else:
        tried["status"] = state if state in ("succeeded", "incomplete") else "failed"
        tried["model"], tried["source"] = said["model"], said["source"]
        tried["stop_reason"] = said.get("stop_reason")
        if "error" in said:
            tried["error"] = said["error"]
    return tried | {"latency_ms": round(1000 * (time.monotonic() - began))}
