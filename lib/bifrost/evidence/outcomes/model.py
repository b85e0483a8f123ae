"""The results of a test command, and the arithmetic on them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

Status = Literal["passed", "failed", "skipped"]
Result = tuple[str, Status]


@dataclass(frozen=True)
class Outcomes:
    """What a command's test runners reported. All zero: a runner started and ran no test."""

    runner: str  # several are joined by "+"
    tests: dict[str, Status]  # partial where the runner printed only counts
    passed: int
    failed: int
    skipped: int
    complete: bool = True  # False when a run began and did not reach its end


def tally(
    runner: str,
    results: Iterable[Result],
    *,
    totals: Counter[Status] | None = None,
    complete: bool = True,
) -> Outcomes:
    """One run. `totals` are the runner's own, which also cover tests that it did not name."""
    results = list(results)
    counts = Counter(status for _, status in results) | (totals or Counter())
    return Outcomes(
        runner, _numbered(results), counts["passed"], counts["failed"], counts["skipped"], complete
    )


def combine(runs: Sequence[Outcomes]) -> Outcomes | None:
    """Several runs of one command as one."""
    if not runs:
        return None
    return Outcomes(
        runner="+".join(dict.fromkeys(run.runner for run in runs)),
        tests=_numbered(result for run in runs for result in run.tests.items()),
        passed=sum(run.passed for run in runs),
        failed=sum(run.failed for run in runs),
        skipped=sum(run.skipped for run in runs),
        complete=all(run.complete for run in runs),
    )


def _numbered(results: Iterable[Result]) -> dict[str, Status]:
    """Number the tests that share a name, so that a pass never hides a failure."""
    tests: dict[str, Status] = {}
    seen: Counter[str] = Counter()
    for name, status in results:
        unique = name
        while unique in tests:
            seen[name] += 1
            unique = f"{name} #{seen[name] + 1}"
        tests[unique] = status
    return tests
