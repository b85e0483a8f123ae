"""What the tests, as they were before the diff, put in and expect back."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from bifrost.evidence.audit.rules.diff import Diff
from bifrost.evidence.audit.rules.model import Case, Choice
from bifrost.evidence.audit.rules.reading import MAX_CHARACTERS, read
from bifrost.evidence.audit.rules.words import is_string, literals, rarity, string

# A literal that more examples than this share says little about any one of them.
_EXAMPLES_PER_LITERAL = 100
# How much of the unchanged tests is read. A suite larger than this is ranked first.
_BUDGET = MAX_CHARACTERS


@dataclass(frozen=True)
class Example:
    """What one assertion, or one row of a table, puts in and expects back."""

    case: Case
    line: int
    names: set[str]  # What the test calls or mentions.
    inputs: frozenset[str]
    expected: frozenset[str]

    @property
    def place(self) -> str:
        return f"{self.case.path}:{self.line}"


class Examples:
    """The examples of some tests, by the literals that they hold."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self._holding: dict[str, list[Example]] = defaultdict(list)
        in_file: dict[str, set[str]] = defaultdict(set)
        for case in cases:
            in_file[case.path] |= case.calls
        for case in cases:
            # A table outside any test may serve every test of its file.
            names = set(case.words) if case.is_test else in_file[case.path]
            for example in _examples_of(case, names):
                for value in example.inputs | example.expected:
                    self._holding[value].append(example)

    def holding(self, values: Iterable[str]) -> Iterator[Example]:
        for value in sorted(values, key=lambda value: (-rarity(value), value))[:10]:
            yield from self._holding.get(value, [])[:_EXAMPLES_PER_LITERAL]


def examples_for(diff: Diff, choices: Sequence[Choice], unchanged: Mapping[str, str]) -> Examples:
    """The examples of the changed tests, and of the others that speak most of these choices."""
    cases = [case for file in diff.files for case in file.before.cases]
    clues = [choice.function for choice in choices]
    clues += [w.strip('"') for c in choices for w in c.trigger + c.outcome if rarity(w) == 2]
    clues = [clue for clue in dict.fromkeys(clues) if clue][:50]
    spent = 0
    for path in sorted(unchanged, key=lambda p: (-sum(c in unchanged[p] for c in clues), p)):
        if spent + len(unchanged[path]) <= _BUDGET:
            spent += len(unchanged[path])
            cases += read(path, unchanged[path], cases_only=True).cases
    return Examples(cases)


def plain(values: Iterable[str]) -> frozenset[str]:
    """Literals as code would see them after the usual `.strip().lower()`."""
    return frozenset(
        string(v[1:-1].strip().lower() or v[1:-1]) if is_string(v) else v for v in values
    )


def _examples_of(case: Case, names: set[str]) -> Iterator[Example]:
    asserted = Counter(word for check in case.checks for word in literals(check.words))
    asserted.update(word for datum in case.data if datum.is_row for word in datum.values)
    arranged = plain(list(Counter(literals(case.words)) - asserted)[:50])
    for check in case.checks:
        inputs, expected = plain(literals(check.actual)), plain(literals(check.expected))
        if check.actual == ("raises",):
            inputs, expected = arranged | expected, frozenset()
        yield Example(case, check.line, names, inputs or arranged, expected or arranged)
        if inputs and arranged:
            yield Example(case, check.line, names, inputs | arranged, expected or arranged)
    for datum in case.data:
        values = plain(datum.values)
        yield Example(case, datum.line, names, values, values if datum.is_row else frozenset())
        if datum.is_row and len(datum.values) > 1:
            inputs, expected = plain(datum.values[:-1]), plain(datum.values[-1:])
            yield Example(case, datum.line, names, inputs, expected)
