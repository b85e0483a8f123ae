"""The runner's side of a verification, which is made in a process of its own."""

import errno
import os
from collections.abc import Mapping
from functools import partial

from bifrost.base.text import listed
from bifrost.process import tree
from bifrost.process.command import Stop
from bifrost.spool import stored
from bifrost.spool.records.verification import CommandRecord, Verification, later_failure
from bifrost.work.run.kind import Run
from bifrost.work.task import frozen, outcome
from bifrost.work.task.outcome import Outcome

EXIT_DISK_FULL = 4
_UNRECORDED = Outcome(
    "failed",
    "damaged",
    "The verifier ended, but its verify.json is missing or damaged, so nothing shows that the "
    "tests passed. Check the spool's disk, then retry the task.",
)


def verify(run: Run, beside_the_patch: Mapping[str, bool]) -> Outcome:
    stored.VERIFY_ORDER.save(
        run.task.scratch / stored.VERIFY_ORDER.name,
        {
            "runner_pid": os.getpid(),
            "seconds_left": run.supervisor.time.left,
            "beside_the_patch": dict(beside_the_patch),
        },
    )
    verifier = run.supervisor.hand_over(
        partial(frozen.start, "verify", run.config, run.task.id, run.lock.fd)
    )
    exit_status = verifier.wait()
    tree.kill_descendants()
    if exit_status and (stop := run.supervisor.reason_to_stop()):
        return outcome.stopped(stop, run.request.timeout_seconds)
    if exit_status == EXIT_DISK_FULL:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if exit_status:
        return outcome.interrupted(f"its verifier {verifier.fate()}")
    record = run.task.load_if_sound(stored.VERIFY)
    return _outcome_of(record, run.request.timeout_seconds) if record else _UNRECORDED


def _outcome_of(verify: Verification, timeout_seconds: int) -> Outcome:
    if verify["status"] == "passed":
        return outcome.DONE
    if "failure_reason" in verify:
        return outcome.stopped(Stop(verify["failure_reason"]), timeout_seconds)
    if cause := later_failure(verify):
        return Outcome("failed_verification", "verification_failed", cause)
    failures = [_failure(record) for record in verify["commands"] if record["status"] != "passed"]
    failed = f"Verification failed: {listed(failures, 3)}." if failures else "Verification failed."
    found = verify.get("triage")
    sentences = [found["summary"], failed, found["likely_cause"]] if found else [failed]
    if found and found.get("from_the_environment"):
        sentences = ["The environment is the likely cause.", sentences.pop(), *sentences]
    return Outcome("failed_verification", "verification_failed", " ".join(filter(None, sentences)))


def _failure(record: CommandRecord) -> str:
    if record["exit_code"] is None:
        return record["stderr_tail"].strip().rstrip(".") or f"`{record['command']}` did not run"
    failing = record["tests"]["failing"] if "tests" in record else []
    names = f" ({listed(failing, 3)})" if failing else ""
    return f"`{record['command']}` exited with code {record['exit_code']}{names}"
