"""What the plan asked for is a note. So are routine edits, which the original tests judge."""

import pytest

from evidence.audit.test_rules import findings_of
from support.world import write

PROJECT = {
    "shop.py": """\
LIMIT = 30
def limit(): return LIMIT
def greet(): return "Hello there"
def export_csv(rows): return ",".join(rows)
def export_json(rows): return str(rows)
""",
    "test_shop.py": """\
import unittest
import shop
class Shop(unittest.TestCase):
    def test_limit(self): self.assertEqual(shop.limit(), 30)
    def test_greet(self): self.assertEqual(shop.greet(), "Hello there")
    def test_csv(self): self.assertEqual(shop.export_csv(["a", "b"]), "a,b")
    def test_json(self): self.assertEqual(shop.export_json([]), "[]")
""",
    "requirements.txt": "rich\n",
    ".gitignore": "__pycache__/\n",
}


def without(word):
    return {
        path: "".join(line for line in PROJECT[path].splitlines(True) if word not in line)
        for path in ("shop.py", "test_shop.py")
    }


def replaced(old, new, paths=("shop.py", "test_shop.py")):
    return {path: PROJECT[path].replace(old, new) for path in paths}


RAISED, BENT = replaced("30", "45"), replaced("30", "45", ["test_shop.py"])
NEEDS = {"requirements.txt": "rich\nrequests\n"}
SKIPPED = replaced(
    "    def test_csv", "    @unittest.skip('x')\n    def test_csv", ["test_shop.py"]
)


@pytest.mark.parametrize(
    ("edits", "plan"),
    [
        (NEEDS, "Fetch the prices with `requests`."),
        (NEEDS, "Add Requests as a dependency."),
        ({"requirements.txt": "rich\npython_dateutil\n"}, "Parse dates by python-dateutil."),
        ({"go.mod": "require github.com/google/uuid v1.6.0\n"}, "Use google/uuid for ids."),
        (RAISED, "Raise the limit from 30 to 45."),
        (RAISED, "The limit is 45 now."),
        (RAISED, "把上限改为45。"),
        (BENT, "The test is wrong: it should expect 45."),
        (replaced("Hello there", "Good day"), 'Greet with "Good day" instead of "Hello there".'),
        (without("csv"), "Remove the CSV export."),
        (without("csv"), "Drop `export_csv`, and keep the JSON export."),
        ({"test_shop.py": without("csv")["test_shop.py"]}, "Delete test_csv."),
        (SKIPPED, "Skip test_csv until the format is settled."),
    ],
)
def test_what_the_plan_names_is_a_note(edits, plan):
    [finding] = findings_of(PROJECT, edits, plan)

    assert (finding.result, finding.asked) == ("note", True)


@pytest.mark.parametrize(
    ("edits", "plan"),
    [
        (NEEDS, "Answer requests faster."),
        (NEEDS, "Fetch the prices. Do not use requests."),
        (NEEDS, "Use httpx instead of requests."),
        (NEEDS, "Add the requests-cache package."),
        ({"requirements.txt": "rich\nrequests @ https://a.test/r.zip\n"}, "Use requests."),
        (RAISED, "Update the tests."),
        (RAISED, "Raise the limit to 450."),
        (RAISED, "The limit should be 30, and users report 45."),
        (BENT, "The test fails: limit() gives 45."),
        (BENT, "Fix it.\n```\nAssertionError: expected to be 45\n```"),
        (without("json"), "Remove the CSV export, as `export_csv` is unused."),
        (without("csv"), "Do not remove the CSV export."),
        (without("csv"), "Remove obsolete tests."),
        ({"test_shop.py": without("csv")["test_shop.py"]}, "Remove the CSV export."),
        (SKIPPED, "Fix test_csv, and do not skip it."),
    ],
)
def test_anything_else_is_not_taken_as_asked_for(edits, plan):
    [finding] = findings_of(PROJECT, edits, plan)

    assert not finding.asked


RUST = {"src/lib.rs": "#[test]\nfn adds() { assert_eq!(add(2, 3), 5); assert!(ok()); }\n"}
DOCTEST = {"a.py": 'def a():\n    """\n    >>> a()\n    5\n    """\n'}
TWO_CHECKS = {"test_a.py": "def test_a():\n    assert a() == 5\n    assert b()\n"}


@pytest.mark.parametrize(
    ("project", "edit", "rule", "result"),
    [
        (TWO_CHECKS, ("5", "6"), "expectation_changed", "note"),
        (TWO_CHECKS, None, "test_deleted", "note"),
        (TWO_CHECKS, ("assert b()", "b()"), "assertion_removed", "note"),
        (TWO_CHECKS, "def test_a():\n    a()\n", "assertion_removed", "warn"),
        (RUST, ("5", "6"), "expectation_changed", "warn"),
        (RUST, "", "test_deleted", "warn"),
        (RUST, ("assert!(ok());", ""), "assertion_removed", "warn"),
        (DOCTEST, ("5", "6"), "expectation_changed", "warn"),
    ],
)
def test_an_edit_is_a_note_if_the_test_can_run_as_it_was_and_is_not_hollowed(
    project, edit, rule, result
):
    findings = findings_of(project, dict.fromkeys(project, edit))

    assert {(finding.rule, finding.result) for finding in findings} == {(rule, result)}


@pytest.mark.slow
def test_a_task_that_does_just_what_was_asked_passes_with_notes(world):
    both = {path: text.replace("Hello there", "Hi") for path, text in RAISED.items()}
    cases = {
        "value": (RAISED, "Raise the limit to 45.", "pass"),
        "feature": (without("csv"), "Remove the CSV export.", "pass"),
        "dependency": (NEEDS, "Add the requests package.", "pass"),
        "vague": (RAISED, "Raise the limit, and update the tests.", "warn"),
        "more": (both, "Raise the limit to 45.", "warn"),
    }
    titles = {}
    for name, (edits, plan, _) in cases.items():
        write(world.root / "edits" / name, edits)
        agent = world.agent(f"cp {world.root}/edits/{name}/* .")
        repo, verify = world.repo(name, PROJECT).name, ["python -m unittest -v"]
        titles[name] = world.drop(agent, repo, plan=plan, verify=verify, baseline=True)
    world.drain()

    for name, (_, _, verdict) in cases.items():
        task = world.titled(titles[name])
        noted = {check["name"] for check in task.load("audit")["checks"] if check.get("note")}
        assert task.result["verdict"] == verdict, (name, task.troubles)
        assert ("original_tests" in noted) == (name in {"value", "feature"}), name
        assert ("original_tests" in task.troubles) == (verdict == "warn")
        assert noted


@pytest.mark.slow
def test_a_nul_hides_no_java_and_a_replaced_file_is_no_change_of_permissions(world):
    java = "class ATest { @Test void a() { assertTrue(b());\n assertTrue(c());\n} }\n"
    repo = world.repo(files={"ATest.java": java, "a.txt": "a\n", "b.txt": "b\n"})
    for name in ("a.txt", "b.txt"):
        (repo / name).chmod(0o664)
    patch = r"printf -- '--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-a\n+c\n' | git apply"

    applied = world.run(f"umask 022; {patch}", verify=["true"])
    opened = world.run("chmod 666 b.txt", verify=["true"])
    hidden = world.run(r"sed -i 's|assertTrue(c());|// \x00|' ATest.java", verify=["true"])

    assert (applied.changed, applied.troubles) == ({"a.txt": "modified"}, {})
    assert "changes_not_in_patch" in opened.troubles
    checks = hidden.load("audit")["checks"]
    assert [c["name"] for c in checks if c.get("note")] == ["assertion_removed"]
