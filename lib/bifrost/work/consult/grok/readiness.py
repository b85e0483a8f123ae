"""grok_build_setup: whether a job could run, and what would mend it if not."""

import os
import tempfile
from pathlib import Path

from bifrost.base.errors import BifrostError
from bifrost.spool.layout import Spool
from bifrost.work.consult.grok import answer, place, probe, settings
from bifrost.work.consult.grok.records import Arguments, SetupReply, SmokeResult

MAX_SMOKE_MODELS = 8
_ADVICE = {
    "cli_unavailable": f"grok was not found. {settings.INSTALL}",
    "unauthenticated": f"grok is signed out. {settings.SIGN_IN}",
    "probe_failed": "`grok models` failed or listed no model. Run it in a terminal to see why.",
}


class Readiness:
    """What the probes found. None of them reaches a model."""

    def __init__(self, config_path: str | None, arguments: Arguments) -> None:
        self._arguments = arguments
        self._steps: list[str] = []
        try:
            where = place.find(config_path, arguments.get("cwd"))
        except place.UnwritableState as problem:
            # The other checks can still be made.
            self._steps.append(str(problem))
            self._state, self._writable = place.state_folder(), False
            with tempfile.TemporaryDirectory(prefix="bifrost-") as temporary:
                self._probe(place.unconfigured(arguments.get("cwd"), Path(temporary)))
        else:
            self._probe(where)
            self._state = where.config.spool_dir
            self._writable = self._can_write()

    def _probe(self, where: place.JobContext) -> None:
        config = where.config
        self._found = probe.program(config) is not None
        self._known = known = probe.models(config, afresh=True)
        has_version, version = probe.ask(config, "--version") if self._found else (False, "")
        self._version = version.partition("\n")[0] if has_version else None
        self._inspected = (
            self._found and probe.ask(config, "inspect", "--json", cwd=where.folder)[0]
        )
        usual = settings.text(config, "GROK_BUILD_DEFAULT_MODEL") or known.default
        self._model = model = self._arguments.get("check_model") or usual
        self._model_ok = model in known.listed if model else bool(known.listed)
        if advice := _ADVICE.get(known.auth_status):
            self._steps.append(advice)
        if known.listed and not self._model_ok:
            self._steps.append(f"The model {model!r} is not offered. Use one of {[*known.listed]}.")
        asked = self._arguments.get("allow_api_fallback", False)
        self._has_key = bool(settings.text(config, settings.KEY))
        if asked and not self._has_key:
            self._steps.append(f"The API fallback needs {settings.KEY}.")
        try:
            has_api = settings.may_fall_back(config, asked)
        except BifrostError as error:
            self._steps.append(str(error))
            has_api = False
        # A grok that is signed in refuses a model that it does not offer, and nothing falls back.
        self._falls_back = has_api and (self._model_ok or not known.signed_in)

    def _can_write(self) -> bool:
        try:
            pending = Spool(self._state).prepare().root / "pending"
        except BifrostError as error:
            self._steps.append(str(error))
            return False
        if not (writable := os.access(pending, os.W_OK)):
            self._steps.append(f"{pending} cannot be written. Check its permissions.")
        return writable

    @property
    def _smoke_asked(self) -> str | list[str] | None:
        usual = "default" if self._arguments.get("run_smoke_test") else None
        return self._arguments.get("smoke_models") or usual

    def smoke_models(self) -> list[str | None]:
        """The models to try, where None is the default one."""
        asked = self._smoke_asked
        if not asked or not (self._known.signed_in or (self._falls_back and self._writable)):
            return []
        if asked == "default":
            return [self._arguments.get("check_model")]
        names = self._known.listed if asked == "all" else dict.fromkeys(asked)
        if len(names) > MAX_SMOKE_MODELS:
            raise BifrostError(
                f'smoke_models "all" would try {len(names)} models.',
                f"Name {MAX_SMOKE_MODELS} at most.",
            )
        return [*names]

    def report(self, tried: list[SmokeResult]) -> SetupReply:
        """`tried` holds the results of the smoke tests."""
        known, states = self._known, {result["status"] for result in tried}
        local = known.signed_in and self._model_ok and self._writable
        fallback = self._falls_back and self._writable
        source = answer.CLI if local else answer.API if fallback else None
        if tried:
            # A key that exists passes every probe. Only a real call shows whether it works.
            worked = {result["source"] for result in tried if result["status"] == "succeeded"}
            local, fallback = local and answer.CLI in worked, fallback and bool(worked)
        worst = next((s for s in ("failed", "incomplete", "succeeded") if s in states), "not_run")
        inspected = "succeeded" if self._inspected else "failed" if self._found else "not_run"
        errors = [f"{result['model']}: {result['error']}" for result in tried if "error" in result]
        return {
            "ready": local or fallback,
            "grok_available": self._found,
            "local_cli_available": self._found,
            "grok_version": self._version,
            "auth_ok": known.signed_in,
            "auth_status": known.auth_status,
            "inspect_status": inspected,
            "requested_model": self._arguments.get("check_model"),
            "effective_model": self._model,
            "default_model": known.default,
            "available_models": list(known.listed),
            "model_available": self._model_ok,
            "model_ok": self._model_ok,
            "model_alias_applied": False,
            "smoke_status": worst if self._smoke_asked else "not_requested",
            "model_results": tried,
            "source": source,
            "local_ready": local,
            "fallback_ready": fallback,
            "state_writable": self._writable,
            "state_directory": str(self._state),
            "api_fallback_available": self._has_key,
            "next_steps": self._steps + errors,
        }
