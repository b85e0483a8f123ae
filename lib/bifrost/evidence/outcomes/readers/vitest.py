"""Vitest: the JSON report that the probe asked for, or else the log."""

import re
from collections import Counter
from itertools import pairwise

from bifrost.evidence.outcomes.model import Outcomes, Result, Status, tally
from bifrost.evidence.outcomes.readers import jest_report
from bifrost.evidence.outcomes.readers.counts import counts_in
from bifrost.evidence.outcomes.run import Run

_FAILURE = re.compile(r" FAIL  (.+?)(?: \[ .*)?")


def read(run: Run) -> list[Outcomes]:
    reported = [jest_report.parse("vitest", text) for text in run.reports(".vitest")]
    summaries = _summaries(run.lines)
    if run.sole_runner:
        summaries = summaries[-1:]
    finished = sum(outcomes.complete for outcomes in reported)
    if reported and (len(summaries) <= finished or len(summaries) < len(reported)):
        return reported + _unhandled_errors(run.lines)
    if not summaries:
        return []
    # Failures go to stderr and summaries to stdout, so the runs cannot be told apart.
    totals: Counter[Status] = sum(summaries, Counter())
    names = [found[1] for found in map(_FAILURE.fullmatch, run.lines) if found]
    failures: list[Result] = [(name, "failed") for name in dict.fromkeys(names) if totals["failed"]]
    return [tally("vitest", failures, totals=totals), *_unhandled_errors(run.lines)]


def _summaries(lines: list[str]) -> list[Counter[Status]]:
    summaries: list[Counter[Status]] = []
    for before, line in pairwise(["", *lines]):
        if line.startswith("      Tests  ") and before.startswith(" Test Files  "):
            totals = counts_in(line)
            totals["failed"] = totals["failed"] or counts_in(before)["failed"]
            summaries.append(totals)
        elif line.startswith("No test files found, exiting with code"):
            summaries.append(Counter())
    return summaries


def _unhandled_errors(lines: list[str]) -> list[Outcomes]:
    """Errors outside any test fail the run, yet the JSON report leaves them out."""
    return [
        tally("vitest", [("(unhandled errors)", "failed")])
        for before, line in pairwise(lines)
        if line.startswith("     Errors  ") and before.startswith("      Tests  ")
    ]
