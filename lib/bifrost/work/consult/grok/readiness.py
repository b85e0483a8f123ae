"""grok_build_setup: whether a job could run, and what would mend it if not."""

import os
import tempfile
from pathlib import Path
from typing import NotRequired, TypedDict

from bifrost.base.errors import BifrostError
from bifrost.spool.layout import Spool
from bifrost.spool.records.consult import AnswerSource
from bifrost.work.consult.grok import answer, probe, settings
from bifrost.work.consult.grok.arguments import Arguments
from bifrost.work.consult.grok.place import (
    JobContext,
    UnwritableState,
    find,
    state_folder,
    unconfigured,
)

MAX_SMOKE_MODELS = 8
_ADVICE = {
    "cli_unavailable": f"grok was not found. {settings.INSTALL}",
    "unauthenticated": f"grok is signed out. {settings.SIGN_IN}",
    "probe_failed": "`grok models` failed or listed no model. Run it in a terminal to see why.",
}


class SmokeResult(TypedDict):
    status: str
    model: str | None
    source: AnswerSource | None
    stop_reason: str | None
    latency_ms: int
    error: NotRequired[str]


class Readiness(TypedDict):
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


def check(config_path: str | None, arguments: Arguments) -> Readiness:
    try:
        return _check(find(config_path, arguments.get("cwd")), arguments, [])
    except UnwritableState as problem:
        # The other checks can still be made.
        with tempfile.TemporaryDirectory(prefix="bifrost-") as temporary:
            elsewhere = unconfigured(arguments.get("cwd"), Path(temporary))
            report = _check(elsewhere, arguments, [str(problem)])
    report["ready"] = report["local_ready"] = report["fallback_ready"] = False
    return {**report, "state_writable": False, "state_directory": str(state_folder())}


def _check(place: JobContext, arguments: Arguments, steps: list[str]) -> Readiness:
    config = place.config
    available = probe.program(config) is not None
    known = probe.models(config, afresh=True)
    has_version, version = probe.ask(config, "--version") if available else (False, "")
    inspected = available and probe.ask(config, "inspect", "--json", cwd=place.folder)[0]
    requested = arguments.get("check_model")
    model = requested or settings.text(config, "GROK_BUILD_DEFAULT_MODEL") or known.default
    model_ok = model in known.listed if model else bool(known.listed)
    if advice := _ADVICE.get(known.auth_status):
        steps.append(advice)
    if known.listed and not model_ok:
        steps.append(f"The model {model!r} is not offered. Use one of {list(known.listed)}.")
    writable = _is_writable(place, steps)
    local_ready = known.auth_status == "authenticated" and model_ok and writable
    # A grok that is signed in refuses a model that it does not offer, and nothing falls back.
    refused = known.auth_status == "authenticated" and not model_ok
    fallback_ready = _can_fall_back(place, arguments, steps) and writable and not refused
    return {
        "ready": local_ready or fallback_ready,
        "grok_available": available,
        "local_cli_available": available,
        "grok_version": version.partition("\n")[0] if has_version else None,
        "auth_ok": known.auth_status == "authenticated",
        "auth_status": known.auth_status,
        "inspect_status": "not_run" if not available else "succeeded" if inspected else "failed",
        "requested_model": requested,
        "effective_model": model,
        "default_model": known.default,
        "available_models": list(known.listed),
        "model_available": model_ok,
        "model_ok": model_ok,
        "model_alias_applied": False,
        "smoke_status": "not_requested",
        "model_results": [],
        "source": answer.CLI if local_ready else answer.API if fallback_ready else None,
        "local_ready": local_ready,
        "fallback_ready": fallback_ready,
        "state_writable": writable,
        "state_directory": str(config.spool_dir),
        "api_fallback_available": bool(settings.text(config, settings.KEY)),
        "next_steps": steps,
    }


def _is_writable(place: JobContext, steps: list[str]) -> bool:
    try:
        pending = Spool(place.config.spool_dir).prepare().root / "pending"
    except BifrostError as error:
        steps.append(str(error))
        return False
    if not (writable := os.access(pending, os.W_OK)):
        steps.append(f"{pending} cannot be written. Check its permissions.")
    return writable


def _can_fall_back(place: JobContext, arguments: Arguments, steps: list[str]) -> bool:
    asked = bool(arguments.get("allow_api_fallback"))
    if not settings.wants_fallback(place.config, asked):
        steps += [f"The API fallback needs {settings.KEY}."] * asked
        return False
    try:
        settings.api(place.config)
    except BifrostError as error:
        steps.append(str(error))
        return False
    return True


def smoke_models(report: Readiness, arguments: Arguments) -> list[str | None] | None:
    """The models to try, where None is the default one. None if no test was asked for."""
    asked = arguments.get("smoke_models", "default" if arguments.get("run_smoke_test") else None)
    if asked is None:
        return None
    if not report["auth_ok"] and not report["fallback_ready"]:
        return []
    if asked == "default":
        return [report["requested_model"]]
    names = report["available_models"] if asked == "all" else list(dict.fromkeys(asked))
    if len(names) > MAX_SMOKE_MODELS:
        raise BifrostError(
            f'smoke_models "all" would try {len(names)} models.',
            f"Name {MAX_SMOKE_MODELS} at most.",
        )
    return list(names)


def with_smoke(report: Readiness, results: list[SmokeResult]) -> Readiness:
    states = {result["status"] for result in results}
    worst = next((s for s in ("failed", "incomplete", "succeeded") if s in states), "not_run")
    errors = [f"{result['model']}: {result['error']}" for result in results if "error" in result]
    # A key that exists passes every probe. Only a real call shows whether it works.
    worked = {result["source"] for result in results if result["status"] == "succeeded"}
    local = report["local_ready"] and (not results or answer.CLI in worked)
    fallback = report["fallback_ready"] and (not results or bool(worked))
    return {
        **report,
        "smoke_status": worst,
        "model_results": results,
        "ready": local or fallback,
        "local_ready": local,
        "fallback_ready": fallback,
        "next_steps": report["next_steps"] + errors,
    }
