"""verify.json in its final form, and the logs that show it as text."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from bifrost.base.config import Config
from bifrost.process.log import MAX_LOG_BYTES, CappedLog
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.verification import (
    CommandRecord,
    Purpose,
    Verification,
    files_name,
    log_name,
    no_proof,
)
from bifrost.work.run.verify import logs
from bifrost.work.task.outcome import Outcome
from bifrost.work.task.request import Request


def unfinished(commands: Sequence[str], records: list[CommandRecord], reason: str) -> Verification:
    """A verification that did not reach its end is never a pass."""
    return {
        "status": "failed",
        "requested_commands": list(commands),
        "failure_reason": reason,
        "commands": records,
    }


def finalise(config: Config, task: Task, request: Request, outcome: Outcome) -> Verification:
    if request.verify_commands:
        verify = task.load_if_sound(stored.VERIFY) or unfinished(
            request.verify_commands, [], outcome.reason or "not_run"
        )
    else:
        verify = {"status": "skipped", "requested_commands": [], "commands": []}
        if config.find_proof and outcome.status == "done" and request.kind in ("task", "check"):
            verify["proof"] = no_proof("No test notices this change: none was run.")
    if outcome.reason == "scope_violation":
        verify["status"], verify["failure_reason"] = "failed", "scope_violation"
    task.save(stored.VERIFY, verify)
    task.write("verify.log", as_text(verify))
    _write_test_logs(task, verify)
    return verify


def as_text(verify: Verification) -> str:
    reason = f" ({verify['failure_reason']})" if "failure_reason" in verify else ""
    lines = [f"Verification: {verify['status']}{reason}"]
    if "triage" in verify:
        lines += filter(None, (verify["triage"]["summary"], verify["triage"]["likely_cause"]))
    if "baseline" in verify:
        lines.append(f"Against the baseline: {verify['baseline']['summary']}")
    if "original_tests" in verify:
        lines.append(f"Original tests: {verify['original_tests']['detail']}")
    later = verify.get("patch_alone"), verify.get("held_back"), verify.get("checker")
    lines += [found["detail"] for found in (*later, verify.get("proof")) if found]
    for record in verify["commands"]:
        lines += ["", *logs.heading(record), record["stdout_tail"], record["stderr_tail"]]
    return "\n".join([*lines, *_not_run(verify)]).rstrip() + "\n"


def _not_run(verify: Verification) -> list[str]:
    if not verify["requested_commands"]:
        return ["No verify commands were requested."]
    rest = verify["requested_commands"][len(verify["commands"]) :]
    return [f"Not run to its end: {command}" for command in rest]


def _write_test_logs(task: Task, verify: Verification) -> None:
    records = verify["commands"]
    # Shared out, so that a flood from one command cannot push out the exit code of another.
    share = MAX_LOG_BYTES // (2 * len(records) + 1)
    with CappedLog(task.path / "test.log") as log:
        for number, record in enumerate(records):
            output = logs.in_scratch(task.scratch, number)
            note = "the start is in test.stdout.log or test.stderr.log"
            log.write(logs.entry(record, output, share, note))
        log.write("".join(f"{line}\n" for line in _not_run(verify)).encode(errors="replace"))
    if verify["requested_commands"]:
        for stream, name in enumerate(("test.stdout.log", "test.stderr.log")):
            with CappedLog(task.path / name) as log:
                # One more than was recorded: a command that was cut off left output too.
                for number in range(len(records) + 1):
                    _append(log, logs.in_scratch(task.scratch, number)[stream])


def _append(log: CappedLog, path: Path) -> None:
    if path.exists():
        log.write(path.read_bytes())


def discard(task: Task) -> None:
    """Forget an earlier attempt's output, and anything that an agent put in the verifier's name."""
    records = (stored.VERIFY.name, stored.TEST_OUTCOMES.name, stored.BASELINE.name)
    for name in (*records, *(of(p) for p in get_args(Purpose) for of in (log_name, files_name))):
        (task.path / name).unlink(missing_ok=True)
    for path in task.scratch.glob("verify-*"):
        path.unlink()
