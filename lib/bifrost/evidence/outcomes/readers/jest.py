"""Jest: the JSON report that the probe asked for, or else the log."""

import re
from collections.abc import Iterator
from itertools import pairwise

from bifrost.evidence.outcomes.model import Outcomes, Status, tally
from bifrost.evidence.outcomes.readers import jest_report
from bifrost.evidence.outcomes.readers.counts import counts_in
from bifrost.evidence.outcomes.run import Run

_FILE = re.compile(r" ?(?:PASS|FAIL) {1,2}(?:\./)?(\S.*?)(?: \([\d.]+ m?s.*)?")
_FAILURE = "  ● "
_NOT_LOADED = "Test suite failed to run"
_SEPARATOR = " \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} "


def read(run: Run) -> list[Outcomes]:
    reported = [jest_report.parse("jest", text) for text in run.reports(".jest")]
    printed = list(_printed(run.lines))
    if not reported:
        return printed[-1:] if run.sole_runner else printed
    if not run.sole_runner and len(printed) > len(reported):
        return printed
    finished = all(outcomes.complete for outcomes in reported)
    # With no test file and no --passWithNoTests, jest exits before it writes a report.
    return printed if not finished and len(printed) == len(reported) else reported


def _printed(lines: list[str]) -> Iterator[Outcomes]:
    failures: dict[str, Status] = {}
    file = ""
    for before, line in pairwise(["", *lines]):
        if found := _FILE.fullmatch(line):
            file = found[1] if "FAIL" in line[:5] else ""
        elif file and line.startswith(_FAILURE) and line != f"{_FAILURE}Console":
            title = line.removeprefix(_FAILURE).replace(_SEPARATOR, " > ")
            failures[file if title == _NOT_LOADED else f"{file} > {title}"] = "failed"
        elif line.startswith("Tests: ") and before.startswith("Test Suites: "):
            totals = counts_in(line)
            totals["failed"] = totals["failed"] or counts_in(before)["failed"]
            yield tally("jest", failures.items(), totals=totals)
            failures, file = {}, ""
        elif line.startswith("No tests found, exiting with code"):
            yield tally("jest", [])
    if failures:
        yield tally("jest", failures.items(), complete=False)
