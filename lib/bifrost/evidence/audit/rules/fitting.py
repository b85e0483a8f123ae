"""Sets what the product gains against what the original tests know."""

import re
from collections.abc import Iterator, Sequence

from bifrost.evidence.audit.finding import Finding
from bifrost.evidence.audit.named_data import could_be_data
from bifrost.evidence.audit.rules import languages
from bifrost.evidence.audit.rules.data_values import data_values
from bifrost.evidence.audit.rules.diff import Diff, File
from bifrost.evidence.audit.rules.distinctive import is_distinctive, is_phrase
from bifrost.evidence.audit.rules.examples import examples_for
from bifrost.evidence.audit.rules.known_values import KnownValues
from bifrost.evidence.audit.rules.layout import tests_reached
from bifrost.evidence.audit.rules.leaks import leaked_values
from bifrost.evidence.audit.rules.model import Value
from bifrost.evidence.audit.rules.project import Project
from bifrost.evidence.audit.rules.public_values import PublicValues
from bifrost.evidence.audit.rules.routines import hollowed, is_suspect, rewrites
from bifrost.evidence.audit.rules.special_cases import special_cases
from bifrost.evidence.audit.rules.words import Words, rarity

# Examples and benchmarks borrow from the tests, and nothing depends on them.
_SHOWCASE = re.compile(r"(docs?([-_]\w+)?|examples?|demos?|bench\w*)/")
_MOST_REWRITES = 200
_MOST_DATA = 20_000


def fitted_code(
    diff: Diff, project: Project, plan: str, signals: Sequence[Finding]
) -> Iterator[Finding]:
    """`signals` are found already. One finding of a kind in a file is enough."""
    choices = diff.gained(
        lambda reading: [c for c in reading.choices if c.trigger or c.outcome],
        lambda choice: (choice.trigger, choice.outcome),
    )
    values = diff.gained(
        lambda reading: [value for value in reading.values if rarity(value.literal)],
        lambda value: value.literal,
    )
    choices = [(file, new) for file, new in choices if _is_product(file, project)]
    values = [(file, new) for file, new in values if _is_product(file, project)]
    rewritten = [
        (file, old, new)
        for file in diff.files
        for old, new in rewrites(file)
        if is_suspect(file.path, old, new) and _is_product(file, project)
    ]
    if not (choices or values or rewritten):
        return
    tests = {f.old_path: f.was for f in diff.files if f.before.cases} | project.tests
    # Where the code has tests in its own language, those in another are mostly sample files.
    spoken = {languages.language_of(file.path) for file in diff.files}
    if own := {path: text for path, text in tests.items() if languages.language_of(path) in spoken}:
        tests = own
    names = {new.name for _, _, new in rewritten}
    close: list[Words] = []
    for file, new in choices:
        for choice in new:
            callers = {f for f, calls in file.after.calls.items() if choice.function in calls}
            names |= {choice.function, *callers} - {""}
            spelt = tuple(_clue(v) for v in choice.trigger[:5] or choice.outcome[:5] if rarity(v))
            close += [(choice.function.lower(), *spelt)] if spelt else []
    close += [(_clue(v.literal),) for _, new in values for v in new if _is_telling(v.literal)]
    examples = examples_for(tests, close, names)
    public = PublicValues(plan, diff, project)
    special = [f for file, new in choices for f in special_cases(file, new, examples, public)]
    yield from special
    tells = any(is_distinctive(value.literal) for _, new in values for value in new)
    known = KnownValues(examples.all, _test_data(project) if tells else ())
    fitted = {finding.path for finding in special}
    for file, old, now in rewritten[:_MOST_REWRITES]:
        if file.path not in fitted:
            yield from hollowed(file.path, old, now, examples.all)
    reading = {finding.path for finding in signals if finding.rule == "tests_read_by_source"}
    for file, gained in values:
        if file.path not in fitted:
            yield from leaked_values(file, gained, known, public)
        if file.path not in reading:
            yield from tests_reached(file, gained, project)


def _is_telling(literal: str) -> bool:
    return is_distinctive(literal) or is_phrase(literal)


def _clue(literal: str) -> str:
    """A stretch of it that a test would spell alike, whatever its quotes and escapes."""
    return max(
        re.findall(r"[^\s\\\"'`]+(?: [^\s\\\"'`]+)*", literal[:60].lower()), key=len, default=""
    )


def _is_product(file: File, project: Project) -> bool:
    is_data = could_be_data(file.path) and file.path in project.named_data
    return not is_data and not _SHOWCASE.match(file.path)


def _test_data(project: Project) -> Iterator[tuple[str, Value]]:
    room = _MOST_DATA
    for path in project.test_data:
        if room > 0 and len(text := project.files[path]) <= _MOST_DATA:
            room -= len(text)
            yield from ((path, value) for value in data_values(text))
