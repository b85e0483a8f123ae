"""OpenAI's Codex CLI."""

from bifrost.work.agents.profile import Job, Launch, Output, Profile, Report, State


def launch(job: Job) -> Launch:
    model = ["--model", job.agent.model] if job.agent.model else []
    # Inside ours, its own sandbox can fail every edit and still exit 0.
    mode = "danger-full-access" if job.sandboxed else "workspace-write"
    argv = [job.program, "exec", "--json", "--skip-git-repo-check", "--sandbox", mode]
    resume = ["resume", job.session_id] if job.session_id else []
    return Launch([*argv, *model, *job.agent.args, *resume, "-"], stdin=job.prompt_file)


def read(output: Output) -> Report:
    report = Report()
    for event in output.events():
        match event:
            case {"type": "thread.started", "thread_id": str(session_id)}:
                report.session_id = session_id
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                report.message = text
            case {"type": "turn.failed", "error": {"message": str(error)}}:
                report.error = error
            case {"usage": {"input_tokens": int(sent), "output_tokens": int(received)}}:
                report.input_tokens, report.output_tokens = sent, received
    return report


PROFILE = Profile(
    "codex",
    launch,
    read,
    state=(State(".codex", ("CODEX_HOME", ".codex"), ("sessions",), ("auth.json",)),),
    variables=("CODEX_*", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
)
