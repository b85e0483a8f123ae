"""cargo test: the output of each test binary, from "running N tests" to "test result"."""

import re
from itertools import pairwise, takewhile

from bifrost.evidence.outcomes.model import Outcomes, Result, Status, tally
from bifrost.evidence.outcomes.readers.counts import counts_in
from bifrost.evidence.outcomes.run import Run

_WORDS: dict[str, Status] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_START = re.compile(r"running \d+ tests?")
_TEST = re.compile(r"test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)(?:, .*)?")
_SUMMARY = re.compile(r"test result: (?:ok|FAILED)\. \d+ passed; .*")
_DOC_LINE = re.compile(r" \(line (\d{1,9})\)")


def read(run: Run) -> list[Outcomes]:
    lines = run.lines
    starts = [index for index, line in enumerate(lines) if _START.fullmatch(line)]
    binaries = [_binary(lines[start:end]) for start, end in pairwise([*starts, len(lines)])]
    called = run.calls("cargo")
    if called and any(line.startswith("error: could not compile ") for line in run.stderr):
        return [*binaries, tally("cargo", [("(build)", "failed")])]
    # "running 3 tests" alone could be any program's words.
    known = called or any(binary.complete or binary.tests for binary in binaries)
    return binaries if known else []


def _binary(lines: list[str]) -> Outcomes:
    summary = next(filter(_SUMMARY.fullmatch, reversed(lines)), None)
    # Captured output follows these titles.
    listing = takewhile(lambda line: line not in ("failures:", "successes:"), lines)
    found = sorted(filter(None, map(_TEST.fullmatch, listing)), key=_line_of_doc_test)
    results: list[Result] = [(_DOC_LINE.sub("", test[1]), _WORDS[test[2]]) for test in found]
    if summary is None:
        return tally("cargo", results, complete=False)
    totals = counts_in(summary)
    if not results:  # with --quiet only failures are named, in a list before the summary
        listed = takewhile("failures:".__ne__, reversed(lines[: lines.index(summary)]))
        names = [_DOC_LINE.sub("", line[4:]) for line in listed if line.startswith("    ")]
        results = [(name, "failed") for name in reversed(names[: totals["failed"]])]
    return tally("cargo", [result for result in results if totals[result[1]]], totals=totals)


def _line_of_doc_test(test: re.Match[str]) -> int:
    """Line numbers move with every edit, so they order an item's examples but name none."""
    found = _DOC_LINE.search(test[1])
    return int(found[1]) if found else 0
