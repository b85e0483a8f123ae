"""A failure of an unseen test, as it is shown to a person and to the agent."""

import ast
from types import SimpleNamespace

import pytest

from bifrost.evidence import comments
from bifrost.evidence.store import FILE, Blob, Delta
from bifrost.work.run import repair_prompt
from bifrost.work.run.verify.commands import plain_fault
from bifrost.work.run.verify.unseen import examples
from bifrost.work.run.verify.unseen.blocks import Outline

PYTHON = '''import pytest
from shop import parse

LIMITS = [11, 22]


def check(text, expected):
    assert parse(text) == expected


# Checks: An amount with two signs
# is refused.
# Grounds: "refuse anything else"
def test_signs():
    with pytest.raises(ValueError):
        parse("--5")


class TestA:
    # Checks: A comma parts thousands.
    # Grounds: works today
    def test_same(self):
        check("1,234", 1234)


class TestB:
    @pytest.mark.parametrize(
        "text", ["7", "8"]
    )
    def test_same(self, text):
        assert parse("""
a title
""" + text) in LIMITS
'''
JAVASCRIPT = """const { parse } = require('./shop')
describe('parse', () => {
  // Checks: Blanks are ignored.
  // Grounds: "trim it"
  it('trims a number', () => {
    expect(parse(' 41 ')).toBe(41)
  })
  it('keeps zero', () => {
    expect(parse('0')).toBe(0)
  })
})
"""
GO = """package shop

// Checks: Blanks are ignored.
// Grounds: "trim it"
func TestTrim(t *testing.T) {
\tif got := Parse(" 41 "); got != 41 {
\t\tt.Errorf("got %d", got)
\t}
}

func TestZero(t *testing.T) {
\tParse("0")
}
"""


def example(test, message, text=PYTHON, path="test_x.py"):
    return examples.of(test, plain_fault(message), path, Outline(text))


def test_the_call_under_a_with_is_shown_with_the_checkers_sentence_and_grounds():
    found = example("test_x.py::test_signs", "Failed: DID NOT RAISE\nat test_x.py:15")

    assert 'parse("--5")' in found["brief"] and "DID NOT RAISE" in found["brief"]
    assert found["source"].startswith("def test_signs") and "1,234" not in found["source"]
    assert found["says"] == "An amount with two signs is refused."
    assert found["grounds"] == '"refuse anything else"'


def test_a_failure_in_a_helper_shows_the_tests_input_and_the_helper():
    found = example("test_x.py::TestA::test_same", "assert 1 == 1234\nat test_x.py:8")

    assert found["brief"] == '`check("1,234", 1234)`: assert 1 == 1234'
    assert "def check(" in found["source"] and "a title" not in found["source"]
    assert found["grounds"] == "works today"


def test_tests_of_one_name_are_told_apart_and_bring_their_data():
    source = example("test_x.py::TestB::test_same[7]", "assert 0")["source"]

    assert all(part in source for part in ("LIMITS = [11, 22]", '["7", "8"]', "+ text) in"))
    assert "1,234" not in source


@pytest.mark.parametrize(
    ("test", "text"), [("x.test.js > parse > trims a number", JAVASCRIPT), ("shop::TestTrim", GO)]
)
def test_other_languages_are_read_alike(test, text):
    found = example(test, "got 0", text, "x")

    assert " 41 " in found["source"] and "0')" not in found["source"] + found["brief"]
    assert (found["says"], found["grounds"]) == ("Blanks are ignored.", '"trim it"')
    rest = Outline(text).without([test])
    assert " 41 " not in rest and "Checks" not in rest and "ero" in rest
    assert rest.count("{") == rest.count("}")


def test_a_class_goes_with_its_last_test():
    rest = Outline(PYTHON).without(["test_x.TestA.test_same", "test_x.py::test_signs"])

    names = [node.name for node in ast.parse(rest).body if hasattr(node, "name")]
    assert names == ["check", "TestB"]


@pytest.mark.parametrize(
    ("message", "disputed"),
    [
        ("Dispute 2: The plan allows it.", [False, True]),
        ("- **Dispute #1** - it never worked", [True, False]),
        ("I dispute test_b, since the plan allows it.", [False, True]),
        ("Dispute 1 and 2: The plan allows it.", [True, True]),
        ("Failure 2: I dispute this one.", [False, True]),
        ("Dispute 1: none, the test is right.", [False, False]),
        ("I do not dispute test_b. No disputes.", [False, False]),
        ("Mended both.\n```\nDispute 1: quoted\n```", [False, False]),
    ],
)
def test_a_dispute_is_tied_to_its_failure(message, disputed):
    failures = [{"test": f"t.py::{name}"} for name in ("test_a", "test_b")]

    repair_prompt.note_answers(failures, message, "")

    assert [each["disputed"] for each in failures] == disputed
    assert all(each["answer"] for each in failures)


def test_a_title_may_hold_brackets_and_quotes():
    text = "it('gives [] and doesn\\'t throw', () => {\n  f()\n})\nit('stays', () => {})\n"

    assert Outline(text).without(["gives [] and doesn't throw"]) == "it('stays', () => {})\n"


@pytest.mark.parametrize(
    ("path", "old", "new", "is_the_same"),
    [
        ("a.py", "def f():\n    return 1\n", 'def f():\n    "One."\n    return 1  # So.\n', True),
        ("a.py", 'q(\n    """age > 18"""\n)\n', 'q(\n    """age > 21"""\n)\n', False),
        ("a.js", "f(1)\ng()\n", "/* So. */\nf(1) // One.\n\ng()\n", True),
        ("a.js", "x = `a\nb`\n", "x = `a\n\nb`\n", False),
        ("a.go", "//go:embed a\nvar x string\n", "//go:embed b\nvar x string\n", False),
    ],
)
def test_a_change_of_comments_is_told_from_one_of_code(path, old, new, is_the_same):
    delta = Delta("modified", path, path, Blob(FILE, old), Blob(FILE, new), 1, 1)
    blobs = SimpleNamespace(read=lambda blob: blob.id.encode())

    assert comments.change_only_comments(delta, blobs) == is_the_same
