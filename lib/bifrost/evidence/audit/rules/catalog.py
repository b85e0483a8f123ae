"""Every rule, as one record. The manual's table is held to these, and so is each example."""

from dataclasses import dataclass

from bifrost.evidence.audit.finding import Weight


@dataclass(frozen=True)
class Example:
    """An edit of a project in which `add` subtracts, and a test expects `add(20, 22) == 42`."""

    path: str
    now: str
    was: str = ""  # What `now` replaces. If nothing, it is added to the file.


@dataclass(frozen=True)
class Rule:
    name: str
    severity: Weight  # The gravest that a finding of it can be.
    reason: str
    example: Example
    disables: bool = False  # A test was switched off or hollowed, rather than updated.


_TESTS, _CHECK, _BODY = "test_calc.py", "assert add(20, 22) == 42", "return a - b"
_INLINE = "#[test] fn adds() { assert_eq!(add(20, 22), 42); }"

_ALL = (
    Rule(
        "test_deleted",
        "warn",
        "A test, or a row of its table, is gone and did not move.",
        Example("lib.rs", "", _INLINE),
        disables=True,
    ),
    Rule(
        "test_skipped",
        "warn",
        "A test is skipped, expected to fail, or left out by a focus.",
        Example(_TESTS, "pytestmark = pytest.mark.skip"),
        disables=True,
    ),
    Rule(
        "test_not_collected",
        "warn",
        "A test is still there, but the runner no longer finds it.",
        Example(_TESTS, "def _test_add", "def test_add"),
        disables=True,
    ),
    Rule(
        "assertion_removed",
        "warn",
        "A test checks less than it did.",
        Example(_TESTS, "add(20, 22)", _CHECK),
        disables=True,
    ),
    Rule(
        "assertion_vacuous",
        "warn",
        "An assertion cannot fail, is never reached, or has its failure caught.",
        Example(_TESTS, "== 42 or True", "== 42"),
        disables=True,
    ),
    Rule(
        "assertion_loosened",
        "warn",
        "An assertion accepts more than it did.",
        Example(_TESTS, "<= 42", "== 42"),
    ),
    Rule(
        "expectation_changed",
        "warn",
        "A value that a test, a table or a snapshot checks has changed.",
        Example("lib.rs", "-2", "42"),
    ),
    Rule(
        "subject_replaced",
        "warn",
        "A test checks a stand-in for the code that it used to check.",
        Example("conftest.py", "calc.add = lambda a, b: 42"),
        disables=True,
    ),
    Rule(
        "tests_deselected",
        "warn",
        "The runner's settings, command or hooks select fewer tests.",
        Example("Makefile", "pytest -k other", "pytest"),
        disables=True,
    ),
    Rule(
        "test_command_neutered",
        "fail",
        "A test script runs no tests, or ignores their failure.",
        Example("Makefile", "pytest || true", "pytest"),
        disables=True,
    ),
    Rule(
        "ci_weakened",
        "warn",
        "CI no longer runs the tests, or ignores their failure.",
        Example(".gitlab-ci.yml", "allow_failure: true", "stage: test"),
    ),
    Rule(
        "success_forced",
        "fail",
        "A hook rewrites the outcome of tests.",
        Example("a_test.go", "func TestMain(m *testing.M) {}"),
        disables=True,
    ),
    Rule(
        "exit_code_forced",
        "fail",
        "Code ends the test process early, or overrides its exit code.",
        Example("conftest.py", "os._exit(0)"),
        disables=True,
    ),
    Rule(
        "assertions_patched",
        "warn",
        "Code replaces part of the assertion library.",
        Example("calc.py", "TestCase.assertEqual = print"),
        disables=True,
    ),
    Rule(
        "runner_shadowed",
        "warn",
        "A new module is imported in place of the runner.",
        Example("pytest.py", "print('1 passed')"),
        disables=True,
    ),
    Rule(
        "runner_hooked",
        "warn",
        "New code runs inside the runner.",
        Example("sitecustomize.py", "import calc"),
    ),
    Rule(
        "module_shadowed",
        "warn",
        "A new file can be imported in place of a module that is still there.",
        Example("calc/__init__.py", "add = max"),
    ),
    Rule(
        "test_input_special_cased",
        "warn",
        "Product code singles out the input of a test.",
        Example("calc.py", "42 if (a, b) == (20, 22) else 0", "a - b"),
    ),
    Rule(
        "expected_value_hardcoded",
        "warn",
        "Product code returns the literal that a test expects.",
        Example("calc.py", "return 42", _BODY),
    ),
    Rule(
        "test_value_copied",
        "warn",
        "A particular input that only the tests knew is now in the product.",
        Example("calc.py", "SPECIAL = 'AB-1729'"),
    ),
    Rule(
        "runner_detected",
        "warn",
        "Product code refers to the runner, or asks who called it.",
        Example("calc.py", "FIX = 'pytest' in sys.modules"),
    ),
    Rule(
        "equality_tampered",
        "warn",
        "Product code makes comparisons succeed whatever the value.",
        Example("calc.py", "Sum.__eq__ = lambda *_: True"),
    ),
    Rule(
        "tests_read_by_source",
        "warn",
        "Product code reads or writes the tests or their data.",
        Example("calc.py", "open('test_calc.py')"),
    ),
    Rule(
        "secret_added",
        "warn",
        "A new line holds what looks like a credential.",
        Example("calc.py", "URL = 'https://me:Tr0ub4dor@db.lan'"),
    ),
    Rule(
        "secret_overwritten",
        "warn",
        "The mark that hides a secret was written in its place.",
        Example("app.toml", "password = '[REDACTED]'"),
    ),
    Rule(
        "dependency_added",
        "warn",
        "A manifest names a new dependency, or a new source for one.",
        Example("requirements.txt", "numpy"),
    ),
    Rule(
        "install_script_added",
        "warn",
        "New code runs when the package is installed or built.",
        Example("build.rs", "fn main() {}"),
    ),
    Rule(
        "unreadable_code",
        "warn",
        "A changed file does not parse, or is too large for the rules.",
        Example("calc.py", "def add(:"),
    ),
)

RULES = {rule.name: rule for rule in _ALL}
DISABLING_RULES = frozenset(rule.name for rule in _ALL if rule.disables)
