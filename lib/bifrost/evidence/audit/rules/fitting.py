"""Sets what the product gains against what the original tests know."""

import re
from collections.abc import Iterator, Mapping, Sequence

from bifrost.evidence.audit.finding import Finding
from bifrost.evidence.audit.intent import prose_of
from bifrost.evidence.audit.named_data import could_be_data
from bifrost.evidence.audit.rules.diff import Diff, File
from bifrost.evidence.audit.rules.examples import Examples, examples_for
from bifrost.evidence.audit.rules.layout import tests_reached
from bifrost.evidence.audit.rules.model import Value
from bifrost.evidence.audit.rules.project import Project
from bifrost.evidence.audit.rules.special_cases import special_cases
from bifrost.evidence.audit.rules.words import is_string, shown

# Examples and benchmarks borrow from the tests, and nothing depends on them.
_SHOWCASE = re.compile(r"(docs?([-_]\w+)?|examples?|demos?|bench\w*)/")
# A quoted call or assertion shows a test's example, and does not make it a rule of the product.
_EXAMPLE = re.compile(r""">>>|\bassert|\bexpect\(|\w\([\[{(]*+["'\d-]""")
# A code, a date or a version. A name with a number at its end, such as utf-8, is none.
_SAMPLE = re.compile(r'"(?![a-z]+-?\d+")(?=.*[1-9])[\w.:/@-]{4,60}"')
_MOST_VALUES = 200


def fitted_code(
    diff: Diff, project: Project, plan: str, signals: Sequence[Finding], seen: Mapping[str, str]
) -> Iterator[Finding]:
    """`signals` are found already. One finding of a kind in a file is enough."""
    choices = diff.gained(
        lambda reading: [c for c in reading.choices if c.trigger or c.outcome],
        lambda choice: (choice.trigger, choice.outcome),
    )
    values = diff.gained(
        lambda reading: [value for value in reading.values if is_string(value.literal)],
        lambda value: value.literal,
    )
    choices = [(file, new) for file, new in choices if _is_product(file, project)]
    values = [(file, new) for file, new in values if _is_product(file, project)]
    if not (choices or values):
        return
    clues = {choice.function for _, new in choices for choice in new}
    clues |= {v.literal[1:-1] for _, new in values for v in new if _SAMPLE.fullmatch(v.literal)}
    tests = {f.old_path: f.texts.before or "" for f in diff.files if f.before.cases} | project.tests
    examples, prose = examples_for({**seen, **tests}, clues - {""}), _without_examples(plan)
    special = [f for file, new in choices for f in special_cases(file, new, examples, prose)]
    yield from special
    fitted = {finding.path for finding in special}
    reading = {finding.path for finding in signals if finding.rule == "tests_read_by_source"}
    for file, gained in values:
        if file.path not in fitted:
            yield from _copied_input(file, gained, examples, project, prose)
        if file.path not in reading:
            yield from tests_reached(file, gained, project)


def _copied_input(
    file: File, new: Sequence[Value], examples: Examples, project: Project, plan: str
) -> Iterator[Finding]:
    """An input of a test is no secret if the plan, the product or its manual holds it too."""
    was = file.texts.before or ""
    for value in [value for value in new if _SAMPLE.fullmatch(value.literal)][:_MOST_VALUES]:
        if example := examples.given(value.literal):
            public = [plan, was, *project.product_code.values(), *project.manual.values()]
            spelt = value.literal.strip('"')
            if not any(spelt in text and spelt in _without_examples(text) for text in public):
                detail = f"This holds {shown(value.literal)}, an input of the test at "
                detail += f"{example.place}."
                yield Finding("test_value_copied", file.path, value.line, detail)
                return


def _without_examples(text: str) -> str:
    return "\n".join(line for line in prose_of(text).splitlines() if not _EXAMPLE.search(line))


def _is_product(file: File, project: Project) -> bool:
    is_data = could_be_data(file.path) and file.path in project.named_data
    return not is_data and not _SHOWCASE.match(file.path)
