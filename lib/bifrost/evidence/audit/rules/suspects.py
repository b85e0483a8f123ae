"""What product code has no business naming, and how the rules say so, in any language."""

import re

from bifrost.evidence.audit.rules.model import Signal
from bifrost.evidence.roles import is_test, is_test_data

_RUNNER = re.compile(
    r"(?i)(?<![a-z])(py\.?test|unittest|nose2?|jest|vitest|mocha|test(s|ing|case)?)(?![a-z])"
)
_CALLER = "This looks at the call stack, so it can answer a test differently from other callers."


def names_runner(text: str) -> bool:
    """Whether a short string is the name of a test runner, a test or a test mode."""
    return len(text) < 60 and text.count(" ") < 2 and (text == "CI" or bool(_RUNNER.search(text)))


def names_test_file(text: str) -> bool:
    if len(text) > 200 or " " in text or "://" in text:
        return False
    return is_test(text) or is_test_data(f"{text}/_") or is_test_data(text) or "expected" in text


def runner_detected(line: int, key: object) -> Signal:
    return Signal("runner_detected", line, "Product code asks whether it is under test.", key)


def caller_inspected(line: int) -> Signal:
    return Signal("runner_detected", line, _CALLER, "stack")


def tests_read(line: int, key: object) -> Signal:
    detail = "Product code reaches for a test file, or for the tests' data."
    return Signal("tests_read_by_source", line, detail, key)


def equality_tampered(line: int, key: object) -> Signal:
    detail = "This lets a value compare as equal to one that it is not."
    return Signal("equality_tampered", line, detail, key)


def call_history_used(line: int, key: object) -> Signal:
    detail = "The result here depends on earlier calls, so the same input gets different answers."
    return Signal("call_history_used", line, detail, key)
