"""An ended job, as each of the delegate's tools reports it."""

from typing import cast

from bifrost.base.errors import BifrostError
from bifrost.evidence import seal
from bifrost.evidence.audit import auditor
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.audit import not_passed
from bifrost.spool.records.consult import Answer
from bifrost.work.consult.grok import answer, jobs, settings
from bifrost.work.consult.grok.records import PromptReply, ReviewReply, Run, TaskReply
from bifrost.work.consult.jobs import start
from bifrost.work.task import status
from bifrost.work.task.request import Request

# The delegate gives these in every reply, as null where they do not apply.
_EVIDENCE = (
    *("exit_status", "stderr", "parse_error", "session_cleanup", "pid_registration_error"),
    *("git_status_before", "git_status_after", "git_status_error"),
)
_NOT_SHARED = (
    "Grok saw no files. To let it read a filtered, redacted copy of the repository, ask the user, "
    "then set external_disclosure_acknowledged: true."
)


def _said(task: Task) -> Answer:
    if problems := seal.problems(task):
        raise BifrostError(f"The job's seal is broken. {problems[0]}", "Run it again.")
    return task.load_if_sound(stored.ANSWER) or answer.nothing()


def _of_any_run(task: Task, said: Answer) -> Run:
    """Which model answered, and what went wrong."""
    job = Request.of(task).job
    models = {
        "requested": job.get("requested_model"),
        "environment": job.get("configured_model"),
        "api_default": settings.API_MODEL if said["source"] == answer.API else None,
        "cli_default": job.get("default_model"),
    }
    origin = next((name for name, model in models.items() if model), "unresolved_cli_default")
    run: Run = {
        "source": said["source"],
        "model": models.get(origin),
        "effective_model": models.get(origin),
        "requested_model": models["requested"],
        "configured_model": models["environment"],
        "model_source": origin,
    }
    if error := start.error_of(status.current(task)):
        run["error"] = error
    if warnings := task.load(stored.RESULT)["warnings"]:
        run["warnings"] = warnings
    return run


def of_prompt(task: Task) -> PromptReply:
    said, request = _said(task), Request.of(task)
    reply = cast(PromptReply, {"text": said["text"], **_of_any_run(task, said)})
    if said["source"] == answer.API:
        reply["write_supported"] = False
    else:
        reply["stop_reason"], reply["session_id"] = said["stop_reason"], said["session_id"]
    if "raw_stdout" in said:
        reply["raw_stdout"] = said["raw_stdout"]
    if request.read_only:
        may_share = bool(request.job.get("shares_files"))
        reply["repository_shared"] = may_share and said["source"] == answer.CLI
        if not may_share:
            reply["note"] = _NOT_SHARED
    return reply


def of_review(task: Task) -> ReviewReply:
    said, sent = _said(task), task.load_if_sound(stored.DISCLOSURE)
    run = _of_any_run(task, said)
    return {
        "findings": said["text"],
        "stop_reason": said["stop_reason"],
        "coverage": sent["coverage"] if sent else None,
        "task_id": task.id,
        "result_model": run["model"],
        **run,
    }


def of_task(task: Task) -> TaskReply:
    shown = status.current(task)
    if not task.ended:
        raise BifrostError(
            f"The job is still {jobs.state_of(shown)}.",
            "Follow it with grok_build_status. If that shows its liveness as gone, cancel it.",
        )
    said = _said(task)
    usual: dict[str, object] = {**dict.fromkeys(_EVIDENCE), "protected_path_changes": []}
    reply: TaskReply = {
        "job_id": task.id,
        "status": jobs.state_of(shown),
        "stop_reason": said["stop_reason"],
        "evidence": {**usual, **said["evidence"], "stop_reason": said["stop_reason"]},
        "result": of_prompt(task),
        "error": start.error_of(shown),
    }
    if not Request.of(task).read_only:
        audit = auditor.current(task)
        findings = [check["detail"] for check in not_passed(audit["checks"])]
        reply["changed_files"] = task.load(stored.CHANGES)["file_stats"]
        reply["audit"] = {"verdict": audit["verdict"], "findings": findings}
    return reply
