"""The opencode CLI."""

from bifrost.work.agents.profile import Job, Launch, Output, Profile, Report


def launch(job: Job) -> Launch:
    model = ["--model", job.agent.model] if job.agent.model else []
    argv = [job.program, "run", "--format", "json", "--dir", str(job.folder)]
    return Launch([*argv, *model, *job.agent.args], stdin=job.prompt_file)


def read(output: Output) -> Report:
    report = Report()
    for event in output.events():
        match event:
            case {"type": "text", "part": {"text": str(text)}, "sessionID": str(session_id)}:
                report.message, report.session_id = text, session_id
            case {"type": "error", "error": {"data": {"message": str(error)}}}:
                report.error = error
            case {"part": {"tokens": {"input": int(sent), "output": int(received)}}}:
                report.input_tokens = (report.input_tokens or 0) + sent
                report.output_tokens = (report.output_tokens or 0) + received
    return report


PROFILE = Profile("opencode", launch, read)
