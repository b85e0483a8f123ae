"""Anthropic's Claude Code."""

import hashlib
import json
import os
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress

from bifrost.base.config import Agent
from bifrost.base.documents import Json
from bifrost.work.agents.clouds import AWS, AZURE, GOOGLE, PROVIDERS, Cloud, is_on, read_settings
from bifrost.work.agents.profile import UNFINISHED, Job, Launch, Profile, Reader, Report, State
from bifrost.work.agents.steps import Step, text_of, tool_call, total

# Without --restricted it would run the hooks in the repository's settings.
_READ_ONLY = ("--tools", "Read,Grep,Glob", "--permission-mode", "dontAsk", "--restricted")
_EDITS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_SENT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def _keychain_item(env: Mapping[str, str]) -> str:
    folder = unicodedata.normalize("NFC", env.get("CLAUDE_CONFIG_DIR", ""))
    suffix = f"-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]}" if folder else ""
    return f"Claude Code-credentials{suffix}"


_HOME = State(
    ".claude",
    ("CLAUDE_CONFIG_DIR", ".claude"),
    conversations=("projects",),
    sign_in=(".credentials.json",),
    keychain=_keychain_item,
    settings=("settings.json",),
    lock_folders=(".oauth_refresh.lock", "mcp-refresh-*.lock"),
    fresh=(
        *("backups", "debug", "file-history", "history.jsonl", "ide", "plans", "rm-guard"),
        *("session-env", "sessions", "shell-snapshots", "statsig", "tasks", "todos"),
        *("*.lock", "*.lock.owner*"),
    ),
)
_CLOUDS = {
    **dict.fromkeys(("BEDROCK", "MANTLE", "ANTHROPIC_AWS"), AWS),
    **dict.fromkeys(("VERTEX", "ANTHROPIC_GOOGLE_CLOUD"), GOOGLE),
    "FOUNDRY": AZURE,
}


def launch(job: Job) -> Launch:
    write = ("--allowedTools", "Bash", *job.default("--permission-mode", "acceptEdits"))
    if job.is_under_srt:
        write += (*job.default("--settings", '{"sandbox": {"enabled": false}}'),)
    argv = [job.program, "-p", *job.settings, "--output-format", "stream-json", "--verbose"]
    argv += [*(_READ_ONLY if job.read_only else write), "--strict-mcp-config"]
    prompt = job.prompt_without_mentions("\\@")
    # The variable makes it take itself for a session inside another.
    return Launch([*argv, *job.resume("--resume")], prompt, {"CLAUDECODE": None})


def clouds(agent: Agent, env: Mapping[str, str]) -> Iterator[Cloud]:
    own: dict[str, str] = {}
    user = read_settings(_HOME.place(env) / "settings.json")
    for settings in (user, *agent.option_values("--settings")):
        with suppress(ValueError, AttributeError):
            own |= {name: str(value) for name, value in json.loads(settings).get("env").items()}
    for switch, cloud in _CLOUDS.items():
        if is_on({**env, **own}.get(f"CLAUDE_CODE_USE_{switch}")):
            yield cloud.seeing(own)


def steps(event: Json) -> Iterator[Step]:
    match event:
        case {"type": "assistant" | "user" as role, "message": {"content": list(blocks)}}:
            for block in blocks:
                match block:
                    case {"type": "text", "text": str(text)} if role == "assistant":
                        yield Step("says", text)
                    case {"type": "tool_use", "name": str(name), "id": call}:
                        yield tool_call(name, block.get("input"), call, "Bash", _EDITS)
                    case {"type": "tool_result", "is_error": True, "tool_use_id": call}:
                        yield Step("failed", text_of(block.get("content")), call)
        case {"subtype": "api_retry", "error": error, "error_status": status}:
            yield Step("notice", f"trying again after {error} (HTTP {status})")


def note(event: Json, report: Report) -> None:
    if isinstance(event.get("session_id"), str):
        report.session_id = event["session_id"]
    match event:
        case {"type": "system", "subtype": "init"}:
            report.error, report.is_idle = UNFINISHED, False
        case {"type": "assistant" | "user"} | {"subtype": "api_retry"}:
            report.is_idle = False
        case {"subtype": "background_tasks_changed", "tasks": list(tasks)}:
            jobs = (job for job in tasks if isinstance(job, dict))
            now = {str(j.get("description")): j.get("task_type") == "local_bash" for j in jobs}
            # A job that ends wakes it, and it may think for long before it prints again.
            report.is_idle, report.jobs = report.is_idle and now == report.jobs, now
        case {"type": "result"}:
            report.left_running, report.is_idle = [*report.jobs], all(report.jobs.values())
            text = text_of(event.get("result") or event.get("errors") or "")
            # `subtype` says "success" even of a run that the provider refused.
            report.error = (text or str(event.get("subtype"))) if event.get("is_error") else None
            report.message = "" if report.error else text
            report.cost_usd = None
            report.spend(None, None, event.get("total_cost_usd"))
            if isinstance(usage := event.get("usage"), dict):
                report.spend(total(usage, *_SENT), usage.get("output_tokens"))


PROFILE = Profile(
    "claude",
    launch,
    Reader(steps, note, running_totals=("cost_usd",)),
    sign_in="run `claude auth login`, or set ANTHROPIC_API_KEY",
    state=(_HOME, State(".claude.json", is_file=True)),
    variables=("ANTHROPIC_*", "CLAUDE_CODE_*", "CLAUDE_CONFIG_DIR"),
    hosts=lambda *_: PROVIDERS["anthropic"],
    model_options=("--effort", "--fallback-model", "--max-budget-usd", "--settings", "--bare"),
    clouds=clouds,
    resumes_elsewhere=True,
)
