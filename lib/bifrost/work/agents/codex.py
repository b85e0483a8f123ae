"""OpenAI's Codex CLI."""

import json
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from bifrost.base.config import Agent
from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError
from bifrost.base.files import name_for, write_text
from bifrost.work.agents.clouds import AWS, AZURE, PROVIDERS, Cloud, read_settings
from bifrost.work.agents.profile import UNFINISHED, Job, Launch, Profile, Reader, Report, State
from bifrost.work.agents.steps import Step

HOME = State(
    ".codex",
    ("CODEX_HOME", ".codex"),
    conversations=("sessions", "bifrost"),
    # Without one that lasts, it would index all of the user's conversations at every start.
    database=("CODEX_SQLITE_HOME", "bifrost"),
    database_is_an_index=True,
    sign_in=("auth.json", ".credentials.json"),
    settings=("*config.toml", ".env"),
    lock_files=("mcp-oauth-locks/*.lock",),
    fresh=("*.sqlite*", "*.jsonl", "tmp", ".tmp", "log", "shell_snapshots", "*-locks"),
)
_PROFILE = ("--profile", "-p")
_HEADING = "# Bifrost writes this before each run. It is safe to delete.\n"


def launch(job: Job) -> Launch:
    own_sandbox = "read-only" if job.read_only else "workspace-write"
    # Inside ours, its own sandbox can fail every edit and still exit 0.
    mode = job.default("--sandbox", "danger-full-access" if job.sandboxed else own_sandbox)
    settings = job.settings
    if overrides := _overrides(job):
        settings = _with_our_profile(job, overrides)
    if job.read_only:
        # A rule that allows a command would run it outside its sandbox.
        settings += ["--ignore-rules"]
    if job.session_id:
        # Or it would work where the conversation began.
        settings += job.default("--cd", str(job.folder))
    argv = [job.program, "exec", "--json", "--skip-git-repo-check", *mode, *settings]
    return Launch([*argv, *job.resume("resume"), "-"], stdin=job.prompt_file)


def _overrides(job: Job) -> Json:
    """What has no flag. To name a server that the settings lack is an error."""
    own: Json = {}
    try:
        own = _stored_settings(job.agent, job.variables)
    except (ValueError, AttributeError, TypeError) as error:
        if job.read_only:  # It might read them after all, and nothing would be turned off.
            raise BifrostError(f"codex's settings cannot be read: {error}.", "Mend them.") from None
    unwanted = {
        name: {"enabled": False}
        for name, entry in _table(own, "mcp_servers").items()
        if job.read_only or "bifrost" in name.lower() or "bifrost-mcp" in str(entry)
    }
    overrides: Json = {"mcp_servers": unwanted} if unwanted else {}
    if job.read_only:
        # An approval would run a command outside its sandbox. And in a project that the user
        # trusts, it would start the repository's own MCP servers.
        overrides["approval_policy"] = "never"
        overrides["projects"] = {p: {"trust_level": "untrusted"} for p in _table(own, "projects")}
    return overrides


def _table(settings: Json, key: str) -> Json:
    return value if isinstance(value := settings.get(key), dict) else {}


def _with_our_profile(job: Job, overrides: Json) -> list[str]:
    """It takes one profile, from its own folder. So ours holds the config's, and replaces it."""
    home, profile = HOME.place(job.variables), {}
    for name in job.agent.option_values(*_PROFILE):
        path = home / f"{name}.config.toml"
        try:
            profile = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise BifrostError(f"codex's profile {path} cannot be read: {error}.") from None
    _lay_over(profile, overrides)
    ours = f"bifrost-{'reading' if job.read_only else 'writing'}-{name_for(str(job.agent.args))}"
    lines = (f"{_toml(key)} = {_toml(value)}\n" for key, value in profile.items())
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_text(home / f"{ours}.config.toml", "".join([_HEADING, *lines]))
    kept = [
        word
        for before, word in pairwise(["", *job.settings])
        if before not in _PROFILE and word.partition("=")[0] not in _PROFILE
    ]
    return [*kept, "--profile", ours]


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)


