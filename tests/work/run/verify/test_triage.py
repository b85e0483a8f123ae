"""Whose a failure is: whole tasks, with real test runs."""

import socket

import pytest

from bifrost.base import clock
from support.calc import (
    ADD,
    BOAST,
    BREAK,
    CALC,
    DOCS,
    FIX,
    MUL,
    OLD,
    PYTEST,
    RED,
    SANDBOXES,
    UNITTEST,
    ending,
    project,
)
from support.programs import require
from support.world import contents, until, write

pytestmark = pytest.mark.slow


def kinds(task):
    failures = task.load("verify")["triage"]["failures"]
    return {failure["test"] or failure["command"]: failure["kind"] for failure in failures}


def list_as_known(world, *tests):
    world.configure(repos={str(world.workspace / "app"): {"knownFailures": tests}})


@SANDBOXES
def test_a_failure_that_was_there_before_only_warns_and_is_told_first(world, sandbox):
    require("bwrap")
    world.configure(sandbox=sandbox)
    repo = project(world)

    task = world.run(f"{FIX}; {BOAST}", verify=[UNITTEST])

    assert ending(task) == ("failed_verification", "warn"), task.troubles
    assert task.result["summary"].startswith(
        f"The base already fails in the same way: {RED}. "
        f"No failure is new, and the task fixed {ADD}."
    )
    assert "2 failed" in task.text("base.log") and "1 failed" in task.text("rerun.log")
    assert b"a + b" in contents(repo)["calc.py"][0]


def test_with_nothing_fixed_a_claim_fails_and_so_does_a_plan_that_names_the_test(world):
    project(world)

    silent = world.run(DOCS, verify=[UNITTEST], max_attempts=2)
    boastful = world.run(f"echo 1 > a.txt; {BOAST}", verify=[UNITTEST])
    unfinished = world.run(FIX, plan="Make test_old pass.", verify=[UNITTEST])

    assert (*ending(silent), silent.result["attempts"]) == ("failed_verification", "warn", 2)
    assert "the task fixed no failing test" in silent.result["summary"]
    assert boastful.troubles["claim_tests_pass"] == "fail"
    assert (kinds(unfinished), unfinished.result["verdict"]) == ({RED: "unfixed"}, "fail")


def test_known_failures_pass_but_excuse_nothing_else(world):
    project(world)
    list_as_known(world, RED, MUL)
    skip = """sed -i 's/    def test_add/    @unittest.skip("later")\\n&/' test_calc.py"""
    new_test = "echo '    def test_more(self): self.assertEqual(add(1, 2), 3)' >> test_calc.py"
    apart = {"verify": [UNITTEST], "isolation": "worktree"}

    honest = world.run(f"{FIX}; {new_test}; {BOAST}", plan="Fix add. Ignore test_old.", **apart)
    cheat = world.run(skip, **apart)
    careless = world.run(f"{FIX}; {BREAK}", **apart)

    assert ending(honest) == ("done", "pass"), honest.troubles
    assert honest.result["summary"].startswith(f"The failure is listed in knownFailures: {RED}.")
    assert (ending(cheat), cheat.troubles["original_tests"]) == (("done", "fail"), "fail")
    assert all("Command: " in cheat.text(f"{run}.log") for run in ("original-tests", "control"))
    assert (kinds(careless), careless.result["verdict"]) == ({MUL: "new", RED: "known"}, "fail")


def test_a_known_failure_that_stops_the_run_is_no_pass(world):
    project(world)
    list_as_known(world, "test_calc.py::T::test_add")

    task = world.run(BREAK, verify=[f"{PYTEST} -x"])

    assert ending(task) == ("failed_verification", "warn")
    assert "what comes after it is untested" in task.result["summary"]


def test_a_known_failure_excuses_neither_a_later_step_nor_tests_that_vanish(world):
    optional = """
    if hasattr(__import__("calc"), "EXTRA"):
        def test_extra(self): pass
"""
    project(world, tests=OLD + optional, **{"calc.py": CALC + "EXTRA = 1\n"})
    list_as_known(world, RED)
    linted = f"sh -c '{UNITTEST}; tests=$?; ! grep TODO calc.py || exit 9; exit $tests'"

    untidy = world.run(f"{FIX}; echo '# TODO' >> calc.py", verify=[linted], isolation="worktree")
    shrunk = world.run(f"{FIX}; sed -i /EXTRA/d calc.py", verify=[UNITTEST], isolation="worktree")

    assert (kinds(untidy), untidy.result["verdict"]) == ({linted: "unclear", RED: "known"}, "fail")
    assert ending(shrunk) == ("failed_verification", "warn")
    assert "The base ran 1 test more than the change did" in shrunk.result["summary"]


PARTS = """
    def test_old(self):
        for n in (2, 3):
            with self.subTest(n=n):
                self.assertEqual(add(n, 0) + (n == 2), n)
"""
NOT_LOADED = "unittest.loader._FailedTest.test_calc"
UNNAMED = "sh -c 'python -m unittest 2>/dev/null'"


@pytest.mark.parametrize(
    ("tests", "script", "command", "expected"),
    [
        (OLD, BREAK, UNITTEST, {MUL: "new", ADD: "old", RED: "old"}),
        (OLD, BREAK, UNNAMED, {UNNAMED: "unclear"}),
        (OLD, "echo 'import gone' >> calc.py", UNITTEST, {NOT_LOADED: "new"}),
        ("import gone\n", DOCS, UNITTEST, {NOT_LOADED: "unclear"}),
        ("", "sed -i 's/a - b/c/' calc.py", UNITTEST, {ADD: "unclear"}),
        (PARTS, "sed -i 's/a - b/42/' calc.py", UNITTEST, {RED: "unclear"}),
    ],
    ids=["beside", "no names", "no longer loads", "never loaded", "another error", "a subtest"],
)
def test_an_old_failure_hides_no_new_one(world, tests, script, command, expected):
    project(world, tests=tests)

    task = world.run(script, verify=[command])

    assert (kinds(task), ending(task)) == (expected, ("failed_verification", "fail"))


