"""xAI's Grok Build CLI."""

from collections.abc import Iterator

from bifrost.base.documents import Json
from bifrost.work.agents.clouds import PROVIDERS
from bifrost.work.agents.profile import UNFINISHED, Job, Launch, Profile, Reader, Report, State
from bifrost.work.agents.steps import Step, text_of, tool_call, total

# With one name in --tools that it does not know, it offers every tool.
_READ_ONLY = ("--tools", "read_file,grep,list_dir", "--disallowed-tools", "search_tool,use_tool")
# What it would borrow from the user's other clients: to run, and to send to its model.
_PROGRAMS, _NOTES = ("MCPS", "HOOKS"), ("AGENTS", "RULES", "SKILLS")
_SENT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def launch(job: Job) -> Launch:
    own_sandbox = "read-only" if job.read_only else "workspace"
    # Inside ours, its own sandbox cannot start as root.
    mode = job.default("--sandbox", "off" if job.sandboxed else own_sandbox)
    # Arguments that choose a permission mode would be undone by the bypass.
    bypass = ("--always-approve",) if job.default("--permission-mode", "") else ()
    tools = _READ_ONLY if job.read_only else bypass
    # Without --verbatim it leaves out the middle of a long prompt.
    prompt = ["--verbatim", "--prompt-file", str(job.prompt_without_mentions("@\\"))]
    argv = [job.program, "--output-format", "streaming-json", *mode, *tools, *job.settings]
    unwanted = _PROGRAMS + _NOTES if job.read_only else _PROGRAMS
    off = {f"GROK_{c}_{what}_ENABLED": "false" for c in ("CLAUDE", "CURSOR") for what in unwanted}
    return Launch([*argv, *job.resume("--resume"), *prompt], env={**off, "GROK_SANDBOX": None})


def steps(event: Json) -> Iterator[Step]:
    match event:
        case {"type": "text", "data": str(text)}:
            yield Step("saying", text)
        case {"type": "tool_call", "toolName": str(name), "toolCallId": call}:
            given = event.get("rawInput")
            yield tool_call(name, given, call, "run_terminal_command", ("write", "search_replace"))
        case {"type": "tool_call_update", "status": "failed", "toolCallId": call}:
            yield Step("failed", text_of(event.get("content")), call)
        case {"type": "error", "message": str(text)}:
            yield Step("notice", text)


def note(event: Json, report: Report) -> None:
    match event:
        case {"type": "available_commands"} if report == Report():
            report.error = UNFINISHED
        case {"type": "error", "message": str(error)}:
            report.error, report.gave_cause = error, True
        case {"stopReason": str(reason)}:
            if reason == "end_turn":
                report.error, report.gave_cause = None, False
            elif not report.gave_cause:
                report.error = f"{UNFINISHED} It ended on {reason!r}."
            if isinstance(event.get("sessionId"), str):
                report.session_id = event["sessionId"]
            # With `--output-format json`, this one object holds the answer too.
            report.message = text_of(event.get("text", ""))
            if isinstance(usage := event.get("usage"), dict):
                cost = event.get("total_cost_usd")
                report.spend(total(usage, *_SENT), usage.get("output_tokens"), cost)


PROFILE = Profile(
    "grok",
    launch,
    Reader(steps, note),
    sign_in="run `grok login`, or set XAI_API_KEY",
    state=(
        State(
            ".grok",
            ("GROK_HOME", ".grok"),
            conversations=("sessions",),
            sign_in=("auth.json", "mcp_credentials.json"),
            settings=("config.toml",),
            lock_files=("auth.json.lock",),
            fresh=("*.db*", "*.lock", "grove", "logs"),
        ),
    ),
    variables=("XAI_*", "GROK_*"),
    hosts=lambda *_: (*PROVIDERS["xai"], "cli-chat-proxy.grok.com"),
    model_options=("--reasoning-effort", "--max-turns"),
    retries_in_silence=True,
)
