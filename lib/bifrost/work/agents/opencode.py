"""The opencode CLI."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from bifrost.base.config import Agent
from bifrost.base.documents import Json
from bifrost.process.sandbox.hosts import entry_for
from bifrost.work.agents.clouds import AWS, AZURE, GOOGLE, PROVIDERS, Cloud, read_settings
from bifrost.work.agents.profile import UNFINISHED, Job, Launch, Profile, Reader, Report, State
from bifrost.work.agents.steps import Step, text_of, tool_call, total

_DATA = State(
    ".local/share/opencode",
    ("XDG_DATA_HOME", ".local/share"),
    conversations=("bifrost",),
    database=("OPENCODE_DB", "bifrost/opencode.db"),
    sign_in=("auth.json", "mcp-auth.json"),
    fresh=("*.db*", "log", "snapshot", "repos", "tool-output", "storage"),
)
_CONFIG = State(".config/opencode", ("XDG_CONFIG_HOME", ".config"), settings=("opencode.json*",))
_CACHE = State(".cache/opencode", ("XDG_CACHE_HOME", ".cache"))
_CLOUDS = {"amazon-bedrock": AWS, "google-vertex": GOOGLE, "azure": AZURE}
# Its settings may hold comments, so they are searched and not parsed.
_MODEL = re.compile(r'^(?!\s*//).*?"model"\s*:\s*"([^"]+)"', re.M)
_EDITS = ("write", "edit", "multiedit", "patch", "apply_patch")
_READING = {"*": "deny", "read": "allow", "grep": "allow", "glob": "allow"}
_READ_ONLY = {
    # A repository's opencode.json could give the tools back.
    "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
    "OPENCODE_PERMISSION": json.dumps(_READING),
}
_READER = "bifrost-reader"
_SETTINGS = "OPENCODE_CONFIG_CONTENT"
_PROVIDERS = ("ANTHROPIC", "OPENAI", "GEMINI", "GOOGLE_GENERATIVE_AI", "XAI", "OPENROUTER")


def launch(job: Job) -> Launch:
    ours = json.dumps({"mcp": {"bifrost": {"enabled": False}}})
    env = {_SETTINGS: job.variables.get(_SETTINGS, ours)}
    if job.read_only:
        env = _READ_ONLY | {_SETTINGS: _with_a_reader(env[_SETTINGS])}
    argv = [job.program, "run", "--format", "json", "--dir", str(job.folder), *job.settings]
    argv += ["--pure", "--agent", _READER] if job.read_only else []
    return Launch([*argv, *job.resume("--session")], job.prompt_file, env)


def _with_a_reader(settings: str) -> str:
    """The last rule wins. The user's can follow OPENCODE_PERMISSION, but not a new agent's."""
    reader = {"agent": {_READER: {"mode": "primary", "permission": _READING}}}
    with suppress(ValueError, TypeError):
        return json.dumps(json.loads(settings) | reader)
    return json.dumps(reader)


def _models(agent: Agent, env: Mapping[str, str]) -> list[str]:
    files = (_CONFIG.place(env) / f"opencode.{ending}" for ending in ("json", "jsonc"))
    settings = "\n".join([env.get(_SETTINGS, ""), *map(read_settings, files)])
    given = [agent.model] if agent.model else agent.option_values("--model", "-m")
    return given or _MODEL.findall(settings)


def hosts(agent: Agent, env: Mapping[str, str]) -> Iterator[str]:
    """Its own, and those of the providers that the user chose or signed in to."""
    yield from ("opencode.ai", "models.opencode.ai")
    chosen = {model.partition("/")[0] for model in _models(agent, env)}
    with suppress(ValueError, TypeError):
        chosen.update(json.loads(read_settings(_DATA.place(env) / "auth.json")))
    yield from (host for name in chosen for host in PROVIDERS.get(name, ()))
    with suppress(ValueError, AttributeError, TypeError):
        catalogue = json.loads(read_settings(_CACHE.place(env) / "models.json"))
        yield from filter(None, (entry_for(catalogue.get(n, {}).get("api", "")) for n in chosen))


def clouds(agent: Agent, env: Mapping[str, str]) -> Iterator[Cloud]:
    models = _models(agent, env)
    return (c for name, c in _CLOUDS.items() if any(model.startswith(name) for model in models))


def steps(event: Json) -> Iterator[Step]:
    match event:
        case {"type": "text", "part": {"text": str(text)}}:
            yield Step("says", text)
        case {"type": "tool_use", "part": {"tool": str(name), "state": dict(state)} as part}:
            given, call = state.get("input"), part.get("callID")
            yield tool_call(name, given, call, "bash", _EDITS)
            if state.get("status") == "error":
                yield Step("failed", text_of(state.get("error")), call)
        case {"type": "error", "error": error}:
            yield Step("notice", _cause(error))


def _cause(error: object) -> str:
    match error:
        case {"data": {"message": str(text), "statusCode": int(status)}}:
            return f"{text} (HTTP {status})"
        case {"name": str(name), "data": {"message": str(text)}}:
            return f"{name}: {text}"
    return text_of(error)


def note(event: Json, report: Report) -> None:
    if report.session_id is None and isinstance(event.get("sessionID"), str):
        report.session_id = event["sessionID"]
    match event:
        case {"type": "step_start"}:
            report.error, report.gave_cause = UNFINISHED, False
        case {"type": "error", "error": error}:
            report.error, report.gave_cause = _cause(error), True
        case {"type": "step_finish", "part": dict(part)}:
            if part.get("reason") == "stop":
                report.error, report.gave_cause = None, False
            elif not report.gave_cause:
                report.error = f"{UNFINISHED} Its last step ended on {part.get('reason')!r}."
            match part:
                case {"tokens": {"cache": dict(cache)} as tokens}:
                    sent = total(tokens, "input") + total(cache, "read", "write")
                    report.spend(sent, total(tokens, "output", "reasoning"), part.get("cost"))


PROFILE = Profile(
    "opencode",
    launch,
    Reader(steps, note),
    sign_in="run `opencode auth login`",
    state=(
        _DATA,
        _CONFIG,
        _CACHE,
        State(".local/state/opencode", ("XDG_STATE_HOME", ".local/state"), fresh=("locks",)),
    ),
    variables=("OPENCODE_*", *(f"{provider}_API_KEY" for provider in _PROVIDERS)),
    hosts=hosts,
    model_options=("--variant",),
    clouds=clouds,
    retries_in_silence=True,
)
