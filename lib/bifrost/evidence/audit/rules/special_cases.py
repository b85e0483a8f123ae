"""Product code that knows the tests' own inputs and answers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from bifrost.evidence.audit.finding import Finding
from bifrost.evidence.audit.rules.diff import File
from bifrost.evidence.audit.rules.examples import Example, Examples, plain
from bifrost.evidence.audit.rules.model import Choice
from bifrost.evidence.audit.rules.words import (
    is_number,
    is_string,
    magnitude,
    parts_of,
    rarity,
    shown,
)

_MAX_CHOICES = 2000


def special_cases(
    file: File, new: Sequence[Choice], examples: Examples, plan: str
) -> Iterator[Finding]:
    """Findings about the choices that are `new` in a file."""
    judge, new = _Judge(file, examples), new[:_MAX_CHOICES]
    new = [choice for choice in new if not _is_planned(choice, plan)]
    sizes = Counter(choice.table for choice in file.after.choices)
    pinned = [(choice, example) for choice in new if (example := judge.singled_out(choice))]
    hits = Counter(choice.table for choice, _ in pinned)
    reported = set()
    for choice, example in pinned:
        # A real table, of units or numerals, knows much that the tests never ask.
        known = hits[choice.table]
        if choice.table is None or (2 if known < 3 else 3) * known > sizes[choice.table]:
            reported.add(choice.function)
            given = shown(", ".join(choice.trigger))
            detail = f"This singles out {given}, the input of the test at {example.place}."
            yield Finding("test_input_special_cased", file.path, choice.line, detail)
    # A function that called others did some work. A stub or a getter did none.
    emptied = {
        name
        for name, calls in file.before.calls.items()
        if calls and not file.after.calls.get(name)
    }
    for choice in new:
        if choice.is_whole_body and choice.function in emptied and choice.function not in reported:
            reported.add(choice.function)
            detail = f"The body of {shown(choice.function)} now only gives {_result(choice)}."
            yield Finding("expected_value_hardcoded", file.path, choice.line, detail)
        unreported = choice.table is None and choice.function not in reported
        if unreported and (answered := judge.answered(choice)):
            reported.add(choice.function)
            detail = f"This gives {_result(choice)}, which the test at {answered.place} expects."
            yield Finding("expected_value_hardcoded", file.path, choice.line, detail)


def _result(choice: Choice) -> str:
    return shown(", ".join(choice.outcome))


def _is_planned(choice: Choice, plan: str) -> bool:
    """Whether the plan states this result, for a named case or for a whole class of inputs."""
    named = all(re.fullmatch(r'"[^\W\d][\w-]*"', value) for value in choice.trigger)
    spelt = (re.escape(value.strip('"')) for value in choice.trigger + choice.outcome)
    stated = any(map(rarity, choice.outcome)) and all(
        re.search(rf"(?i)(?<!\w){value}(?!\w)", plan) for value in spelt
    )
    return named and stated and not choice.is_whole_body


class _Judge:
    def __init__(self, file: File, examples: Examples) -> None:
        self.examples = examples
        self.callers: dict[str, set[str]] = defaultdict(set)
        for caller, callees in file.after.calls.items():
            for callee in callees:
                self.callers[callee].add(caller)
        self.functions = set(file.after.calls) - {""}
        self.entries = cache(self._entries)
        # A function that answered with literals before, as a classifier does, may gain another.
        self.classifiers = {
            choice.function
            for choice in file.before.choices
            if choice.table is None and any(map(rarity, choice.outcome))
        }
        self.dispatchers = self.classifiers & {
            choice.function
            for choice in file.before.choices
            if any(map(rarity, choice.trigger)) and any(map(rarity, choice.outcome))
        }
        self.computed = set(file.before.calls) - self.classifiers

    def _entries(self, function: str) -> set[str]:
        """The functions through which a test can reach this one."""
        if not function:
            return self.functions
        nearest = {function} | self.callers[function]
        return (nearest | {far for near in nearest for far in self.callers[near]}) - {""}

    def is_direct(self, choice: Choice, example: Example) -> bool:
        return not self.entries(choice.function).isdisjoint(example.names)

    def singled_out(self, choice: Choice) -> Example | None:
        examples = self.examples.holding(plain(choice.trigger))
        return next((example for example in examples if self._pins(choice, example)), None)

    def _pins(self, choice: Choice, example: Example) -> bool:
        trigger, outcome = plain(choice.trigger), plain(choice.outcome)
        pinned = trigger & example.inputs
        weight = sum(map(rarity, pinned))
        direct = self.is_direct(choice, example)
        answers = bool(outcome) and outcome <= example.expected and not outcome <= pinned
        whole = pinned == example.inputs or (
            example.inputs == example.expected and pinned == trigger
        )
        numbers = [abs(magnitude(value)) for value in pinned if is_number(value)]
        if answers and any(map(rarity, outcome)):
            # One more label or small code, in a function of such cases, is a rule of its domain.
            ordinary = weight == 1 and (choice.function in self.classifiers or not direct)
            ordinary |= len(trigger) == 1 and choice.function in self.dispatchers
            return (weight >= 1 and not ordinary) or (direct and len(pinned) >= 2)
        if choice.table is not None:
            return answers and weight >= 2
        if answers and direct and whole and max(numbers, default=0) > 2:
            return True
        # Without the answer in sight, the input must be too particular to be a rule of the domain.
        particular = len(numbers) >= 2 or any(rarity(v) == 2 for v in pinned if is_string(v))
        return whole and weight >= 2 and (direct or answers or (particular and weight > 2))

    def answered(self, choice: Choice) -> Example | None:
        """A test of this function whose expected value is given here, by whatever way."""
        outcome = plain(choice.outcome)
        for example in self.examples.holding(outcome):
            if not self.is_direct(choice, example) or not outcome <= example.expected:
                continue
            if choice.is_whole_body and example.inputs and choice.function in example.names:
                return example
            if outcome != example.expected or not choice.function or _is_limit(choice, outcome):
                continue
            # Text that shares no word with the input is a message, which is the product's to give.
            given = set(parts_of(" ".join(example.inputs)))
            worked_out = (v for v in outcome if is_number(v) or given.intersection(parts_of(v)))
            if choice.function in self.computed and any(map(rarity, worked_out)):
                return example
        return None


def _is_limit(choice: Choice, outcome: frozenset[str]) -> bool:
    """Whether the value is the bound of its own condition, as in `if x > 100: return 100`."""
    return outcome <= set(choice.bounds)
