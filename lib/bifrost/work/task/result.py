"""result.json: a task's evidence in one document."""

from typing import cast

from bifrost.base.text import counted, listed
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.changes import ChangeLists, Changes
from bifrost.spool.records.common import EndStatus, Identity, part
from bifrost.spool.records.result import AgentReportIfAny, UnsealedResult
from bifrost.spool.records.run import Network
from bifrost.spool.records.status import Status
from bifrost.spool.records.verification import Verification, mended_in
from bifrost.work.task import start, traffic

_NEXT_STEPS = {
    "failed_verification": "Read get_test_log, then use retry_task with feedback.",
    "failed_scope_violation": "Show the user rollback_scope_violation_plan.md.",
    "failed": "Mend the cause in errors, then use retry_task.",
    "canceled": "Check get_diff for work that was left half done.",
}


def build(task: Task) -> UnsealedResult:
    status, changed = task.load(stored.STATUS), task.load(stored.CHANGES)
    verify, runtime = task.load(stored.VERIFY), task.load_if_sound(stored.RUNTIME)
    errors = [status["error"]] if status["error"] else []
    result: UnsealedResult = {
        "summary": headline(status, changed, verify),
        **part(Identity, status),
        "status": cast(EndStatus, status["status"]),
        "failure_reason": status["failure_reason"],
        "verdict": task.load(stored.AUDIT)["verdict"],
        "proof": verify["proof"]["kind"] if "proof" in verify else None,
        "confinement": runtime["confinement"] if runtime else "none",
        **(Network(network=hosts) if (hosts := traffic.of(task)) else Network()),
        "base": start.of(task),
        **part(ChangeLists, changed),
        "verify": verify,
        "verify_status": verify["status"],
        "verify_commands": verify["commands"],
        "commands_run": [
            {"command": run["command"], "cwd": run["cwd"], "exit_code": run["exit_code"]}
            for run in verify["commands"]
        ],
        "commands_observed": [],
        "agent_report": _agent_report(task),
        "attempts": len(status.get("attempts", ())) + 1 if runtime else 0,
        "warnings": warnings(task.id, changed) + (runtime.get("warnings", []) if runtime else []),
        "errors": errors,
        "known_issues": errors,
        "next_steps": [_NEXT_STEPS.get(status["status"], "Read audit_task, then get_diff.")],
    }
    if "triage" in verify and verify["triage"].get("from_the_environment"):
        result["next_steps"] = [
            f"Have the user mend it, and run `bifrost retry {task.id} --no-agent`."
        ]
    return result


def _agent_report(task: Task) -> AgentReportIfAny:
    if report := task.load_if_sound(stored.AGENT):
        del report["format"]
    return cast(AgentReportIfAny, report or {})


def headline(status: Status, changed: Changes, verify: Verification) -> str:
    """The task in a few sentences, the one that cannot wait first."""
    tests = {"passed": "verification passed", "skipped": "no verification was requested"}
    files = counted(len(changed["changed_files"]), "file")
    sentences = _erased(status["task_id"], changed)
    if "held_back" in verify and verify["held_back"]["status"] == "failed":
        sentences += filter(None, [status["error"], verify["held_back"]["detail"]])
    elif status["error"]:
        sentences.append(status["error"])
    elif "triage" in verify:
        sentences += [
            verify["triage"]["summary"],
            f"Done: {files} changed, and nothing else failed.",
        ]
    else:
        sentences.append(f"Done: {files} changed, and {tests[verify['status']]}.")
    sentences += filter(None, [mended_in(verify)])
    if baseline := verify.get("baseline"):
        sentences.append(f"Against the baseline: {baseline['summary']}.")
    if "proof" in verify and status["status"] == "done":
        sentences.append(verify["proof"]["detail"])
    return " ".join(sentences)


def warnings(task_id: str, changed: Changes) -> list[str]:
    source = [change for change in changed["verification_changes"] if change.get("source")]
    notes = {
        "Changed, but not in the patch": [
            f"{change['path']} ({change['reason']})"
            for change in changed["changes_not_in_patch"]
            if change["reason"] != "generated" or "sways_tests" in change
        ],
        "Not named by the agent, so possibly the user's": changed.get("not_named", []),
        "Changed in git": list(dict.fromkeys(change["name"] for change in changed["git_changes"])),
        "Changed by the test run, so no longer as in the patch": [c["path"] for c in source],
        "Changed in the workspace meanwhile, unattributed": [
            change["path"] for change in changed["unattributed_changes"]
        ],
    }
    return _erased(task_id, changed) + [f"{k}: {listed(v)}." for k, v in notes.items() if v]


def _erased(task_id: str, changed: Changes) -> list[str]:
    sentences = []
    for who, by_tests in (("agent", False), ("tests", True)):
        work = [e for e in changed["erased_work"] if e.get("by_tests", False) == by_tests]
        if kept := [entry["path"] for entry in work if entry["restorable"]]:
            sentences.append(
                f"The {who} erased uncommitted work in {listed(kept)}. "
                f"The user can get it back with `bifrost undo {task_id}`."
            )
        if lost := [entry["path"] for entry in work if not entry["restorable"]]:
            sentences.append(f"The {who} erased {listed(lost)}, of which Bifrost keeps no copy.")
    return sentences
