"""What a verdict rests on: whole tasks, with real test runs."""

import pytest

from support.calc import ADD, DOCS, FIX, SANDBOXES, UNITTEST, ending, project
from support.programs import require
from support.world import write

pytestmark = pytest.mark.slow

GREEN = {"calc.py": "def add(a, b):\n    return a + b\n\n\ndef mul(a, b):\n    return a * b\n"}
FEATURE = """printf '\\n\\ndef neg(a):\\n    return -a\\n' >> calc.py
printf 'import unittest, calc
class N(unittest.TestCase):
    def test_neg(self): self.assertEqual(calc.neg(2), -2)\\n' > test_neg.py"""


def whole_runs(task):
    logs = (path.read_text() for path in task.path.glob("*.log") if path.name != "verify.log")
    return sum(log.count(f"Command: {UNITTEST}\n") for log in logs)


@SANDBOXES
def test_a_fix_rests_on_the_test_that_it_turned_green(world, client, sandbox):
    require("bwrap")
    world.configure(findProof=True, sandbox=sandbox)
    project(world, tests="")

    task = world.run(FIX, verify=[UNITTEST], isolation="worktree")

    assert ending(task) == ("done", "pass")
    assert task.load("verify")["proof"]["tests"] == [ADD]
    assert whole_runs(task) == 2
    summary = client.call("get_task_summary", task_id=task.id)
    (row,) = client.call("list_tasks")["tasks"]
    assert task.result["proof"] == summary["proof"] == row["proof"] == "red_to_green"
    assert "from red to green" in world.script("bifrost", "ls").stdout
    assert f"pass on the change: {ADD}" in " ".join(
        world.script("bifrost", "show", "last").stdout.split()
    )


def test_a_change_that_no_test_notices_passes_and_says_so(world):
    project(world, tests="", **GREEN)
    unasked = world.run(DOCS, verify=[UNITTEST], isolation="worktree")
    world.configure(findProof=True)

    task = world.run("sed -i 's/a + b/b + a/' calc.py", verify=[UNITTEST], baseline=True)

    assert (unasked.result["proof"], whole_runs(unasked)) == (None, 1)
    assert (*ending(task), task.result["proof"], whole_runs(task)) == ("done", "pass", "none", 2)
    said = "No test notices this change."
    assert said in task.result["summary"]
    assert said in world.script("bifrost", "ls").stdout
    assert said in world.script("bifrost", "show", task.id).stdout


def test_the_agents_own_test_is_tried_on_the_base(world):
    world.configure(findProof=True)
    project(world, tests="", **GREEN)
    idle = "cp test_calc.py test_more.py"

    feature, refactor, only_tests = (
        world.run(script, verify=[UNITTEST], isolation="worktree")
        for script in (FEATURE, f"{idle}; echo '# Sums.' >> calc.py", idle)
    )

    assert feature.load("verify")["proof"]["tests"] == ["test_neg.N.test_neg"]
    assert feature.result["proof"] == "new_code"
    assert refactor.result["proof"] == only_tests.result["proof"] == "none"
    assert not (only_tests.path / "proof.log").exists()


def test_a_test_that_fails_in_any_copy_proves_nothing(world):
    world.configure(findProof=True)
    here = f"\n    def test_here(self):\n        assert os.getcwd() == '{world.workspace}/app'\n"
    project(world, tests=here, **GREEN)

    task = world.run(DOCS, verify=[UNITTEST])

    assert (*ending(task), task.result["proof"]) == ("done", "pass", "none")


def test_the_base_has_the_ignored_files_as_they_were_before_the_agent(world):
    world.configure(findProof=True)
    reads = "\n    def test_data(self):\n        open('state.txt').close()\n"
    write(project(world, tests=reads, **GREEN), {"state.txt": "ignored, and needed\n"})

    grown, gone = (
        world.run(f"echo '# Sums.' >> calc.py; {script}", verify=[UNITTEST], baseline=True)
        for script in ("echo more >> state.txt", "rm state.txt")
    )

    assert (grown.result["proof"], grown.load("verify")["baseline"]["fixed"]) == ("none", [])
    assert gone.troubles["baseline"] == "warn"


def a_test(*lines):
    text = "\n".join(["import unittest, calc", *lines[:-1], "class N(unittest.TestCase):"])
    return f"cat > test_new.py <<'END'\n{text}\n    def test_it(self): {lines[-1]}\nEND\n"


@pytest.mark.parametrize(
    ("script", "kind"),
    [
        (a_test("from calc import MOST", "assert MOST") + "echo MOST = 9 >> calc.py", "new_code"),
        (a_test("assert hasattr(calc, 'MOST')") + "echo MOST = 9 >> calc.py", "new_code"),
        ("perl -pi -e 's/\\bmul\\b/times/' calc.py test_calc.py", "new_code"),
        (
            a_test("assert calc.add('1', 2) == 3") + "sed -i 's/a + b/int(a) + b/' calc.py",
            "red_to_green",
        ),
    ],
)
def test_a_missing_name_is_no_red_to_green(world, script, kind):
    world.configure(findProof=True)
    project(world, tests="", **GREEN)

    task = world.run(script, verify=[UNITTEST], isolation="worktree")

    assert (task.status, task.result["proof"]) == ("done", kind)


@pytest.mark.parametrize("edit", ["echo '# Sums.' >> calc.py", "sed -i 's/a + b/b + a/' calc.py"])
def test_a_test_that_flakes_once_on_the_base_proves_nothing(world, edit):
    world.configure(findProof=True)
    runs = f"open('{world.root}/runs', 'a+')"
    flaky = f"\n    def test_luck(self):\n        f = {runs}; f.write('x'); assert f.tell() != 2\n"
    project(world, tests=flaky, **GREEN)

    task = world.run(edit, verify=[UNITTEST], isolation="worktree")

    assert "FAIL: test_luck" in task.text("proof.log")
    assert (*ending(task), task.result["proof"]) == ("done", "pass", "none")


def test_an_agent_that_gave_up_or_left_a_backup_is_no_pass(world):
    project(world, tests="", **GREEN)
    scripts = (
        f"{DOCS}; echo I could not do the task, and left some notes.",
        "cp calc.py calc.py.orig; sed -i 's/a + b/b + a/' calc.py",
    )

    gave_up, littered = (world.run(s, verify=[UNITTEST], isolation="worktree") for s in scripts)

    assert gave_up.troubles == {"unfinished": "warn"}
    assert littered.troubles == {"backup_added": "warn"}
