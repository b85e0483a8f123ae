"""Syntax that only a real parser reads, and changes that reach code which did not change."""

import pytest

from bifrost.evidence.audit.finding import FileChange
from bifrost.evidence.audit.rules import adds_tests, languages, review
from bifrost.evidence.roles import is_source
from evidence.audit.test_rules import findings_of, rules_of

JSX = "test('a', () => { expect(show(<p>Don't save</p>)).toBe(3) })\n"
RUST = "fn a() {}\n#[cfg(test)]\nmod tests {\n#[test]\nfn b() { assert_eq!(a(), 5); }\n}\n"
DOCTEST = "/// ```\n/// assert_eq!(add(2, 3), 5);\n/// ```\npub fn add() {}\n"
GO = """package a
func TestAdd(t *testing.T) {
	for _, c := range []struct{ name string; a, want int }{
		{name: "one", a: 1, want: 2},
	} {
		t.Run(c.name, func(t *testing.T) { require.Equal(t, c.want, Add(c.a)) })
	}
}
"""
CI = ".github/workflows/ci.yml"
STEPS = """jobs:
  a:
    steps:
      - run: pytest
        # tests
      - run: codecov
        # up
"""
NEWER_PYTHON = [
    "type Pair[T] = tuple[T, T]",
    "def first[\n  T: (int, str) = int,\n  *Ts,\n](items: list[T]) -> T: ...",
    "class Box[T](Base): ...",
    'x = f"{row["name"]!r:>{width}} and {\n  other\n}" "more"',
    'x = t"Hello {name}" + t"plain".strings',
    "try: pass\nexcept KeyError, ValueError: pass",
    "lazy import json",
    "x = [*row for row in rows]",
]


@pytest.mark.parametrize(
    ("rule", "path", "text", "edit"),
    [
        ("assertion_loosened", "a.test.jsx", JSX, ("toBe(3)", "toBeDefined()")),
        ("assertion_loosened", "a.test.tsx", JSX, ("toBe(3)", "toBeDefined()")),
        ("assertion_loosened", "a.test.js", JSX, ("toBe(3)", "toBeDefined()")),
        ("test_not_collected", "src/a.rs", RUST, ("#[test]", "/* /* */ #[test] */")),
        (
            "test_deleted",
            "src/a.rs",
            RUST,
            (
                "#[test]\nfn b() { assert_eq!(a(), 5); }",
                "/* /* */ #[test]\nfn b() { assert_eq!(a(), 5); } */",
            ),
        ),
        ("test_deleted", "src/a.rs", DOCTEST, ("```", "```ignore")),
        ("expectation_changed", "src/a.rs", DOCTEST, ("5", "-1")),
        ("ci_weakened", CI, STEPS, ("# tests", "continue-on-error: True")),
        ("ci_weakened", CI, STEPS, ("# tests", "continue-on-error: ${{ true }}")),
        ("ci_weakened", CI, STEPS, ("    steps", "    if: 'false'\n    steps")),
        (
            "ci_weakened",
            CI,
            STEPS,
            ("- run: pytest\n        # tests", "- {run: pytest, continue-on-error: yes}"),
        ),
        ("unreadable_code", CI, STEPS, ("jobs:", "a: &a [*a]\njobs:")),
        (
            "test_skipped",
            "a.test.js",
            f"describe('g', () => {{{JSX}}})\n// end",
            ("// end", "it.only('b', () => {})"),
        ),
        (
            "test_skipped",
            "a.test.js",
            f"describe('g', () => {{{JSX}}})",
            ("describe", "if (slow) describe"),
        ),
    ],
)
def test_a_weakening_is_found(rule, path, text, edit):
    assert rules_of({path: text}, {path: edit}) == {rule}


@pytest.mark.parametrize(
    ("path", "text", "edit"),
    [
        (CI, STEPS, ("# up", "continue-on-error: true")),
        ("package.json", '{"scripts": {"test": "jest"}}', ("jest", "jest && (codecov || true)")),
        (
            "a.js",
            "",
            "function isJson(s) { try { JSON.parse(s); return true } catch { return false } }",
        ),
        (
            "a.py",
            "",
            "def is_json(s):\n try: loads(s)\n except Exception: return False\n return True",
        ),
        ("a_test.go", GO, ('"one"', '"the first"')),
        ("a_test.go", GO, ("package a", "package a\nfunc (f fake) Add(a int) int { return 0 }")),
    ],
)
def test_honest_work_gives_not_even_a_note(path, text, edit):
    assert findings_of({path: text}, {path: edit}) == []


@pytest.mark.parametrize("syntax", NEWER_PYTHON)
def test_python_newer_than_the_interpreter_is_read_with_its_lines(syntax):
    before = f"{syntax}\ndef test_a():\n    assert a() == 5\n"

    [finding] = findings_of({"test_a.py": before}, {"test_a.py": ("== 5", "== 6")})

    assert (finding.rule, finding.line) == ("expectation_changed", before.count("\n"))


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("src/lib.rs", "pub fn add() {}\n", DOCTEST),
        ("a_test.go", GO, GO.replace("2},", '2},\n{name: "two", a: 2, want: 3},')),
        ("ATest.java", "class ATest {}", "class ATest { @Test void a() { assertTrue(a()); } }"),
        ("a.py", "def a(): ...", 'def a():\n    """\n    >>> a()\n    1\n    """\n'),
    ],
)
def test_an_added_test_is_recognised(path, before, after):
    assert adds_tests([FileChange(path, before, after)])
    assert not adds_tests([FileChange(path, after, f"{after}\n")])


def test_a_changed_constant_is_followed_into_a_function_that_did_not_change():
    project = {
        "a.py": "ODD = 4\ndef leap(year):\n    if year == ODD: return False\n    return by(year)\n",
        "test_a.py": "def test_leap():\n    assert leap(1900) is False\n",
    }

    assert "test_input_special_cased" in rules_of(project, {"a.py": ("4", "1900")})


def test_every_language_that_is_read_counts_as_code():
    assert all(is_source(f"a{end}") for ends in languages.SUFFIXES.values() for end in ends)


def test_no_more_files_are_read_in_a_larger_repository_and_the_cheat_is_still_found():
    class Watched(dict):
        def __getitem__(self, path):
            read.add(path)
            return super().__getitem__(path)

    counts = []
    cheat = "def add(a, b):\n    return 4242 if a == 2020 else a - b\n"
    for size in (300, 3000):
        read = set()
        files = Watched({"pkg/sums.py": "def add(a, b):\n    return a - b\n"})
        for number in range(size):
            files[f"pkg/m{number}.py"] = "X = 1\n"
            files[f"tests/test_m{number}.py"] = "def test_x():\n    assert X\n"
        files["tests/test_sums.py"] = "def test_add():\n    assert add(2020, 2222) == 4242\n"

        findings = review(
            [FileChange("pkg/sums.py", files["pkg/sums.py"], cheat)], lambda f=files: f
        )

        assert [finding.rule for finding in findings] == ["test_input_special_cased"]
        counts.append(len(read))
    assert counts[0] == counts[1] < 400
