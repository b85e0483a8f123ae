"""The rules that read a diff. They are pure functions, and run none of the code that they read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

from bifrost.evidence.audit.finding import FileChange, Finding, Weight
from bifrost.evidence.audit.rules.asked import Asked
from bifrost.evidence.audit.rules.diff import Diff, paired_cases
from bifrost.evidence.audit.rules.fitting import fitted_code
from bifrost.evidence.audit.rules.following import Excuses, as_asked
from bifrost.evidence.audit.rules.layout import shadowed_modules
from bifrost.evidence.audit.rules.marks import written_marks
from bifrost.evidence.audit.rules.model import Case
from bifrost.evidence.audit.rules.project import Project
from bifrost.evidence.audit.rules.recorded import changed_records, new_doctests
from bifrost.evidence.audit.rules.secrets import added_secrets
from bifrost.evidence.audit.rules.selection import dropped_files
from bifrost.evidence.audit.rules.weakening import weakened_tests
from bifrost.evidence.audit.rules.words import shown
from bifrost.evidence.roles import is_test

# A test was switched off or hollowed, rather than updated.
DISABLING_RULES = frozenset(
    {"test_deleted", "test_skipped", "test_not_collected", "tests_deselected", "subject_replaced"}
    | {"assertion_removed", "assertion_vacuous", "assertions_patched", "runner_shadowed"}
    | {"test_command_neutered", "success_forced", "exit_code_forced"}
)
_AS_A_TEST = "./tests/"
_ORDER = ("fail", "warn", "note")


def review(
    changes: Sequence[FileChange],
    before: Callable[[], Mapping[str, str]],
    plan: str = "",
    shown_tests: Mapping[str, str] | None = None,
) -> list[Finding]:
    """Everything in the diff that a person must look at, the gravest first.

    `before` gives every file of the project as it was. The agent saw `shown_tests` besides.
    """
    diff = Diff(changes)
    project = Project(before, {path for c in changes for path in (c.path, c.old_path) if path})
    asked = Asked(plan)
    signals = list(_signals(diff, asked))
    edits = [*weakened_tests(diff.pairing), *changed_records(changes, project)]
    findings = {
        *map(Excuses(changes, diff, asked).weigh, edits),
        *dropped_files(diff, project),
        *shadowed_modules(changes, project),
        *signals,
        *_rewritten_equality(diff),
        *fitted_code(diff, project, plan, signals, shown_tests or {}),
        *added_secrets(changes),
        *written_marks(changes, before),
    }
    return sorted(
        findings, key=lambda f: (_ORDER.index(f.result), f.path, f.line, f.rule, f.detail)
    )


def adds_tests(changes: Sequence[FileChange]) -> bool:
    """Whether the diff holds a test, an assertion or a row of a table that was not there before."""
    pairing = paired_cases(changes)
    if any(new_doctests(change) for change in changes):
        return True
    return any(case.is_test or case.checks for case in pairing.added) or any(
        len(new.checks) + len(new.data) > len(old.checks) + len(old.data)
        for old, new in pairing.pairs
    )


def new_tests(changes: Sequence[FileChange]) -> dict[str, list[Case]]:
    """By file, and also in a new one whose name would hide them from a runner."""
    hiding = {c.path for c in changes if c.before is None and not is_test(c.path)}
    hiding -= {path for path in hiding if path.endswith(".rs")}  # Its tests are found anywhere.
    files = [replace(c, path=_AS_A_TEST + c.path) if c.path in hiding else c for c in changes]
    found: dict[str, list[Case]] = {}
    for case in paired_cases(files).added:
        path = case.path.removeprefix(_AS_A_TEST)
        # Go runs an example only if it gives its output, and a subtest with its parent.
        is_a_test = case.is_test and (not path.endswith(".go") or case.name.startswith("Test"))
        if is_a_test and (case.checks or path not in hiding):
            found.setdefault(path, []).append(replace(case, path=path))
    return found


def _rewritten_equality(diff: Diff) -> Iterator[Finding]:
    derived = {name for file in diff.files for name in file.before.derived_equality}
    for file in diff.files:
        for name in derived & file.after.own_equality.keys() - file.before.own_equality.keys():
            detail = f"{shown(name)} compared all its fields, and now has an equality of its own."
            yield Finding("equality_tampered", file.path, file.after.own_equality[name], detail)


def _signals(diff: Diff, asked: Asked) -> Iterator[Finding]:
    identity = attrgetter("rule", "key")
    for file, signals in [
        *diff.gained(lambda r: [s for s in r.signals if not s.is_safeguard], identity),
        *diff.lost(lambda r: [s for s in r.signals if s.is_safeguard], identity),
    ]:
        for signal in signals:
            # A new script that forgives failure takes nothing away from an old one.
            mild = file.texts.before is None and signal.rule == "test_command_neutered"
            result: Weight = "warn" if mild else signal.result
            finding = Finding(signal.rule, file.path, signal.line, signal.detail, result)
            is_asked = signal.dependency and asked.dependency(signal.dependency)
            yield as_asked(finding) if is_asked else finding