def clouds(agent: Agent, env: Mapping[str, str]) -> Iterator[Cloud]:
    """The provider that its settings choose, and the variables that this provider's entry names."""
    with suppress(ValueError, AttributeError, TypeError):
        settings = _own_settings(agent, env)
        name = settings.get("model_provider", "")
        entry = settings.get("model_providers", {}).get(name, {})
        named = (entry.get("env_key"), *entry.get("env_http_headers", {}).values())
        yield Cloud(tuple(variable for variable in named if isinstance(variable, str)))
        if name.startswith("amazon-bedrock"):
            yield AWS
        elif "azure" in f"{name} {entry.get('base_url')}".lower():
            yield AZURE


def hosts(agent: Agent, env: Mapping[str, str]) -> Iterator[str]:
    yield from PROVIDERS["openai"]
    with suppress(ValueError, AttributeError, TypeError):
        chosen = _own_settings(agent, env).get("model_provider")
        local = {"ollama": "localhost:11434", "lmstudio": "localhost:1234"}
        yield from (at for name, at in local.items() if name == chosen or "--oss" in agent.args)


def _stored_settings(agent: Agent, env: Mapping[str, str]) -> Json:
    home, settings = HOME.place(env), tomllib.loads(read_settings(Path("/etc/codex/config.toml")))
    _lay_over(settings, tomllib.loads(read_settings(home / "config.toml")))
    for profile in agent.option_values(*_PROFILE) or [settings.get("profile", "")]:
        _lay_over(settings, settings.get("profiles", {}).get(profile, {}))
        _lay_over(settings, tomllib.loads(read_settings(home / f"{profile}.config.toml")))
    return settings


def _own_settings(agent: Agent, env: Mapping[str, str]) -> Json:
    settings = _stored_settings(agent, env)
    for override in agent.option_values("-c", "--config"):
        key, _, value = override.partition("=")
        try:
            _lay_over(settings, tomllib.loads(override))
        except ValueError:
            _lay_over(settings, tomllib.loads(f"{key} = {json.dumps(value)}"))
    return settings


def _lay_over(settings: Json, upper: Json) -> None:
    for key, value in upper.items():
        if isinstance(value, dict) and isinstance(settings.get(key), dict):
            _lay_over(settings[key], value)
        else:
            settings[key] = value


def has_own_sandbox(agent: Agent) -> bool:
    unconfined = ("danger-full-access", "--dangerously-bypass", "--yolo")
    return not any(word in argument for argument in agent.args for word in unconfined)


def steps(event: Json) -> Iterator[Step]:
    match event:
        case {"type": "error", "message": str(text)}:
            yield Step("notice", text)
        case {"type": "item.started", "item": {"command": str(command), "id": call}}:
            yield Step("runs", command, call)
        case {"type": "item.started", "item": {"server": server, "tool": tool, "id": call}}:
            yield Step("uses", f"{server} {tool}", call)
        case {"type": "item.completed", "item": dict(item)}:
            yield from _completed(item)


def _completed(item: Json) -> Iterator[Step]:
    call, failed = item.get("id"), item.get("status") in ("failed", "declined")
    match item:
        case {"type": "agent_message", "text": str(text)}:
            yield Step("says", text)
        case {"type": "file_change", "changes": list(changes)}:
            paths = (str(change.get("path")) for change in changes if isinstance(change, dict))
            yield Step("edits", ", ".join(paths), call)
            if failed:
                yield Step("failed", "the change was rejected", call)
        case {"type": "command_execution", "exit_code": code} if failed:
            yield Step("failed", f"exit code {code}", call)


def note(event: Json, report: Report) -> None:
    match event:
        case {"type": "thread.started", "thread_id": str(session_id)}:
            report.session_id = session_id
        case {"type": "turn.started"}:
            report.error = UNFINISHED
        case {"type": "turn.failed", "error": {"message": str(error)}}:
            report.error = error
        case {"type": "turn.completed"}:
            report.error = report.input_tokens = report.output_tokens = None
            if isinstance(usage := event.get("usage"), dict):
                report.spend(usage.get("input_tokens"), usage.get("output_tokens"))


PROFILE = Profile(
    "codex",
    launch,
    Reader(steps, note, running_totals=("input_tokens", "output_tokens")),
    sign_in="run `codex login`",
    state=(HOME,),
    variables=("CODEX_*", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
    hosts=hosts,
    model_options=("--oss", "--local-provider", "--profile", "-p ", "-c model", "--config model"),
    clouds=clouds,
    resumes_elsewhere=True,
    has_own_sandbox=has_own_sandbox,
)
