"""What a reviewer is shown of a task: its plan, diff and evidence, from the spool alone."""

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.text import fenced
from bifrost.evidence import seal
from bifrost.evidence.audit import auditor
from bifrost.evidence.store import Store
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.audit import Audit, not_passed
from bifrost.spool.records.verification import Verification
from bifrost.work.consult.jobs.disclosure import Disclosure
from bifrost.work.task.plans import as_markdown
from bifrost.work.task.request import Request


def of(config: Config, task: Task) -> Disclosure:
    if not task.ended:
        raise BifrostError(f"The task is still {task.state}.", "Call wait_for_task, then ask.")
    if problems := seal.problems(task):
        raise BifrostError(
            f"The task's seal is broken, so its evidence is not sent. {problems[0]}",
            "Run the task again.",
        )
    request, changed = Request.of(task), task.load(stored.CHANGES)
    if request.read_only or not request.repo.is_relative_to(config.workspace):
        raise BifrostError(
            "That task only read, or worked in another workspace, so there is nothing to review.",
            "Name the task that did the work.",
        )
    disclosure = Disclosure(config, request.repo)
    disclosure.add_text("The plan", fenced(as_markdown(task.load(stored.PLAN))))
    if (report := task.load_if_sound(stored.AGENT)) and report["message"]:
        disclosure.add_text("What the agent claims, unchecked", fenced(report["message"]))
    disclosure.add_text("Bifrost's own test runs", _tests(task.load(stored.VERIFY)))
    disclosure.add_text("Bifrost's audit", _audit(auditor.current(task)))
    if trees := changed["snapshots"]:
        store, beside = Store(task.spool, trees["store"]), changed["changes_not_in_patch"]
        deltas = store.deltas(trees["before"], trees["after"], "--no-renames")
        # No snapshot holds a sensitive file, so the deltas would not show that one is gone.
        disclosure.guard_renames(
            deleted=(change["path"] for change in beside if change["change"] == "deleted"),
            added=(delta.path for delta in deltas if not delta.before),
        )
        disclosure.admitted(change["path"] for change in beside)
        disclosure.add_commit("The task's diff", store.git, deltas, quoted=False)
    return disclosure


def _tests(verify: Verification) -> str:
    runs = (
        f"`{run['command']}` {run['status']} with exit code {run['exit_code']}. Its output ends:\n"
        + fenced(run["stdout_tail"] + run["stderr_tail"])
        for run in verify["commands"]
    )
    return "\n\n".join(runs) or "None."


def _audit(audit: Audit) -> str:
    findings = not_passed(audit["checks"])
    lines = (f"- {check['result']}, {check['name']}: {check['detail']}" for check in findings)
    return "\n".join([f"Verdict: {audit['verdict']}", *lines])
