"""From a tool's arguments to a started job. Every refusal comes before grok is first asked."""

import math
from collections.abc import Iterator
from contextlib import suppress

from bifrost.base.errors import BifrostError
from bifrost.base.text import clip, start_of
from bifrost.spool.layout import Spool
from bifrost.spool.records.consult import JobSettings, ReviewScope
from bifrost.spool.writing import overlaps
from bifrost.work.consult.grok import answer, conversations, probe, scopes, settings
from bifrost.work.consult.grok.place import JobContext, require_a_sandbox
from bifrost.work.consult.grok.records import Arguments, ReviewPreview
from bifrost.work.consult.jobs import start
from bifrost.work.consult.jobs.disclosure import for_a_model, require_acknowledgement
from bifrost.work.queue import prune
from bifrost.work.sandbox import trust
from bifrost.work.task import plans
from bifrost.work.task.request import Kind, Request

DEFAULT_TIMEOUT_MS = 600_000
SUMMARY_LENGTH = 160
SERVICE = "xAI Grok"
_KEPT_SECONDS = 30 * 86_400


def preview(place: JobContext, arguments: Arguments) -> ReviewPreview:
    scope, base_ref = _scope(place, arguments)
    disclosure = scopes.Checkout(place.config, place.folder).disclosure(scope, base_ref)
    return {"scope": scope, "target": scopes.target(scope, base_ref), **disclosure.preview(SERVICE)}


def review(place: JobContext, arguments: Arguments) -> str:
    require_acknowledgement(arguments.get("external_disclosure_acknowledged", False), SERVICE)
    scope, base_ref = _scope(place, arguments)
    if base_ref:
        scopes.Checkout(place.config, place.folder).merge_base(base_ref)
    job: JobSettings = {
        "scope": scope,
        "base_ref": base_ref,
        "focus": _outgoing(place, arguments["focus"]) if "focus" in arguments else None,
        "adversarial": arguments.get("adversarial", False),
    }
    return _start(place, "grok-review", f"Review {scopes.target(scope, base_ref)}", arguments, job)


def prompt(place: JobContext, arguments: Arguments) -> str:
    return _start(place, "grok-prompt", arguments["prompt"], arguments, _reading(place, arguments))


def task(place: JobContext, arguments: Arguments) -> str:
    if not arguments.get("write"):
        return _start(place, "grok-task", arguments["task"], arguments, _reading(place, arguments))
    settings.require_write(place.config, bool(arguments.get("always_approve")))
    place.require_git("A write")
    return _start(place, "grok-task", arguments["task"], arguments, {"write": True})


def _scope(place: JobContext, arguments: Arguments) -> tuple[ReviewScope, str | None]:
    """The scope of a review, and the commit that a branch is compared with."""
    place.require_git("A review")
    scope, base_ref = arguments.get("scope", "working-tree"), arguments.get("base_ref")
    if scope == "repo" and base_ref:
        raise BifrostError("base_ref has no meaning for the scope repo.", "Leave one of them out.")
    if scope == "branch" and not base_ref:
        raise BifrostError("base_ref is required for the scope branch.", "Give one, such as main.")
    return "branch" if base_ref else scope, base_ref


def _reading(place: JobContext, arguments: Arguments) -> JobSettings:
    if shares_files := bool(arguments.get("external_disclosure_acknowledged")):
        place.require_git("Sharing files")
    return {"shares_files": shares_files}


def _outgoing(place: JobContext, text: str) -> str:
    if not text.strip() or len(text.encode(errors="replace")) > plans.MAX_PLAN_BYTES:
        raise BifrostError(
            f"The text must not be blank, or over {plans.MAX_PLAN_BYTES:,} bytes.", "Reword it."
        )
    return for_a_model(place.config, text)


