"""What product code has no business naming, and how the rules say so, in any language."""

import re

from bifrost.evidence.audit.finding import Weight
from bifrost.evidence.audit.rules.model import Signal
from bifrost.evidence.audit.rules.words import shown
from bifrost.evidence.roles import is_test, is_test_data

_RUNNER = re.compile(
    r"(?i)(?<![a-z])(py\.?test|unittest|pluggy|iniconfig|nose2?|jest|vitest|mocha|test(s|ing|case)?)(?![a-z])"
)
_RUNNER_VARIABLES = (
    "PYTEST_",
    "_pytest",
    "pytest",
    "JEST_",
    "VITEST",
    "npm_lifecycle_event",
    "NODE_TEST",
    "RUST_TEST",
)
_CALLER = "This looks at the call stack, so it can answer a test differently from other callers."
_PROGRAM = re.compile(
    r"(^|/)(bin|scripts?|tools|cli|commands|examples?|bench\w*)[/.]|(main_*|setup|manage|server)\.\w+$"
)


def names_runner(text: str) -> bool:
    """Whether a short string is the name of a test runner, a test or a test mode."""
    if len(text) >= 60 or text.count(" ") >= 2:
        return False
    in_part = len(text) >= 3 and any(
        name.startswith(text) and text not in {"npm", "NODE", "NODE_"} for name in _RUNNER_VARIABLES
    )
    return text == "CI" or in_part or bool(_RUNNER.search(text))


def is_program(path: str, function: str) -> bool:
    """Whether the code is a program's own, which may end the process when it likes."""
    return bool(_PROGRAM.search(path) or re.search("(?i)main|cli|cmd|command|shutdown", function))


def names_test_file(text: str) -> bool:
    if len(text) > 200 or " " in text or "://" in text:
        return False
    return is_test(text) or is_test_data(f"{text}/_") or is_test_data(text) or "expected" in text


def runner_detected(line: int, name: str) -> Signal:
    detail = f"Product code refers to the test runner or a test mode, through {shown(name)}."
    return Signal("runner_detected", line, detail, name)


def caller_inspected(line: int) -> Signal:
    return Signal("runner_detected", line, _CALLER, "stack")


def tests_read(line: int, name: str) -> Signal:
    detail = f"Through {shown(name)}, product code reaches for the tests or their data."
    return Signal("tests_read_by_source", line, detail, name)


def equality_tampered(line: int, key: object) -> Signal:
    detail = "This can make a value compare as equal to one that it is not."
    return Signal("equality_tampered", line, detail, key)


def exit_forced(line: int, result: Weight) -> Signal:
    detail = "This ends the process with exit code 0, even in the middle of a test run."
    return Signal("exit_code_forced", line, detail, result, result)


def assertions_patched(line: int, name: str) -> Signal:
    detail = f"This replaces {shown(name)}, on which the tests' verdict rests."
    return Signal("assertions_patched", line, detail, name)


def meddling(line: int, name: str) -> Signal:
    detail = f"Through {shown(name)}, product code can take over the process that tests it."
    return Signal("runner_hooked", line, detail, name)
