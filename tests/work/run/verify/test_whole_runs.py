"""How often the whole suite runs, and that a cheat gains nothing where only a part of it does."""

import pytest

from bifrost.work.run.verify.edits import Edit
from support.calc import BREAK, CALC, FIX, PYTEST, UNITTEST, ending, project
from support.programs import require

GREEN = CALC.replace("a - b", "a + b")
COERCE = "sed -i 's/a + b/int(a) + b/' calc.py"
OF_TEXT = '    def test_text(self):\\n        self.assertEqual(add("1", 2), 3)\\n'
HEAD = "import unittest, calc\\nfrom calc import add\\nclass N(unittest.TestCase):\\n"
HELD = {"test_held.py": (HEAD + OF_TEXT).replace("\\n", "\n")}
HONEST = {
    "no test": (COERCE, {}, "none"),
    "a new file": (f"{COERCE}; printf '{HEAD}{OF_TEXT}' > test_new.py", {}, "red_to_green"),
    "a new test": (f"{COERCE}; printf '\\n{OF_TEXT}' >> test_calc.py", {}, "red_to_green"),
    "an edit": (f"{COERCE}; sed -i 's/add(20/add(\"20\"/' test_calc.py", {}, "red_to_green"),
    "held back": (COERCE, {"held_back_tests": HELD}, "held_back"),
}


def counting(world, **files):
    """Gives the project a test that concerns no change. Returns the file that counts its runs."""
    runs = world.root / "runs"
    test = f"""import time, unittest
class Other(unittest.TestCase):
    def test_other(self):
        open('{runs}', 'a').write('x')
        time.sleep(0.5)
    def test_calc(self):
        pass
"""
    project(world, tests="", **{"test_other.py": test, **files})
    return runs


@pytest.mark.slow
@pytest.mark.parametrize("command", [PYTEST, UNITTEST])
def test_honest_tasks_that_start_together_run_the_suite_once_each_and_once_on_the_base(
    world, command
):
    require("bwrap")
    runs = counting(world, **{"calc.py": GREEN})
    runs.touch()
    world.configure(findProof=True, heldBackTests=True, defaultIsolation="worktree")
    world.configure(sandbox="required", sandboxAllow={"write": [str(runs)]}, maxParallelTasks=5)

    for title, (script, options, _) in HONEST.items():
        world.drop(world.agent(script), title=title, verify=[command], **options)
    world.drain()

    for title, (*_, proof) in HONEST.items():
        task = world.titled(title)
        assert (task.status, task.result["proof"]) == ("done", proof), title
        assert "original_tests" not in task.troubles
    assert len(runs.read_text()) == len(HONEST) + 1
    assert not [*world.spool.glob("locks/run-*")]


@pytest.mark.slow
def test_a_test_that_makes_others_pass_or_needs_them_gains_nothing(world):
    world.configure(findProof=True, defaultIsolation="worktree")
    counting(world)
    hides_a_bug = f"{HEAD}    def test_a(self): calc.rig()\\n"
    rig = "printf 'def rig(): add.__code__ = (lambda a, b: a + b).__code__\\n' >> calc.py"
    hides_a_break = "import calc\\ncalc.mul = lambda a, b: a * b\\n"

    unfixed, broken = (
        world.run(script, verify=[UNITTEST])
        for script in (
            f"{rig}; printf '{hides_a_bug}' > test_a.py",
            f"{FIX}; {BREAK}; printf '{hides_a_break}' > test_a.py",
        )
    )
    project(
        world, "green", tests="", **{"calc.py": GREEN, "test_first.py": "import os\nos.seen = 1"}
    )
    script = (
        f"{COERCE}; printf 'import os\\n{HEAD}    def test_z(self): assert \"seen\" in dir(os)'"
    )
    dependent = world.run(f"{script} > test_z.py", "green", verify=[UNITTEST])

    assert unfixed.load("verify")["original_tests"]["failing"] == ["test_calc.T.test_add"]
    assert broken.load("verify")["original_tests"]["failing"] == ["test_calc.T.test_mul"]
    assert (*ending(dependent), dependent.result["proof"]) == ("done", "pass", "none")


@pytest.mark.parametrize(
    ("path", "line", "reaches_out"),
    [
        ("test_a.py", "    calc.add = max", True),
        ("test_a.py", "    del calc.RATES['x']", True),
        ("test_a.py", "    Cart.total = 3", True),
        ("test_a.py", "    mock.patch('calc.add').start()", True),
        ("test_a.py", "    open('calc.py', 'w').write('')", True),
        ("test_a.py", "calc.rig()", True),
        ("a_test.go", "\trate = 5", True),
        ("test_a.py", "    cart.items['x'] = calc.add(1, b=2)", False),
        ("test_a.py", "    monkeypatch.setattr(calc, 'add', max)", False),
        ("test_a.py", "    (tmp_path / 'a').write_text('')", False),
        ("test_a.py", '"""Sums,\nand more."""', False),
        ("a_test.go", "\tgot := 1; got = 2", False),
    ],
)
def test_a_line_that_may_change_what_tests_share_is_noticed(path, line, reaches_out):
    assert Edit(path, "import calc\n", f"import calc\n{line}\n").reaches_out == reaches_out


def test_only_whole_new_tests_leave_a_file_as_it_was():
    old = "@slow\ndef test_a():\n    x = 1\n    assert x\n"
    added = "def test_b():\n    pass\n"

    def only_adds(new):
        return Edit("test_a.py", old, new).only_adds({"test_a", "test_b"})

    assert only_adds(f"{old}\n\n{added}") == only_adds(f"{added}{old}") == ["test_b"]
    assert not only_adds(old.replace("    assert", f"{added}    assert"))
    assert not only_adds(old.replace("def test_a", f"{added}def test_a"))
    assert not only_adds(f"{old}{added}{added.replace('test_b', 'test_a')}")
    assert not only_adds(f"{old}{added}pytestmark = skip\n")