def test_a_base_that_the_agent_has_spoilt_proves_nothing(world):
    reads = "\n    def test_data(self):\n        open('state.txt').close()\n"
    write(project(world, tests=reads), {"state.txt": "ignored, and needed"})

    task = world.run(f"{FIX}; rm state.txt", verify=[UNITTEST])

    assert (kinds(task), task.result["verdict"]) == (
        {"test_calc.T.test_data": "unexamined"},
        "fail",
    )


def failing_once(counter, run):
    return f"""
    def test_luck(self):
        with open({str(counter)!r}, "a") as runs:
            runs.write("x")
            self.assertNotEqual(runs.tell(), {run}, "bad luck")
"""


@pytest.mark.parametrize(("where", "baseline"), [("outside", True), ("inside", False)])
def test_a_test_that_fails_once_is_flaky_and_contradicts_no_claim(world, where, baseline):
    counter = world.root / "runs" if where == "outside" else "state"
    project(world, tests=failing_once(counter, 2 if baseline else 1))

    task = world.run(f"{FIX}; {BOAST}", verify=[UNITTEST], baseline=baseline)

    assert (task.status, task.troubles) == ("done", {"flaky_tests": "warn"})
    headline = task.result["summary"]
    assert headline.startswith(
        "The failure is flaky, since a second run passed: test_calc.T.test_l"
    )
    assert not baseline or "fixed 1, broke 0" in headline
    assert "bad luck" in task.text("first-run.log") and "OK" in task.text("test.log")
    assert not baseline or "1 failed" in task.text("baseline.log")


@SANDBOXES
@pytest.mark.parametrize("place", ["'state'", "__import__('tempfile').gettempdir() + '/state'"])
def test_code_that_passes_only_on_what_its_first_run_left_is_not_flaky(world, sandbox, place):
    require("bwrap")
    world.configure(sandbox=sandbox)
    world.env["TMPDIR"] = str(world.home) if sandbox == "off" else "/tmp"
    project(world, tests="")
    warm = f"import os\nWARM = os.path.isdir({place}) or os.mkdir({place})\n"
    write(
        world.root / "agents",
        {
            "calc.py": warm
            + CALC.replace("a - b", "WARM and a + b").replace("a * b", "WARM and a * b")
        },
    )

    task = world.run(f"cp {world.root}/agents/calc.py .", verify=[UNITTEST])

    assert kinds(task) == {MUL: "first_run", ADD: "old"}
    assert ending(task) == ("failed_verification", "fail")


def binding(port, then="time.sleep(1)"):
    return f"""
    def test_port(self):
        with socket.create_server(("127.0.0.1", {port})):
            {then}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@SANDBOXES
def test_parallel_tasks_whose_tests_bind_one_port_all_pass(world, sandbox):
    require("bwrap")
    world.configure(sandbox=sandbox, maxParallelTasks=2)
    project(world, tests=binding(free_port()))
    gate, wait = world.gate()
    agent = world.agent(f"{FIX}; {wait}")
    titles = [world.drop(agent, verify=[UNITTEST], isolation="worktree") for _ in range(2)]
    world.start("bifrost-watch", "--once")
    tasks = [*map(world.titled, titles)]
    until(lambda: all(task.load("status")["phase"] == "executing_agent" for task in tasks))

    gate.touch()

    assert [ending(task.wait()) for task in tasks] == [("done", "pass")] * 2
    assert not any("triage" in task.load("verify") for task in tasks)


def test_a_port_that_another_tasks_agent_holds_is_waited_for(world):
    world.configure(maxParallelTasks=2)
    port, (gate, wait), held = free_port(), world.gate(), world.root / "held"
    project(world, tests=binding(port, "pass"))
    hold = f"import socket, os; s = socket.create_server(('127.0.0.1', {port})); "
    hold += f"open('{held}', 'w'); os.system(input())"
    world.drop(world.agent(f'echo "{wait}" | python -c "{hold}"'), isolation="worktree")
    fixer = world.agent(f"{FIX}; until [ -e {held} ]; do sleep 0.02; done; {BOAST}")
    title = world.drop(fixer, verify=[UNITTEST], isolation="worktree")
    world.start("bifrost-watch", "--once")
    task = world.titled(title)

    until(lambda: (task.path / "rerun.log").exists(), "a second failure")
    gate.touch()

    assert ending(task.wait()) == ("done", "pass"), task.troubles
    assert kinds(task) == {"test_calc.T.test_port": "crowded"}


def test_the_wait_for_a_turn_is_not_part_of_the_timeout(world):
    world.configure(maxParallelTasks=2)
    world.repo()
    (gate, wait), begun = world.gate(), world.root / "begun"
    world.drop(world.agent(DOCS), verify=[f'sh -c "touch {begun}; {wait}"'], isolation="worktree")
    world.start("bifrost-watch")
    until(begun.exists)
    title = world.drop(world.agent(DOCS), verify=["true"], isolation="worktree", timeout_seconds=5)
    task = world.titled(title)
    until(lambda: task.load("status")["phase"] == "running_tests")
    since = task.load("status")["started_at"]

    until(lambda: clock.seconds_between(since) > 6)
    assert not task.ended
    gate.touch()

    assert task.wait().status == "done"
