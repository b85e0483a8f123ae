"""The one verifier, for a task, a check and an accept."""

from collections.abc import Callable, Iterable

from bifrost.spool.records.verification import BLAMELESS, Verification, later_failure
from bifrost.work.run.verify import report
from bifrost.work.run.verify.case import Case
from bifrost.work.run.verify.trial import Stopped

# Makes the runs that it needs, and enters what they show in the record.
Examination = Callable[[Case, Verification], None]


def verify(
    case: Case, steps: Iterable[Examination], keep: Callable[[Verification], None] = lambda _: None
) -> Verification:
    """Run the commands, then each step for as long as nothing speaks against the change.

    `keep` is given the record so far after each command, in case this process is killed.
    """

    def so_far(reason: str) -> Verification:
        return report.unfinished(case.commands, [run.record for run in case.runs], reason)

    with case.first.begun():
        for command in case.commands:
            try:
                case.runs.append(case.watch.run(case.first, command))
            except Stopped as stopped:
                assert stopped.run.stop
                case.runs.append(stopped.run)
                return so_far(stopped.run.stop.value)
            keep(so_far("interrupted"))
        record: Verification = {
            "status": "passed" if all(run.passed for run in case.runs) else "failed",
            "requested_commands": list(case.commands),
            "commands": [run.record for run in case.runs],
        }
        for step in steps:
            step(case, record)
            if later_failure(record):
                record["status"] = "failed"
                break
            if any(failure["kind"] not in BLAMELESS for failure in case.failures):
                break
    return record
