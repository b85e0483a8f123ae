"""go test: each package's output, which ends in a line that names the package."""

import re
from collections import defaultdict

from bifrost.evidence.outcomes.files import MAX_LINE, parse_object, read_text
from bifrost.evidence.outcomes.model import Outcomes, Status, tally
from bifrost.evidence.outcomes.run import Run

_WORDS: dict[str, Status] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
_PACKAGE = re.compile(r"(ok  |FAIL|\?   )\t(\S+)[\t ](?:[\d.]+s|\(cached\)|\[[a-z ]+\]).*")
# Not anchored: a test's last output may lack its newline.
_RESULT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
_STARTED = "=== RUN   "


def read(run: Run) -> list[Outcomes]:
    lines = _plain(run.lines)
    verbose = _is_verbose(run, lines)
    packages, start = [], 0
    for index, line in enumerate(lines):
        if end := _PACKAGE.fullmatch(line):
            packages.append(_package(end, lines[start:index], verbose))
            start = index + 1
    return packages


def _plain(lines: list[str]) -> list[str]:
    """The log with the events of -json turned back into text, package by package."""
    plain = []
    output: defaultdict[str, list[str]] = defaultdict(list)
    for line in lines:
        if line.startswith(('{"Time":', '{"Action":')):
            event = parse_object(line)
            output[str(event.get("Package"))].append(str(event.get("Output", "")))
        else:
            plain.append(line)
    for pieces in output.values():
        plain += [line[:MAX_LINE] for line in "".join(pieces).split("\n")]
    return plain


def _is_verbose(run: Run, lines: list[str]) -> bool:
    """Whether our GOFLAGS certainly arrived. If they did, a bare "ok" means that nothing ran."""
    if run.sole_runner or any(line.startswith(_STARTED) for line in lines):
        return True
    recipe = read_text(run.cwd / "Makefile", 2**20) if run.through_make else run.script
    return bool(run.calls("go")) and "GOFLAGS" not in recipe


def _package(end: re.Match[str], lines: list[str], verbose: bool) -> Outcomes:
    verdict, package = end[1].strip(), end[2]
    if verdict == "?" or end[0].endswith("[no tests to run]"):
        return tally("go", [])
    # The test binary's own last word, which a TestMain that forces the exit code leaves intact.
    last_word = next((line for line in reversed(lines) if line in ("PASS", "FAIL")), None)
    tests = _tests(package, lines, all_passed=verdict == "ok" and last_word == "PASS")
    if verdict == "FAIL" and "failed" not in tests.values():
        tests[package] = "failed"  # it did not build, or it crashed
    elif not tests and not verbose:
        tests[package] = "passed"
    complete = verdict == "FAIL" or last_word is not None or not verbose
    return tally("go", tests.items(), complete=complete)


def _tests(package: str, lines: list[str], all_passed: bool) -> dict[str, Status]:
    started = {line.removeprefix(_STARTED) for line in lines if line.startswith(_STARTED)}
    tests: dict[str, Status] = {}
    for found in filter(None, map(_RESULT.search, lines)):
        name, status = f"{package}::{found[2]}", _WORDS[found[1]]
        printed_by_a_test = (all_passed and status == "failed") or (
            started and found[2] not in started
        )
        if not printed_by_a_test and tests.get(name) != "failed":
            tests[name] = status
    return tests
