"""Google's Gemini CLI."""

import io
import re
from collections.abc import Iterator, Mapping

from dotenv import dotenv_values

from bifrost.base.config import Agent
from bifrost.base.documents import Json
from bifrost.work.agents.clouds import GOOGLE, Cloud, is_on, read_settings
from bifrost.work.agents.profile import UNFINISHED, Job, Launch, Profile, Reader, Report, State
from bifrost.work.agents.steps import Step, text_of, tool_call, total

# Its plan mode will not do: the model can leave that unasked.
_READ_ONLY_POLICY = """\
[[rule]]
toolName = "*"
decision = "deny"
priority = 900

[[rule]]
toolName = ["read_file", "list_directory", "glob", "grep_search"]
decision = "allow"
priority = 901
"""
_MOVED_BY = ("GEMINI_CLI_HOME", "")
# Its settings may hold comments, so they are searched and not parsed.
_AUTH_TYPE = re.compile(r'^(?!\s*//).*"selected(?:Auth)?Type"\s*:\s*"([\w-]+)"', re.M)
_USE_VERTEX = "GOOGLE_GENAI_USE_VERTEXAI"
_SERVICES = ("generativelanguage", "cloudcode-pa", "oauth2", "www")
_NO_ANSWER = "The provider gave no answer."


def launch(job: Job) -> Launch:
    if job.read_only:
        mode = ["--policy", str(job.file("read-only.toml", _READ_ONLY_POLICY))]
    else:
        mode = job.default("--approval-mode", "yolo")
    argv = [job.program, *job.settings, "--skip-trust", "--output-format", "stream-json", *mode]
    argv += ["--allowed-mcp-server-names", "none", *job.resume("--resume")]
    # In a folder that the user trusts, it would run what the repository's settings name.
    env = {"GEMINI_CLI_TRUST_WORKSPACE": "false"} if job.read_only else {}
    env |= {"GEMINI_SANDBOX": "false"} if job.is_under_srt else {}
    return Launch(argv, job.prompt_without_mentions("\\@"), env)


def clouds(_agent: Agent, env: Mapping[str, str]) -> Iterator[Cloud]:
    home = State(".gemini", _MOVED_BY).place(env)
    given = dotenv_values(stream=io.StringIO(read_settings(home / ".env")))
    own = {name: value for name, value in given.items() if value and name not in env}
    chosen = _AUTH_TYPE.search(read_settings(home / "settings.json"))
    if (chosen and chosen[1] == "vertex-ai") or is_on({**env, **own}.get(_USE_VERTEX)):
        yield GOOGLE.seeing(own)


def steps(event: Json) -> Iterator[Step]:
    match event:
        case {"type": "message", "role": "assistant", "content": str(text)}:
            yield Step("saying", text)
        case {"type": "tool_use", "tool_name": str(name), "tool_id": call}:
            given = event.get("parameters")
            yield tool_call(name, given, call, "run_shell_command", ("write_file", "replace"))
        case {"type": "tool_result", "tool_id": call, "error": {"type": kind} as error}:
            yield Step("failed", f"{text_of(error)} ({kind})", call)
        case {"type": "error", "message": str(text)}:
            yield Step("notice", text)


def note(event: Json, report: Report) -> None:
    match event:
        case {"type": "init", "session_id": str(session_id)}:
            report.session_id, report.error = session_id, UNFINISHED
        case {"type": "result", "status": status}:
            report.error = None if status == "success" else text_of(event.get("error", status))
            if isinstance(stats := event.get("stats"), dict):
                report.spend(stats.get("input_tokens"), stats.get("output_tokens"))
                if stats.get("output_tokens") == stats.get("tool_calls") == 0:
                    report.error = report.error or _NO_ANSWER
        case {"response": str(text), "stats": {"models": dict(models)}}:
            _note_summary(text, models, report)
        case {"error": {"message": str(error)}} if "type" not in event:
            report.error = error


def _note_summary(text: str, models: Json, report: Report) -> None:
    """The one object of `--output-format json`, which a custom command may ask for."""
    report.message = text
    requests = errors = 0
    for model in models.values():
        match model:
            case {"api": dict(api)}:
                requests += total(api, "totalRequests")
                errors += total(api, "totalErrors")
                if isinstance(tokens := model.get("tokens"), dict):
                    report.spend(tokens.get("prompt"), tokens.get("candidates"))
    if errors and not text.strip():
        report.error = f"{_NO_ANSWER} {errors} of {requests} requests failed."


PROFILE = Profile(
    "gemini",
    launch,
    Reader(steps, note),
    sign_in="run `gemini` once in a terminal, or set GEMINI_API_KEY",
    state=(
        State(
            ".gemini",
            _MOVED_BY,
            conversations=("tmp",),
            sign_in=("oauth_creds.json", "mcp-oauth-tokens.json"),
            settings=("settings.json", ".env"),
            fresh=("history",),
        ),
        # Programs that it downloads and later runs lie among the conversations.
        State(".gemini/tmp/bin", _MOVED_BY),
    ),
    variables=("GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_CLOUD_*", "GOOGLE_GEMINI_*", "GOOGLE_GENAI_*"),
    hosts=lambda *_: (f"{service}.googleapis.com" for service in _SERVICES),
    clouds=clouds,
)
