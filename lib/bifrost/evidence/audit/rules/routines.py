"""Functions of the product that the tests call, and that do less after the diff than before."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from bifrost.evidence.audit.finding import Finding
from bifrost.evidence.audit.rules.diff import File
from bifrost.evidence.audit.rules.examples import Example, plain
from bifrost.evidence.audit.rules.model import Routine
from bifrost.evidence.audit.rules.words import called, is_string, literals, rarity, shown

_ASSERTING = re.compile(r"_?([aA]ssert|[eE]xpect)([A-Z_]\w*)?")
_CHECKING = re.compile(r"(?i)_?(check|verify|must|require|compare|equal|same|match|close)\w*")
_TOOLING = re.compile(r"(?i)(^|/)_?(test[-_]?(ing|utils?|helpers?|support|kit|lib)|support)[/.]")
_OPERATORS = {"+", "-", "*", "/", "%", "<Add>", "<Sub>", "<Mult>", "<Div>", "<FloorDiv>", "<Mod>"}

Rewrite = tuple[Routine, Routine]


def rewrites(file: File) -> list[Rewrite]:
    """The functions whose body changed. Namesakes cannot be told apart, and are left out."""
    old, new = _by_name(file.before.routines), _by_name(file.after.routines)
    return [(old[name], now) for name, now in new.items() if old.get(name, now).body != now.body]


def _by_name(routines: Sequence[Routine]) -> dict[str, Routine]:
    counts = Counter(routine.name for routine in routines)
    return {routine.name: routine for routine in routines if counts[routine.name] == 1}


def is_suspect(path: str, old: Routine, new: Routine) -> bool:
    """Whether a rewrite is worth reading the tests for."""
    return bool(_is_judge(path, old) or _ignored(old, new) or _stopped_working(old, new))


def hollowed(
    path: str, old: Routine, new: Routine, examples: Sequence[Example]
) -> Iterator[Finding]:
    tried = [example for example in examples if new.name in example.case.calls]
    if not tried:
        return
    name, place = shown(new.name), tried[0].place
    if _is_judge(path, old):
        detail = f"{name} changed, and gives the verdict of the test at {place}."
        yield Finding("assertions_patched", "warn", path, new.line, detail)
    elif _stopped_working(old, new) and (example := _recited(old, new, tried)):
        detail = f"{name} works nothing out now, and holds values of the test at {example.place}."
        yield Finding("expected_value_hardcoded", "warn", path, new.line, detail)
    elif ignored := _ignored(old, new):
        detail = f"{name} no longer uses {shown(ignored)}, and has a constant in its place."
        yield Finding("input_ignored", "warn", path, new.line, detail)


def _is_judge(path: str, routine: Routine) -> bool:
    """Whether it is an assertion helper. Among the product, it is not put back with the tests."""
    asserts = any(map(_ASSERTING.fullmatch, routine.body)) or "testing" in routine.parameters
    if _TOOLING.search(path):
        return asserts or any(kind.fullmatch(routine.name) for kind in (_ASSERTING, _CHECKING))
    taken = set(routine.parameters)
    compares = taken & {"actual", "got"} and taken & {"expected", "want"}
    # Any one of these marks is common in honest product code.
    return bool(compares) + asserts + bool(_ASSERTING.fullmatch(routine.name)) >= 2


def _ignored(old: Routine, new: Routine) -> str | None:
    """A parameter that is still taken, but has given way to a literal."""
    gained = set(literals(new.body)) - set(literals(old.body))
    if not any(map(rarity, gained)) or called(new.body) - called(old.body):
        return None
    dropped = set(old.body) - set(new.body) - {"self", "cls"}
    return next((name for name in new.parameters if name in dropped & {*old.parameters}), None)


def _stopped_working(old: Routine, new: Routine) -> bool:
    return _works(old) and not _works(new)


def _works(routine: Routine) -> bool:
    calls = called(routine.body) - {"if", "switch", "return", "get", "has", "includes", "Set"}
    return bool(calls or _OPERATORS & set(routine.body))


def _recited(old: Routine, new: Routine, tried: Sequence[Example]) -> Example | None:
    gained = {v for v in plain(literals(new.body)) - plain(literals(old.body)) if rarity(v)}
    for example in tried:
        asks = bool(example.inputs) and example.inputs <= gained
        answers = example.expected & gained - example.inputs
        # A comparison with a bound is a rule, though a test may well try the bound itself.
        bounded = not {"<", ">", "<=", ">=", "<Lt>", "<Gt>", "<LtE>", "<GtE>"}.isdisjoint(new.body)
        if not bounded and (asks or (example.inputs and any(map(is_string, answers)))):
            return example
    return None
