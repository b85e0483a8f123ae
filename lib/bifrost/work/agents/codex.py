"""OpenAI's Codex CLI."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress

from bifrost.base.config import Agent
from bifrost.base.documents import Json
from bifrost.work.agents.clouds import AWS, AZURE, PROVIDERS, Cloud, read_settings
from bifrost.work.agents.profile import UNFINISHED, Job, Launch, Profile, Reader, Report, State
from bifrost.work.agents.steps import Step

HOME = State(
    ".codex",
    ("CODEX_HOME", ".codex"),
    conversations=("sessions", "bifrost"),
    # Without one that lasts, it would index all of the user's conversations at every start.
    database=("CODEX_SQLITE_HOME", "bifrost"),
    sign_in=("auth.json", ".credentials.json"),
    settings=("*config.toml", ".env"),
    lock_files=("mcp-oauth-locks/*.lock",),
    fresh=("*.sqlite*", "*.jsonl", "tmp", ".tmp", "log", "shell_snapshots", "*-locks"),
)


def launch(job: Job) -> Launch:
    own_sandbox = "read-only" if job.read_only else "workspace-write"
    # Inside ours, its own sandbox can fail every edit and still exit 0.
    mode = job.default("--sandbox", "danger-full-access" if job.sandboxed else own_sandbox)
    settings = job.settings
    if job.read_only:
        # An approval, or a rule that allows a command, would run it outside its sandbox.
        settings += ["--ignore-rules", "-c", 'approval_policy="never"', "-c", _distrust(job)]
    for name in _unwanted_servers(job):
        settings += ["-c", f"mcp_servers.{name}.enabled=false"]
    if job.session_id:
        # Or it would work where the conversation began.
        settings += job.default("--cd", str(job.folder))
    argv = [job.program, "exec", "--json", "--skip-git-repo-check", *mode, *settings]
    return Launch([*argv, *job.resume("resume"), "-"], stdin=job.prompt_file)


def _distrust(job: Job) -> str:
    """In a project that the user trusts, it would start the repository's own MCP servers."""
    names = (json.dumps(str(f), ensure_ascii=False) for f in (job.folder, *job.folder.parents))
    return "projects={" + ",".join(f'{name}={{trust_level="untrusted"}}' for name in names) + "}"


def _unwanted_servers(job: Job) -> Iterator[str]:
    """Bifrost, or in a read-only run all of them. To name one that it lacks is an error."""
    with suppress(OSError, ValueError, AttributeError):
        settings = tomllib.loads((HOME.place(job.variables) / "config.toml").read_text())
        for name, entry in settings.get("mcp_servers", {}).items():
            is_ours = "bifrost" in name.lower() or "bifrost-mcp" in str(entry)
            if (is_ours or job.read_only) and re.fullmatch(r"[\w-]+", name):
                yield name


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


def _own_settings(agent: Agent, env: Mapping[str, str]) -> Json:
    home = HOME.place(env)
    settings = tomllib.loads(read_settings(home / "config.toml"))
    for profile in agent.option_values("--profile", "-p") or [settings.get("profile", "")]:
        _lay_over(settings, settings.get("profiles", {}).get(profile, {}))
        _lay_over(settings, tomllib.loads(read_settings(home / f"{profile}.config.toml")))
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
