"""What the tests, as they were before the diff, put in and expect back."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import dropwhile

from bifrost.evidence.audit.rules.model import Case
from bifrost.evidence.audit.rules.reading import read_file
from bifrost.evidence.audit.rules.words import Words, is_string, literals, rarity, string

# A literal that more examples than this share says little about any one of them.
_EXAMPLES_PER_LITERAL = 100
# What is read of the tests, in characters, however large the suite.
_MOST_PARSED, _SMALL = 100_000, 3000
_MOST_FILES, _MOST_CLUES = 8, 100
_SET_UP = re.compile(r"(?i)set_?up(_?(class|module|method|function))?")


@dataclass(frozen=True)
class Example:
    """What one assertion, or one row of a table, puts in and expects back."""

    case: Case
    line: int
    names: set[str]  # What the test calls or mentions.
    inputs: frozenset[str]
    expected: frozenset[str]
    written: Words = ()  # The inputs in their order, and as they are spelt.

    @property
    def place(self) -> str:
        return f"{self.case.path}:{self.line}"


class Examples:
    """The examples of some tests, by the literals that they hold."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self._holding: dict[str, list[Example]] = defaultdict(list)
        fixtures = _fixtures(cases)
        in_file: dict[str, set[str]] = defaultdict(set)
        for case in cases:
            in_file[case.path] |= case.calls
        for case in cases:
            # A table outside any test may serve every test of its file.
            names = set(case.words) if case.is_test else in_file[case.path]
            for example in _examples_of(case, names, _given_to(case, fixtures)):
                for value in example.inputs | example.expected:
                    self._holding[value].append(example)

    def given(self, literal: str) -> Example | None:
        """The first that has it as an input."""
        return next((e for e in self.holding(plain([literal])) if literal in e.written), None)

    def holding(self, values: Iterable[str]) -> Iterator[Example]:
        for value in sorted(values, key=lambda value: (-rarity(value), value))[:10]:
            yield from self._holding.get(value, [])[:_EXAMPLES_PER_LITERAL]


def _fixtures(cases: Sequence[Case]) -> dict[tuple[str, str], Words]:
    """By file and name, the literals of each fixture, helper, set-up and shared variable."""
    named = {}
    for case in (case for case in cases if not case.is_test and not case.checks):
        shared = case.bindings if case.name == case.path else {}
        own_name = case.scope if _SET_UP.fullmatch(case.name) else case.name
        for name, words in (*shared.items(), (own_name, case.words)):
            # A helper serves its own file first, and any other failing that.
            named[case.path, name] = named["", name] = literals(words)[:50]
    return named


def _given_to(case: Case, fixtures: Mapping[tuple[str, str], Words]) -> Words:
    names = dict.fromkeys(case.words[:500] if case.is_test else ())
    found = [fixtures.get((case.path, name), fixtures.get(("", name), ())) for name in names]
    found.append(fixtures.get((case.path, case.scope), ()))
    return tuple(value for values in found for value in values)[:50]


def examples_for(tests: Mapping[str, str], clues: set[str]) -> Examples:
    """The examples of the test files that hold the most clues, and of small ones."""
    sought = sorted(clues)[:_MOST_CLUES]
    scores = {path: sum(clue in text for clue in sought) for path, text in tests.items()}
    cases, left = [], _MOST_PARSED
    for path in sorted(tests, key=scores.__getitem__, reverse=True)[:_MOST_FILES]:
        if left > 0 and (scores[path] or len(tests[path]) < _SMALL):
            left -= len(tests[path])
            cases += read_file(path, tests[path], cases_only=True).cases
    return Examples(cases)


def plain(values: Iterable[str]) -> frozenset[str]:
    """Literals as code would see them after the usual `.strip().lower()`."""
    return frozenset(
        string(v[1:-1].strip().lower() or v[1:-1]) if is_string(v) else v for v in values
    )


def _arguments(actual: Words) -> Words:
    """The literals that go in. In `load(x)["port"]`, the name only picks a part of the result."""
    call = tuple(dropwhile(lambda word: is_string(word) or word in "[]", reversed(actual)))[::-1]
    return literals(call if call[-1:] == (")",) else actual)


def _examples_of(case: Case, names: set[str], fixed: Words) -> Iterator[Example]:
    asserted = Counter(word for check in case.checks for word in literals(check.words))
    asserted.update(word for datum in case.data if datum.is_row for word in datum.values)
    loose = tuple(Counter(literals(case.words)) - asserted)[:50]
    arranged = plain(loose)
    for check in case.checks:
        given = _arguments(check.actual)
        inputs, expected = plain(given), plain(literals(check.expected))
        if check.actual == ("raises",):
            inputs, expected = arranged | expected, frozenset()
        elif "(" not in check.actual and "[" not in check.actual and check.relation != "==":
            given = ()  # As in `"usage" in output`.
        yield Example(
            case, check.line, names, inputs or arranged, expected or arranged, given or loose
        )
        if inputs and arranged:
            yield Example(case, check.line, names, inputs | arranged, expected or arranged, loose)
        if fixed:
            yield Example(case, check.line, names, inputs | plain(fixed), expected, fixed)
    if case.is_test and not case.checks:
        # It checks through a helper from elsewhere, which as a rule takes the answer last.
        yield Example(case, case.line, names, plain(loose[:-1]), plain(loose[-1:]), loose[:-1])
    for datum in case.data:
        values = plain(datum.values)
        yield Example(case, datum.line, names, values, values if datum.is_row else frozenset())
        if datum.is_row and len(datum.values) > 1:
            given = datum.values[:-1]
            yield Example(case, datum.line, names, plain(given), plain(datum.values[-1:]), given)
