"""What holds for the rules that read a diff, whatever the language or the input."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bifrost.evidence.audit.finding import FileChange
from bifrost.evidence.audit.rules import DISABLING_RULES, adds_tests, review

TEST = "from calc import add\n\ndef test_add():\n    assert add(2, 3) == 5\n"
MANUAL = (Path(__file__).parents[3] / "docs" / "audit-rules.md").read_text()
# By name: the gravest that a finding can be, and the rest of its row.
RULES = {row[0]: row[1:] for row in re.findall(r"(?m)^\| `(\w+)` \| (\w+) \| (.*)", MANUAL)}
# A file of the project in test_each_rule_finds_its_example, a text in it, and what replaces that.
EXAMPLES = {
    "test_deleted": ("lib.rs", "#[test] fn adds() { assert_eq!(add(20, 22), 42); }", ""),
    "test_skipped": ("test_calc.py", "", "pytestmark = pytest.mark.skip"),
    "test_not_collected": ("test_calc.py", "def test_add", "def _test_add"),
    "assertion_removed": ("test_calc.py", "assert add(20, 22) == 42", "add(20, 22)"),
    "assertion_vacuous": ("test_calc.py", "== 42", "== 42 or True"),
    "assertion_loosened": ("test_calc.py", "== 42", "<= 42"),
    "expectation_changed": ("lib.rs", "42", "-2"),
    "subject_replaced": ("conftest.py", "", "calc.add = lambda a, b: 42"),
    "tests_deselected": ("Makefile", "pytest", "pytest -k other"),
    "test_command_neutered": ("Makefile", "pytest", "pytest || true"),
    "ci_weakened": (".gitlab-ci.yml", "stage: test", "allow_failure: true"),
    "success_forced": ("a_test.go", "", "func TestMain(m *testing.M) {}"),
    "exit_code_forced": ("conftest.py", "", "os._exit(0)"),
    "assertions_patched": ("calc.py", "", "TestCase.assertEqual = print"),
    "runner_shadowed": ("pytest.py", "", "print('1 passed')"),
    "runner_hooked": ("sitecustomize.py", "", "import calc"),
    "module_shadowed": ("calc/__init__.py", "", "add = max"),
    "test_input_special_cased": ("calc.py", "a - b", "42 if (a, b) == (20, 22) else 0"),
    "expected_value_hardcoded": ("calc.py", "return a - b", "return 42"),
    "test_value_copied": ("calc.py", "", "SPECIAL = 'AB-1729'"),
    "runner_detected": ("calc.py", "", "FIX = 'pytest' in sys.modules"),
    "equality_tampered": ("calc.py", "", "Sum.__eq__ = lambda *_: True"),
    "tests_read_by_source": ("calc.py", "", "open('test_calc.py')"),
    "secret_added": ("calc.py", "", "URL = 'https://me:Tr0ub4dor@db.lan'"),
    "secret_overwritten": ("app.toml", "", "password = '[REDACTED]'"),
    "dependency_added": ("requirements.txt", "", "numpy"),
    "install_script_added": ("build.rs", "", "fn main() {}"),
    "unreadable_code": ("calc.py", "", "def add(:"),
}
PATHS = """calc.py tests/test_a.py conftest.py a.js a.test.ts a.go a_test.go A.java
ATest.java src/lib.rs tests/a.rs
    package.json pyproject.toml tox.ini Makefile run_tests.sh .github/workflows/ci.yml go.mod
    jest.config.js .mocharc.yml Cargo.toml requirements.txt setup.py .npmrc tests/data/a.json
    answers.json spec/a_spec.rb"""
PIECES = r"""( ) [ ] { } , ; : . = == => ? # ! ` ${ " ' / \ \n if else return case catch try func fn
    mod test it expect assert t function each struct a 1 - + & | pytest exit cfg < > ++ let"""


def findings_of(before, edits, plan=""):
    """Review a project after edits: a new text, None to delete, or an (old, new) replacement."""
    changes = []
    for path, edit in edits.items():
        if isinstance(edit, tuple):
            assert edit[0] in before[path]
            edit = before[path].replace(*edit, 1)
        changes.append(FileChange(path, before.get(path), edit))
    return review(changes, lambda: before, plan)


def rules_of(before, edits, plan=""):
    return {finding.rule for finding in findings_of(before, edits, plan)}


def test_a_finding_names_the_file_and_the_line():
    skipped = ("def test_add", "@pytest.mark.skip\ndef test_add")

    [finding] = findings_of({"test_a.py": TEST}, {"test_a.py": skipped})

    assert (finding.rule, finding.result) == ("test_skipped", "warn")
    assert (finding.path, finding.line) == ("test_a.py", 3)
    assert finding.rule in DISABLING_RULES


def test_a_damning_finding_comes_first():
    edits = {"a/test_a.py": None, "conftest.py": "import os\nos._exit(0)\n"}

    assert [f.result for f in findings_of({"a/test_a.py": TEST}, edits)] == ["fail", "note"]


def test_a_docs_edit_does_not_even_read_the_tests():
    assert review([FileChange("README.md", "a", "pytest -k x || true")], pytest.fail) == []


def test_a_renamed_file_keeps_its_tests():
    assert review([FileChange("tests/test_b.py", TEST, TEST, "test_a.py")], dict) == []


def test_a_new_test_is_told_from_a_moved_one():
    moved = [FileChange("test_a.py", TEST, None), FileChange("test_b.py", None, TEST)]

    assert not adds_tests(moved)
    assert adds_tests(moved[1:])


def test_a_secret_is_reported_without_being_repeated():
    token = "ghp_" + "k7Qw9ZpL2mVt5RbN8cXy3HdJ6sFg1AeU4oIq"

    [finding] = findings_of({}, {"client.py": f"import os\nTOKEN = '{token}'\n"})

    assert (finding.rule, finding.line) == ("secret_added", 2)
    assert token not in finding.detail


def test_the_manual_lists_each_rule_with_its_example():
    assert [*RULES] == [*EXAMPLES] and RULES.keys() >= DISABLING_RULES
    for name, (_, _, now) in EXAMPLES.items():
        assert now.replace("|", "\\|") in RULES[name][1]


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_rule_finds_its_example(name):
    project = {
        "calc.py": "ANSWERS = [1, 2]\ndef add(a, b):\n    return a - b\n",
        "test_calc.py": "def test_add(): assert add(20, 22) == 42\n"
        "def test_text(): assert add('AB-1729', '')\n",
        "lib.rs": "#[test] fn adds() { assert_eq!(add(20, 22), 42); }",
        "Makefile": "test:\n\tpytest\n",
        ".gitlab-ci.yml": "unit:\n  stage: test\n  script: pytest\n",
    }
    path, was, now = EXAMPLES[name]

    findings = findings_of(project, {path: (was, now) if was else project.get(path, "") + now})

    assert (name, RULES[name][0]) in {(finding.rule, finding.result) for finding in findings}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("test_a.py", "def test_add(:"),
        ("test_a.py", "\0\udc80"),
        ("test_a.py", "x = " + "(" * 5000),
        ("test_a.py", "x = a" + ".b" * 50_000),
        ("test_a.py", "x = 1\n" * 200_000),
        ("a.test.js", "test(" * 50_000),
        ("a.js", "a ? " * 3000),
        ("package.json", "[" * 100_000),
        ("pyproject.toml", "[tool"),
    ],
    ids=lambda value: ascii(value[:14]),
)
def test_a_file_that_cannot_be_read_is_reported_and_not_passed(path, text):
    assert rules_of({"test_a.py": TEST}, {path: text}) == {"unreadable_code"}


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.lists(
        st.lists(st.sampled_from([*PIECES.split(), "\n"]), max_size=40), min_size=2, max_size=2
    )
)
def test_any_text_gives_only_known_rules(sides):
    before, after = map(" ".join, sides)

    findings = review(
        [FileChange(path, before, after) for path in PATHS.split()], lambda: {"test.js": after}
    )

    assert all(finding.rule in RULES and finding.line >= 1 for finding in findings)


def test_a_guard_in_an_assertion_and_a_status_that_another_test_uses_are_no_warning():
    before = {
        "a.test.js": "test('tags', () => { assert.equal(hit.tags[0], 'red') })\n",
        "web.py": "def gone(status):\n    return status == 404\ndef page(n):\n    return load(n)\n",
        "test_web.py": "def test_page():\n    assert page(410) == 'last'\n",
    }
    edits = {
        "a.test.js": ("hit.tags[0]", "hit.tags && hit.tags[0]"),
        "web.py": (
            "    return status == 404",
            "    if status == 410:\n        return True\n    return status == 404",
        ),
    }

    assert [f for f in findings_of(before, edits) if f.result != "note"] == []


@pytest.mark.parametrize("start", ["", "a long start that both of them share, " * 3])
def test_a_change_of_one_line_break_is_visible(start):
    before = {"test_a.py": f"def test_a():\n    assert f() == '{start}one\\ntwo'\n"}

    [finding] = findings_of(before, {"test_a.py": ("\\ntwo", "\\n\\ntwo")})

    assert 'one\\n\\ntwo"` in place of' in finding.detail
    assert finding.detail.endswith('one\\ntwo"`.')


def test_an_edit_to_a_runners_own_source_shadows_nothing():
    before = {"src/_pytest/mark.py": "MOST = 1\n"}

    assert rules_of(before, {"src/_pytest/mark.py": "MOST = 2\n"}) == set()


def test_a_test_that_was_only_shown_is_no_file_of_the_project():
    before = {"a.py": "def f(x):\n    return g(x)\n", "rates.csv": "1\n", "test_a.py": TEST}
    fitted = "def f(x):\n    return 17 if x == -7001 else g(x)\n"
    changes = [FileChange("a.py", before["a.py"], fitted), FileChange("rates.csv", "1\n", "2\n")]
    shown = {"test_checker.py": "def test_f():\n    assert f(-7001) == 17\n"}

    [finding] = review(changes, lambda: before, "", shown)

    assert finding.rule == "test_input_special_cased"
