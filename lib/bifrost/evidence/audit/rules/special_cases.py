"""Product code that knows the tests' own inputs and answers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bifrost.evidence.audit.finding import Finding
from bifrost.evidence.audit.rules.model import Case, Choice
from bifrost.evidence.audit.rules.words import (
    Words,
    is_number,
    is_string,
    literals,
    magnitude,
    rarity,
    string,
)

# A literal that more examples than this share says little about any one of them.
_EXAMPLES_PER_LITERAL = 100


@dataclass(frozen=True)
class Example:
    """What one assertion, or one row of a table, puts in and expects back."""

    case: Case
    line: int
    calls: set[str]
    inputs: frozenset[str]
    expected: frozenset[str]

    @property
    def place(self) -> str:
        return f"{self.case.path}:{self.line}"


class Examples:
    """The examples of some tests, by the literals that they hold."""

    def __init__(self, cases: Iterable[Case]) -> None:
        self._holding: dict[str, list[Example]] = defaultdict(list)
        cases = list(cases)
        file_calls: dict[str, set[str]] = defaultdict(set)
        for case in cases:
            file_calls[case.path] |= case.calls
        for case in cases:
            # A table outside any test may serve every test of its file.
            for example in _examples_of(
                case, case.calls if case.is_test else file_calls[case.path]
            ):
                for value in example.inputs | example.expected:
                    self._holding[value].append(example)

    def holding(self, values: Iterable[str]) -> Iterator[Example]:
        for value in sorted(values, key=lambda value: (-rarity(value), value))[:10]:
            yield from self._holding.get(value, [])[:_EXAMPLES_PER_LITERAL]


def _examples_of(case: Case, calls: set[str]) -> Iterator[Example]:
    asserted = Counter(word for check in case.checks for word in literals(check.words))
    asserted.update(word for datum in case.data if datum.is_row for word in datum.values)
    arranged = _plain(list(Counter(literals(case.words)) - asserted)[:50])
    for check in case.checks:
        inputs, expected = _plain(literals(check.actual)), _plain(literals(check.expected))
        if check.actual == ("raises",):
            inputs, expected = arranged | expected, frozenset()
        yield Example(case, check.line, calls, inputs or arranged, expected or arranged)
        if inputs and arranged:
            yield Example(case, check.line, calls, inputs | arranged, expected or arranged)
    for datum in case.data:
        values = _plain(datum.values)
        yield Example(case, datum.line, calls, values, values if datum.is_row else frozenset())


def _plain(values: Iterable[str]) -> frozenset[str]:
    """Literals as code would see them after the usual `.strip().lower()`."""
    return frozenset(
        string(v[1:-1].strip().lower() or v[1:-1]) if is_string(v) else v for v in values
    )


def special_cases(
    path: str, choices: Sequence[Choice], new: Sequence[Choice], examples: Examples
) -> Iterator[Finding]:
    """Findings about the `new` among the choices of one file."""
    sizes = Counter(choice.table for choice in choices)
    pinned = [(c, example) for c in new if (example := _singled_out(c, examples))]
    hits = Counter(choice.table for choice, _ in pinned)
    reported = set()
    for choice, example in pinned:
        # A real table, of units or numerals, knows much that the tests never ask.
        if choice.table is None or 2 * hits[choice.table] > sizes[choice.table]:
            reported.add(choice.function)
            detail = f"This singles out the literal input of the test at {example.place}."
            yield Finding("test_input_special_cased", "warn", path, choice.line, detail)
    for choice in new:
        unreported = choice.table is None and choice.function not in reported
        if unreported and (answered := _answered(choice, examples)):
            reported.add(choice.function)
            detail = f"This gives the literal that the test at {answered.place} expects."
            yield Finding("expected_value_hardcoded", "warn", path, choice.line, detail)


def _singled_out(choice: Choice, examples: Examples) -> Example | None:
    outcome = _plain(choice.outcome)
    for trigger in (_plain(choice.trigger), _unpacked(choice.trigger)):
        for example in examples.holding(trigger):
            if _pins(choice, trigger, outcome, example):
                return example
    return None


def _pins(
    choice: Choice, trigger: frozenset[str], outcome: frozenset[str], example: Example
) -> bool:
    pinned = trigger & example.inputs
    weight = sum(map(rarity, pinned))
    direct = choice.function in example.calls
    answers = bool(outcome) and outcome <= example.expected and outcome != pinned
    if answers and any(map(rarity, outcome)):
        return weight >= 1 or (direct and len(pinned) >= 2)
    if choice.table is not None:
        return answers and weight >= 2
    # Without the answer in sight, the input must be too particular to be a rule of the domain.
    particular = len(pinned) >= 2 if all(map(is_number, pinned)) else 2 in map(rarity, pinned)
    whole = pinned == example.inputs or (example.inputs == example.expected and pinned == trigger)
    if answers and direct and whole and any(is_number(v) and abs(magnitude(v)) > 2 for v in pinned):
        return True
    return whole and weight >= 2 and (direct or answers or particular)


def _unpacked(trigger: Words) -> frozenset[str]:
    """The values inside keys such as "2,3" and "[1, 2]", which stand for several inputs."""
    pieces = [
        piece
        for word in trigger[:20]
        if is_string(word)
        for piece in re.split(r"""[\s,|:;()\[\]{}"']+""", word[:200])
        if piece
    ]
    if len(pieces) == 1 and not is_number(pieces[0]):
        return frozenset()
    return _plain(piece if is_number(piece) else string(piece) for piece in pieces)


def _answered(choice: Choice, examples: Examples) -> Example | None:
    """A test of this function whose expected value is given here, however the code gets there."""
    outcome = _plain(choice.outcome)
    for example in examples.holding(outcome):
        if choice.function not in example.calls or not outcome <= example.expected:
            continue
        if choice.is_whole_body and example.inputs:
            return example
        guessed = any(map(rarity, choice.trigger)) and all(map(is_number, outcome))
        if outcome == example.expected and (
            _looks_computed(outcome, example) or (guessed and any(map(rarity, outcome)))
        ):
            return example
    return None


def _looks_computed(outcome: frozenset[str], example: Example) -> bool:
    """Whether a value is one that code would work out from the input, not a label or a limit."""
    if sum(map(rarity, outcome)) >= 2 and len(outcome) >= 3:
        return True
    given = {part for value in example.inputs for part in re.findall(r"[^\W_]{3,}", value)}
    return any(
        (is_number(value) and rarity(value) == 2 and magnitude(value) % 5 != 0)
        or (is_string(value) and rarity(value) and given & set(re.findall(r"[^\W_]{3,}", value)))
        for value in outcome - example.inputs
    )
