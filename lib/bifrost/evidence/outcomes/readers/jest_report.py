"""Jest's JSON report, which Vitest writes too."""

from collections.abc import Iterator
from typing import Any

from bifrost.evidence.outcomes.files import parse_object
from bifrost.evidence.outcomes.model import Outcomes, Result, Status, tally

_STATUSES: dict[str, Status] = {"passed": "passed", "failed": "failed"}


def parse(runner: str, text: str) -> Outcomes:
    """The probe leaves an empty file as a run starts, and the runner fills it at the end."""
    report = parse_object(text)
    results = [result for file in _objects(report.get("testResults")) for result in _results(file)]
    return tally(runner, results, complete="testResults" in report)


def _results(file: dict[str, Any]) -> Iterator[Result]:
    path = str(file.get("name"))
    failures = 0
    for test in _objects(file.get("assertionResults")):
        suites = test.get("ancestorTitles")
        titles = [path, *(suites if isinstance(suites, list) else []), test.get("title")]
        status = _STATUSES.get(str(test.get("status")), "skipped")
        failures += status == "failed"
        yield " > ".join(str(title) for title in titles if title), status
    if file.get("status") == "failed" and not failures:  # it did not load, or a hook threw
        yield path, "failed"


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
