"""The end of every task, however it came: reports, audit, seal, and one last move."""

from contextlib import suppress
from pathlib import Path

from bifrost.base import clock, interruption
from bifrost.base.config import Config
from bifrost.base.files import is_disk_full, remove_tree
from bifrost.base.interruption import unless_cut
from bifrost.base.text import counted, listed
from bifrost.evidence import changes, seal
from bifrost.evidence.audit import auditor
from bifrost.process import tree
from bifrost.process.command import Stop
from bifrost.process.spawn import spawn
from bifrost.spool import locks, reserve, signals, stored
from bifrost.spool.layout import Task
from bifrost.spool.locks import Lock
from bifrost.spool.records.changes import Changes, OutsideChange
from bifrost.spool.records.common import Verdict
from bifrost.spool.records.status import Status
from bifrost.spool.records.verification import Verification
from bifrost.work.run import attribution, dependencies
from bifrost.work.run.patience import Patience
from bifrost.work.run.verify import report as verify_report
from bifrost.work.task import frozen, reports, result, status
from bifrost.work.task.outcome import DISK_FULL, Outcome, stopped

_CLEARING_SECONDS = 0.04


def end(
    config: Config, task: Task, outcome: Outcome, held: Lock, patience: Patience | None = None
) -> Task:
    patience = patience or Patience.for_closing(task)
    try:
        conclude(config, task, outcome, held, patience)
        return file_away(config, task)
    except OSError as error:
        if not is_disk_full(error):
            raise
    reserve.release(task.spool)
    conclude(config, task, outcome if outcome.status != "done" else DISK_FULL, held, patience)
    return file_away(config, task)


def conclude(
    config: Config, task: Task, outcome: Outcome, held: Lock, patience: Patience
) -> tuple[Outcome, Verdict]:
    """Write the reports and have them audited. Returns the final outcome and the verdict."""
    final = _report(config, task, outcome)
    if not task.has("diff.patch"):
        return final, auditor.write_audit(task)["verdict"]
    fate = _run_auditor(config, task, held, patience)
    if audit := task.load_if_sound(stored.AUDIT):
        return final, audit["verdict"]
    if fate:
        cause = fate
    elif asked := signals.strongest(task.spool, task.id):
        cause = "was stopped with the task"
        if outcome.status != "canceled":
            final = _report(config, task, stopped(Stop(asked), 0))
    else:
        cause = "ran out of time"
    return final, auditor.write_audit(task, unfinished=cause)["verdict"]


def _report(config: Config, task: Task, outcome: Outcome) -> Outcome:
    # Whatever lies there now is not the auditor's.
    (task.path / stored.AUDIT.name).unlink(missing_ok=True)
    request = status.request_or_stand_in(task)
    changed = task.load_if_sound(stored.CHANGES)
    if changed is None:
        changed = changes.no_changes()
        task.save(stored.CHANGES, changed)
    attribution.mark(config, task, request, changed)
    if strays := changed["out_of_scope_changes"]:
        outcome = _violation(strays, outcome)
        reports.write_rollback_plan(task, request, strays)
    verify = verify_report.finalise(config, task, request, outcome)
    writer = status.StatusWriter(task)
    writer.status = _final_status(task, writer.status, outcome, changed, verify)
    writer.enter(status.final_phase(outcome.status))
    reports.write_result_page(task, writer.status, changed, verify)
    if outcome.error:
        task.write("error.log", outcome.error + "\n")
    return outcome


def _violation(strays: list[OutsideChange], otherwise: Outcome) -> Outcome:
    paths = listed([stray["path"] for stray in strays])
    error = (
        f"{counted(len(strays), 'path')} changed outside the task's scope: {paths}. "
        "Nothing was rolled back; review rollback_scope_violation_plan.md."
    )
    if any(stray.get("protected") for stray in strays):
        error += " Without the sandbox, a config that you saved looks the same as the agent's edit."
    also = f" Also: {otherwise.error}" if otherwise.error else ""
    return Outcome("failed_scope_violation", "scope_violation", error + also)


def _final_status(
    task: Task, so_far: Status, outcome: Outcome, changed: Changes, verify: Verification
) -> Status:
    final: Status = {
        **so_far,
        **status.stop_requests(task),
        "out_of_scope_changes": changed["out_of_scope_changes"],
        "diff_available": changed["diff_available"],
        "workspace_dirty_before": changed["workspace_dirty_before"],
        "workspace_dirty_after": changed["workspace_dirty_after"],
        "status": outcome.status,
        "error": outcome.error,
        "failure_reason": outcome.reason,
        "finished_at": clock.now(),
        "changed_files": [
            {"path": file["path"], "change": file["change"]} for file in changed["changed_files"]
        ],
        "verify_status": verify["status"],
        "diff_truncated": False,
        "workspace_dirty": changed["workspace_dirty_after"],
    }
    if outcome.retried_as:
        final["retried_as"] = outcome.retried_as
    if outcome.status == "canceled":
        final["canceled_at"], final["cancel_reason"] = clock.now(), outcome.error or ""
    return final


def _run_auditor(config: Config, task: Task, held: Lock, patience: Patience) -> str | None:
    """How it ended, or None if there was no time for it."""
    # Apart, because it parses what the agent wrote: its crash must not cost the task its result.
    child = frozen.start("audit", config, task.id, held.fd)
    with suppress(interruption.CutShort):
        if interruption.run(lambda: unless_cut(child.wait), patience) is not None:
            return child.fate()
    child.kill()
    child.wait()
    tree.kill_descendants()
    return None


def file_away(config: Config, task: Task) -> Task:
    seal.write_result(task, result.build(task))
    return move_to_its_end(config, task)


def move_to_its_end(config: Config, task: Task) -> Task:
    done = task.load(stored.RESULT)["status"] == "done"
    dependencies.drop(task.spool.worktree(task.id), task.scratch)
    _clear_briefly(task.scratch)
    if not config.notify_command:
        task.frozen_config.unlink(missing_ok=True)
    task = task.move("done" if done else "failed")
    signals.clear(task.spool, task.id)
    locks.discard(task.spool, task.id)
    signals.wake_watcher(task.spool)
    if config.notify_command:
        # Not waited for, and holding no lock: whatever becomes of it, the task has ended.
        with suppress(OSError):
            args = [task.id, str(config.path), str(task.frozen_config)]
            spawn("notify", args, errors=task.spool.error_log)
    remove_tree(task.scratch)
    return task


def _clear_briefly(scratch: Path) -> None:
    """The rest of a large tree goes once the task has ended; after a crash there, by a prune."""
    if scratch.exists():
        with suppress(interruption.CutShort):
            interruption.run(lambda: remove_tree(scratch), interruption.Within(_CLEARING_SECONDS))