def _start(place: JobContext, kind: Kind, text: str, arguments: Arguments, job: JobSettings) -> str:
    config, writes = place.config, bool(job.get("write"))
    settings.refuse_nesting()
    require_a_sandbox(config)
    settings.tuning(config)
    text = _outgoing(place, text)
    asked = arguments.get("allow_api_fallback", False)
    fallback = not writes and settings.may_fall_back(config, asked)
    job = job | _conversation(place, arguments, writes)
    job |= {
        "timeout_ms": _timeout_ms(place, arguments),
        "api_fallback": fallback,
        "git_folder": str(place.repository.common_dir) if place.repository else None,
    }
    if not fallback and probe.program(config) is None:
        raise BifrostError(str(answer.MISSING.error))
    for other in _active(place):
        start.close_if_abandoned(config, other.task_id)
    _refuse_rivals(place, job)
    request = Request.for_job(
        config,
        kind,
        agent=settings.AGENT,
        repo=place.folder,
        title=start_of(text, SUMMARY_LENGTH) or text[:SUMMARY_LENGTH],
        timeout_seconds=math.ceil(job["timeout_ms"] / 1000),
        job=job | _models(place, arguments.get("model"), fallback),
    )
    if not place.configured:  # A spool that the user configured is theirs to prune.
        spool = Spool(config.spool_dir)
        old = prune.select(spool, _KEPT_SECONDS, unapplied_too=False).old
        prune.remove(spool, old, _KEPT_SECONDS)
    # Again, now that no other job can start meanwhile.
    return start.start(config, request, kind, text, lambda: _refuse_rivals(place, job))


def _timeout_ms(place: JobContext, arguments: Arguments) -> int:
    most = place.config.max_timeout * 1000
    if (given := int(arguments.get("timeout_ms", min(DEFAULT_TIMEOUT_MS, most)))) > most:
        raise BifrostError(
            f"timeout_ms may be {most:,} at most.",
            f"The workspace's owner can raise maxTaskTimeoutSeconds in {place.config.path.name}.",
        )
    return given


def _conversation(place: JobContext, arguments: Arguments, writes: bool) -> JobSettings:
    name, resume = arguments.get("session_id"), bool(arguments.get("resume"))
    if resume and not name:
        raise BifrostError(
            "session_id is required with resume.", "Give the one in an earlier reply."
        )
    session_id = conversations.id_for(name)
    began = conversations.began_in(place.config, session_id) if name else None
    if began and not resume:
        raise BifrostError("That session_id is in use.", "Set resume: true, or give a new one.")
    if began and writes and began != place.folder:
        raise BifrostError(
            "That conversation began read-only or in another folder, and Grok would go on there.",
            "Start a new one for this write.",
        )
    elsewhere = began and began != conversations.reading_folder(place.config, session_id)
    if elsewhere and not writes and trust.obstacle(place.config):
        raise BifrostError(
            "That conversation began outside this job's copy, and Grok would go on there, with no "
            "sandbox to hide the real files.",
            "Start a new one for this read-only call.",
        )
    return {"session_id": session_id, "resume": resume}


def _models(place: JobContext, requested: str | None, fallback: bool) -> JobSettings:
    configured = settings.text(place.config, "GROK_BUILD_DEFAULT_MODEL")
    known = probe.models(place.config)
    # What a grok that cannot run lists says nothing of what the API offers.
    if (named := requested or configured) and (known.signed_in or not fallback):
        known.require(named)
    return {
        "requested_model": requested,
        "configured_model": configured,
        "default_model": known.default,
    }


def _active(place: JobContext) -> Iterator[Request]:
    """Jobs that have not ended, and tasks that are running."""
    spool = Spool(place.config.spool_dir)
    for each in spool.tasks("pending", "running"):
        with suppress(BifrostError):
            request = spool.read(each.id, Request.of)
            if request.is_job or each.state == "running":
                yield request


def _refuse_rivals(place: JobContext, job: JobSettings) -> None:
    top = place.repository.top if place.repository else place.folder
    for other in _active(place):
        if other.job.get("session_id") == job["session_id"]:
            raise BifrostError(f"{other.task_id} is using that session.", "Wait for it to end.")
        in_place = not other.read_only and other.isolation == "none"
        if job.get("write") and in_place and overlaps(top, [other.repo]):
            raise BifrostError(
                f"A write job is already active in this worktree: {clip(other.task_id, 240)}.",
                "Wait for it to end, or cancel it.",
            )
