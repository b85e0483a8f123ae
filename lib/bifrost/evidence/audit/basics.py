"""Whether the task ended well and its evidence is whole. These keep Safe-Bifrost's names."""

from collections.abc import Iterator
from pathlib import Path

from bifrost.base.text import clip, end_of, listed, tail_of
from bifrost.evidence import seal
from bifrost.evidence.audit.case import Case, check
from bifrost.evidence.audit.finding import Weight, quoted
from bifrost.process.log import MAX_LOG_BYTES
from bifrost.spool.layout import Task
from bifrost.spool.records.audit import Check
from bifrost.spool.records.changes import Changes
from bifrost.spool.records.status import Status
from bifrost.spool.records.verification import Verification, failures_in, is_blameless, log_heading

_FILES: dict[str, tuple[str, Weight]] = {
    "result_md_exists": ("result.md", "fail"),
    "result_json_exists": ("result.json", "fail"),
    "verify_json_exists": ("verify.json", "warn"),
    "test_log_exists": ("test.log", "warn"),
    "git_diff_exists": ("git.diff", "warn"),
}
# Made afresh each time that a sealed task is audited.
FRESH = (*_FILES, "seal")


def files(task: Task) -> Iterator[Check]:
    for name, (file, otherwise) in _FILES.items():
        if task.has(file):
            yield check(name, "pass", f"{file} is there.")
        elif task.ended or file != seal.RESULT:
            yield check(name, otherwise, f"{file} is missing.")


def sealed(task: Task) -> Check:
    if problems := seal.problems(task):
        return check("seal", "fail", f"The seal is broken. {' '.join(problems[:5])}")
    return check("seal", "pass", "Every artifact is as it was sealed.")


def outcome(case: Case) -> Iterator[Check]:
    status = case.status
    if status["status"] == "done":
        yield check("task_status", "pass", "The task ended as done.")
    else:
        error = status["error"] or ""
        # Its end holds the remedy.
        error = error if len(error) < 600 else f"{clip(error, 300)} {end_of(error, 300)}"
        detail = f"The task ended as {status['status']}. {error}"
        old = status["status"] == "failed_verification" and is_blameless(case.verify)
        yield check("task_status", "warn" if old else "fail", detail)
    if not case.only_reads:
        yield _verification(case.verify)
        yield _exit_codes(case.verify)
        yield from _flaky(case.verify)
        yield _commands_in_log(case)
    if jobs := quoted(clip(job, 100) for job in case.left_running):
        detail = f"The agent left these running, so they were stopped: {listed(jobs)}."
        yield check("left_running", "note", detail)
    if case.over_budget:
        yield check("budget", "warn", case.over_budget)
    yield _scope(case.changed)
    if "erased_work" in case.changed.get("not_checked", ()):
        detail = "Whether the task erased uncommitted work was not checked: there was no time."
        yield check("erased_work_checked", "warn", detail)
    yield _repo_path(status)


def _verification(verify: Verification) -> Check:
    if verify["status"] == "skipped":
        return check("verify_status", "warn", "No verify commands were given, so nothing was run.")
    reason = f" ({verify['failure_reason']})" if "failure_reason" in verify else ""
    return check("verify_status", _weight(verify), f"Verification {verify['status']}{reason}.")


def _weight(verify: Verification) -> Weight:
    return "pass" if verify["status"] == "passed" else "warn" if is_blameless(verify) else "fail"


def _flaky(verify: Verification) -> Iterator[Check]:
    flaky = [f["test"] or f["command"] for f in failures_in(verify) if f["kind"] == "flaky"]
    if flaky:
        detail = f"The failure is flaky, since a second run passed: {listed(quoted(flaky))}."
        yield check("flaky_tests", "warn", detail)


def _exit_codes(verify: Verification) -> Check:
    codes = {record["command"]: record["exit_code"] for record in verify["commands"]}
    if failed := [f"`{command}` exited with {code}" for command, code in codes.items() if code]:
        why = ", but the task caused no failure" if is_blameless(verify) else ""
        return check("test_exit_code", _weight(verify), f"{listed(failed, 3)}{why}.")
    if not codes or None in codes.values():
        return check("test_exit_code", "warn", "No exit code shows that the tests passed.")
    return check("test_exit_code", "pass", "Every command exited with 0.")


def _commands_in_log(case: Case) -> Check:
    log = tail_of(case.task.path / "test.log", MAX_LOG_BYTES)
    requested = case.verify["requested_commands"]
    if missing := [
        f"`{command}`" for command in requested if f"{log_heading(command)}\n" not in log
    ]:
        return check("test_command_in_log", "warn", f"test.log has no run of {listed(missing)}.")
    return check("test_command_in_log", "pass", "No requested command is missing from test.log.")


def _scope(changed: Changes) -> Check:
    if paths := [change["path"] for change in changed["out_of_scope_changes"]]:
        return check("scope_changes", "fail", f"Files outside the repo changed: {listed(paths)}.")
    if paths := [change["path"] for change in changed["unattributed_changes"]]:
        detail = f"The task or someone else changed files outside the repo: {listed(paths)}."
        return check("scope_changes", "warn", detail)
    if not changed["diff_available"]:
        return check("scope_changes", "warn", "The task's changes were not captured.")
    if "scope" in changed.get("not_checked", ()):
        detail = "Changes outside the repo were not checked: there was no time."
        return check("scope_changes", "warn", detail)
    return check("scope_changes", "pass", "The task changed nothing outside the repo.")


def _repo_path(status: Status) -> Check:
    repo, workspace = status["resolved_repo_path"], status["workspace_root"]
    if repo and Path(repo).is_relative_to(workspace):
        return check("repo_path_consistency", "pass", "The repo lies in the workspace.")
    return check("repo_path_consistency", "fail", f"The repo {repo!r} is not in the workspace.")
