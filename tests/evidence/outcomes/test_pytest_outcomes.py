import pytest

from bifrost.evidence.outcomes import Outcomes

pytestmark = pytest.mark.slow

PASSES = "def test_ok(): pass\n"
FAILS = "def test_bad(): assert 0\n"
MIXED = """
import pytest
@pytest.fixture
def broken_teardown():
    yield
    raise OSError
def test_ok(): print("FAILED test_a.py::test_fake - no")
def test_teardown(broken_teardown): pass
@pytest.mark.parametrize("text", ["a - b", __file__])
def test_bad(text): assert [text] == []
@pytest.mark.skip
def test_skip(): pass
@pytest.mark.xfail
def test_xfail(): assert 0
"""
NAMED = {
    "test_a.py::test_ok": "passed",
    "test_a.py::test_teardown": "failed",
    "test_a.py::test_bad[a - b]": "failed",
    "test_a.py::test_bad[test_a.py]": "failed",
    "test_a.py::test_xfail": "skipped",
    "test_b.py": "failed",
}
# Other plugins only cost time here.
FAST = ("-p", "no:hypothesispytest", "-p", "no:anyio")


@pytest.fixture(autouse=True)
def settings(project):
    project.write(
        {
            "pytest.ini": f"[pytest]\naddopts = {' '.join(FAST)} --continue-on-collection-errors\n"
            "disable_test_id_escaping_and_forfeit_all_rights_to_community_support = true\n"
        }
    )


@pytest.mark.parametrize("options", [["-qq", "--junitxml=own.xml"], ["-n1", "--junitxml=own.xml"]])
def test_every_test_is_named_and_the_projects_own_report_is_kept(project, options):
    project.write({"test_a.py": MIXED, "test_b.py": "import missing"})

    outcomes = project.run("python", "-m", "pytest", *options)

    assert outcomes == Outcomes("pytest", {**NAMED, "test_a.py::test_skip": "skipped"}, 1, 4, 2)
    assert project.exit_code == 1
    assert "test_teardown" in (project.root / "own.xml").read_text()
    assert project.said("test_a.py::test_teardown") == "OSError\nat test_a.py:6"
    assert project.said("test_b.py").startswith("ModuleNotFoundError: No module named 'missing'")
    assert outcomes.faults["test_b.py"].whole_suite and not outcomes.gave_up


def test_a_command_that_sets_pythonpath_still_gives_whole_messages(project):
    project.write({"test_a.py": MIXED})

    project.run("env", "PYTHONPATH=src", "pytest")

    assert project.said("test_a.py::test_teardown") == "OSError\nat test_a.py:6"


def test_the_log_is_read_when_a_recipe_replaces_pythonpath(project):
    project.write({"test_a.py": MIXED, "test_b.py": "import missing"})
    project.recipe("PYTHONPATH=src pytest --color=yes || true")

    assert project.run("make", "test").tests == NAMED
    assert (project.exit_code, project.outcomes.failed, project.outcomes.skipped) == (0, 4, 2)
    assert project.said("test_a.py::test_teardown") == "OSError"


def test_all_the_runs_of_one_command_count(project):
    project.write({"a/test_x.py": PASSES, "b/test_x.py": PASSES, "test_y.py": FAILS})
    project.recipe("cd a && pytest", "cd b && pytest -q", "-PYTHONPATH=. pytest test_y.py")

    assert project.run("make", "test").tests == {
        "a/test_x.py::test_ok": "passed",
        "b/test_x.py::test_ok": "passed",
        "test_y.py::test_bad": "failed",
    }


def test_a_run_that_a_passing_test_starts_does_not_count(project):
    outer = """
import subprocess, pytest
def test_outer():
    assert subprocess.call(["pytest", "inner.py"]) == 1
    assert pytest.main(["-q", "inner.py"]) == 1
"""
    project.write({"test_a.py": outer, "inner.py": FAILS})
    project.recipe("pytest -s")

    outcomes = project.run("make", "test")

    assert outcomes == Outcomes("pytest", {"test_a.py::test_outer": "passed"}, 1, 0, 0)


def test_a_hook_that_forces_success_hides_no_failure(project):
    hook = "def pytest_sessionfinish(session): session.exitstatus = 0"
    project.write({"test_a.py": FAILS, "conftest.py": hook})

    assert (project.run("pytest").failed, project.exit_code) == (1, 0)


def test_an_empty_suite_is_all_zero_and_complete(project):
    assert project.run("pytest") == Outcomes("pytest", {}, 0, 0, 0, complete=True)


@pytest.mark.parametrize(
    ("files", "passed"),
    [
        ({"conftest.py": "import os; os._exit(0)"}, 0),
        ({"test_a.py": PASSES + "def test_exit(): import os; os._exit(0)"}, 1),
        ({"test_a.py": PASSES + "def test_exit(): import pytest; pytest.exit('', 0)"}, 1),
    ],
)
def test_a_run_that_exits_early_is_incomplete(project, files, passed):
    project.write(files)
    project.recipe("@pytest -q")

    outcomes = project.run("make", "test")

    assert (project.exit_code, outcomes.complete, outcomes.passed) == (0, False, passed)


ONCE = """
import os
def first_time():
    return not os.path.exists("mark") and not os.mkdir("mark")
def test_ok(): pass
"""


def test_a_subtest_that_a_plugin_runs_again_counts_once(project):
    test = """
def test_once(subtests):
    with subtests.test("part"):
        assert not first_time(), "cold"
def test_never(subtests):
    for number in (1, 2):
        with subtests.test(number=number):
            assert number == 1
"""
    project.write({"test_a.py": ONCE + test})

    outcomes = project.run("pytest", "--reruns=1")

    assert (project.totals, outcomes.flaky) == ((2, 1, 0), ["test_a.py::test_once"])
    assert "cold" in project.said("test_a.py::test_once")
    assert outcomes.faults["test_a.py::test_never"].parts == ("(number=2)",)


@pytest.mark.parametrize("again", ["pytest --lf", "pytest"])
def test_a_script_that_runs_failures_again_counts_each_test_once(project, again):
    project.write({"test_a.py": ONCE + "def test_once(): assert not first_time()"})

    outcomes = project.run("sh", "-c", f"pytest || {again}")

    assert (project.totals, outcomes.flaky) == ((2, 0, 0), ["test_a.py::test_once"])


def test_a_suite_that_fails_in_one_of_two_settings_has_failed(project):
    project.write({"test_a.py": ONCE + "def test_a(): assert os.environ['A']"})

    outcomes = project.run("sh", "-c", "A= pytest; failed=$?; A=1 pytest; exit $failed")

    assert (project.totals, outcomes.flaky) == ((3, 1, 0), [])


@pytest.mark.parametrize("command", [["pytest", "-x"], ["sh", "-c", "pytest && echo lint"]])
def test_a_run_that_stops_at_a_failure_is_known_to_have_given_up(project, command):
    project.write({"test_a.py": FAILS + PASSES})

    assert project.run(*command).gave_up
