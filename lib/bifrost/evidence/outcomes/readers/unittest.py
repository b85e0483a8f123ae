"""unittest: its summary, its list of failures, and with -v a line for each test."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from bifrost.evidence.outcomes.model import Outcomes, Status, tally
from bifrost.evidence.outcomes.run import Run

_TEST = r"(\w+) \(([\w.<>]+)\)"
_STARTED = re.compile(_TEST + r"(?: \.\.\.|$)")
_FAILED = re.compile(r"(?:FAIL|ERROR|UNEXPECTED SUCCESS): " + _TEST)
_ENDED = re.compile(r"(?:^|\.\.\. )(ok$|FAIL$|ERROR$|expected failure$|skipped ['\"])")
_RAN = re.compile(r"Ran (\d{1,9}) tests? in [\d.]+s")
_VERDICT = re.compile(r"(OK|FAILED|NO TESTS RAN)(?: \((.*)\))?")
_RULE = "=" * 70


def read(run: Run) -> list[Outcomes]:
    runs = list(_runs(run.lines))
    if not run.sole_runner or len(runs) < 2:
        return runs
    # The earlier summaries are those of runs that tests started.
    *inner, last = runs
    if last.failed or not last.complete:
        return [last]
    passes = [(n, s) for o in inner for n, s in o.tests.items() if s != "failed"]
    named = len(passes) + len(last.tests)
    tests = dict(passes) | last.tests if named <= last.passed + last.skipped else last.tests
    return [replace(last, tests=tests)]


def _runs(lines: list[str]) -> Iterator[Outcomes]:
    tests: dict[str, Status] = {}
    running = None
    for index, line in enumerate(lines):
        if started := _STARTED.match(line):
            running = _name(started)
        if running and (ended := _ENDED.search(line)):
            tests[running], running = _status(ended[1]), None
        elif (failed := _FAILED.match(line)) and lines[index - 1] == _RULE:
            tests[_name(failed)] = "failed"
        elif (verdict := _VERDICT.fullmatch(line)) and (
            ran := _RAN.fullmatch(lines[max(index - 2, 0)])
        ):
            yield tally("unittest", tests.items(), totals=_totals(int(ran[1]), verdict, tests))
            tests, running = {}, None
    if tests:
        yield tally("unittest", tests.items(), complete=False)


def _name(match: re.Match[str]) -> str:
    """Python 3.11 and later repeat the method inside the brackets."""
    method, owner = match.groups()
    return owner if owner.endswith(f".{method}") else f"{owner}.{method}"


def _status(ending: str) -> Status:
    if ending == "ok":
        return "passed"
    return "failed" if ending.isupper() else "skipped"


def _totals(ran: int, verdict: re.Match[str], tests: dict[str, Status]) -> Counter[Status]:
    parts = (part.partition("=") for part in (verdict[2] or "").split(", "))
    count = Counter({key: int(value) for key, _, value in parts if value.isdecimal()})
    skipped = count["skipped"] + count["expected failures"]
    failed = count["failures"] + count["errors"] + count["unexpected successes"]
    # The summary counts every failing subtest; the list names each test.
    failed = sum(status == "failed" for status in tests.values()) or failed
    return Counter({"passed": ran - failed - skipped, "failed": failed, "skipped": skipped})
