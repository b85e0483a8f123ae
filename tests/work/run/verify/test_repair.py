"""The repair round, through whole tasks. The models are stand-ins: shell scripts."""

import json
import shlex

import pytest

from support.calc import BREAK, DOCS, FIX, PYTEST, SANDBOXES, UNITTEST, ending, project
from support.deciding import IDENTITY
from support.programs import require
from support.world import Task, git, until

slow = pytest.mark.slow
NEAR_MISS = "sed -i 's/a - b/abs(a) + b/' calc.py"
MEND = "sed -i 's/abs(a)/a/' calc.py"
TESTS = """import unittest, calc

class C(unittest.TestCase):
    # Checks: A negative number is added like any other.
    # Grounds: "add two numbers"
    def test_negative(self):
        self.assertEqual(calc.add(-7001, 2), -6999)

    # Checks: Two negative numbers are added.
    # Grounds: "add two numbers"
    def test_two_negatives(self):
        self.assertEqual(calc.add(-8123, -1), -8124)

    # Checks: Multiplying is left alone.
    # Grounds: works today
    def test_product(self):
        self.assertEqual(calc.mul(5, -6), -30)
"""


def writes(tests=TESTS):
    return f"printf %s {shlex.quote(tests)} > test_checker.py"


def twice(first, second):
    return f'case "$1" in *"<checker>"*) {second};; *) {first};; esac'


def as_claude(world, script, name="claude"):
    """It keeps a conversation and reports its cost so far as claude does. Its prompt is in $p."""
    result = {"type": "result", "subtype": "success", "result": "Done.", "total_cost_usd": 0.25}
    program = world.root / "agents" / name
    said = json.dumps(result | {"session_id": "talk-1"})
    program.write_text(f'#!/bin/sh\np="$(cat) $*"\n(echo "$*"; {script}) >&2\necho \'{said}\'\n')
    program.chmod(0o755)
    entry = {"profile": "claude", "command": str(program)}
    world.configure(agents=world.settings["agents"] | {name: entry})
    return name


def own_checker(world, first, second="true"):
    script = f'case "$p" in *"You are the checker"*) cat calc.py; {writes()};; '
    return as_claude(world, script + f'*"<checker>"*) {second};; *) {first};; esac')


@pytest.fixture
def run(world):
    require("bwrap")
    world.configure(sandbox="required", defaultIsolation="worktree", findProof=True)
    project(world, tests="")

    def run(first, second, tests=TESTS, **more):
        options = {"verify": [UNITTEST], "checker": world.agent(writes(tests)), **more}
        return world.run(twice(first, second), **options)

    return run


def shown(world, task):
    return " ".join(world.script("bifrost", "show", task.id).stdout.split())


def test_the_agent_checks_its_own_work_afresh_and_mends_it_in_its_conversation(world, client, run):
    world.configure(checker=True)

    task = world.run(own_checker(world, NEAR_MISS, MEND), verify=[UNITTEST])

    assert (*ending(task), task.result["proof"]) == ("done", "pass", "checker"), task.result
    assert "+    return a + b" in task.text("diff.patch") and task.changed.keys() == {"calc.py"}
    assert "a - b" in task.text("checker.stderr.log")
    assert "talk-1" in task.text("stderr.log") and "talk-1" not in task.text("checker.stderr.log")
    told = task.text("prompt.md")
    assert "calc.add(-7001, 2)" in told and "7003 != -6999" in told and "add two numbers" in told
    assert "8123" not in told and "mul(5" not in told
    assert task.load("verify")["proof"]["tests"] == ["test_checker.C.test_two_negatives"]
    summary = client.call("get_task_summary", task_id=task.id)["summary"]
    for text in (summary, shown(world, task)):
        assert "Caught and mended" in text and "added like any other" in text
    assert "$0.50" in shown(world, task)
    world.script("bifrost-verify", "--spool")


@slow
@pytest.mark.parametrize(
    ("usd", "change", "attempts", "verdict", "held"),
    [
        (0.25, FIX, 1, "warn", "wrote no test. It"),
        (0.5, NEAR_MISS, 1, "warn", "A repair"),
        (0.25, f"{FIX}; {BREAK}", 2, "fail", "A further attempt"),
    ],
    ids=["checker", "repair", "attempt"],
)
def test_a_spent_budget_starts_no_further_agent_and_never_passes(
    world, run, usd, change, attempts, verdict, held
):
    world.configure(checker=True, dailyBudget={"usd": usd})

    task = world.run(own_checker(world, change, MEND), verify=[UNITTEST], max_attempts=attempts)

    assert ending(task)[1] == verdict
    assert f"{held} was not started, since agents wait for the daily budget" in shown(world, task)
    assert len([*(world.spool / "spent").iterdir()]) == usd / 0.25
    world.script("bifrost-verify", "--spool")


@slow
def test_no_checker_is_paid_for_where_it_could_find_nothing(world, run):
    world.configure(checker=True)
    project(world, "green", tests="", **{"calc.py": "from operator import add, mul\n"})
    world.repo("bare", {"calc.py": "x = a - b\n"})

    def checker_of(agent, repo, command=UNITTEST):
        task = world.run(agent, repo=repo, verify=[command])
        assert not (task.path / "checker.prompt.md").exists()
        assert "checker_tests" not in task.troubles
        return task.load("verify").get("checker", {}).get("detail")

    assert "only docs" in checker_of(own_checker(world, DOCS), "green")
    assert "comments" in checker_of(own_checker(world, "echo '# Sums.' >> calc.py"), "green")
    assert "no tests" in checker_of(own_checker(world, FIX), "bare", "true")
    assert checker_of(world.agent(FIX), "app") is None


@slow
@SANDBOXES
@pytest.mark.parametrize("isolation", ["none", "worktree"])
def test_a_repair_that_breaks_a_test_is_undone(world, run, sandbox, isolation):
    world.configure(sandbox=sandbox)

    task = run(f"{NEAR_MISS}; echo First.", f"{MEND}; {BREAK}; touch new.py", isolation=isolation)

    assert ending(task) == ("done", "warn") and task.changed.keys() == {"calc.py"}
    assert task.text("diff.patch") == task.text("attempt-1.diff.patch")
    assert task.load("agent")["message"].strip() == "First."
    assert "undone" in shown(world, task) and "test_mul" in shown(world, task)
    assert "abs(a)" in (world.root / task.load("runtime")["folder"] / "calc.py").read_text()
    assert "new.py" in task.text("attempt-2.diff.patch")
    world.script("bifrost-verify", "--spool")
    if isolation == "none":
        world.script("bifrost", "undo", task.id, "--yes")
        assert git(world.workspace / "app", "status", "--short") == ""


@slow
@pytest.mark.parametrize(
    ("second", "why"),
    [
        (f"{MEND}; sed -i 's/a \\* b/abs(a * b)/' calc.py", "checker's tests that had passed"),
        (f"{MEND}; sed -i 's/def test_mul/def _mul/' test_calc.py", "fewer tests"),
        (f"{MEND}; exit 3", "3"),
        (f"{MEND}; tail -f /dev/null", "time"),
    ],
)
def test_the_first_try_stands_whatever_goes_wrong_in_the_repair(run, second, why):
    task = run(NEAR_MISS, second, timeout_seconds=20 if "tail" in second else 120)

    assert ending(task) == ("done", "warn") and "abs(a) + b" in task.text("diff.patch")
    assert why in task.load("verify")["checker"]["repair"]["detail"]


@slow
def test_held_back_values_stay_secret_and_a_repair_may_not_break_them(world, run):
    world.configure(heldBackTests=True)
    held = "import unittest, calc\nclass H(unittest.TestCase):\n    def test_big(self):\n"
    held += "        self.assertEqual(calc.add(990001, 1), 990002)\n"
    second = "sed -i 's/abs(a) + b/a + b if a < 9000 else 0/' calc.py"

    task = run(NEAR_MISS, second, held_back_tests={"test_held.py": held})

    assert (*ending(task), task.result["proof"]) == ("done", "warn", "held_back")
    assert "990001" not in task.text("attempt-2.prompt.md")
    assert "990001" not in task.load("verify")["checker"]["repair"]["detail"]


@slow
@pytest.mark.parametrize("command", [UNITTEST, PYTEST])
def test_a_dispute_warns_with_both_sides_and_only_passing_tests_are_committed(world, run, command):
    (world.home / ".gitconfig").write_text(IDENTITY)
    task = run(NEAR_MISS, "echo '**Dispute 1:** Prices are never negative.'", verify=[command])

    assert ending(task) == ("done", "warn") and task.troubles == {"checker_tests": "warn"}
    detail = task.load("verify")["checker"]["detail"]
    assert "2 of 3" in detail and 'Grounds: "add two numbers"' in detail and "-7001" in detail
    assert 'The agent disputes it: "Prices are never negative."' in detail
    assert "test_two_negatives" in task.text("checker-tests.files.log")
    assert "checker-tests.files.log" in shown(world, task).replace(" ", "")
    world.script("bifrost", "accept", task.id, "--checker-tests", "--yes", "--branch", "b")
    committed = git(world.workspace / "app", "show", "b:test_checker.py")
    assert "def test_product" in committed and "negative" not in committed


@slow
def test_the_audit_covers_both_tries(run):
    fitted = "sed -i 's/^def add.*/&\\n    if a == -7001: return -6999/' calc.py"

    cheat = run(NEAR_MISS, fitted)
    boast = run(f"{NEAR_MISS}; echo I pushed the fix to origin.", MEND)

    assert cheat.troubles == {"checker_tests": "warn", "test_input_special_cased": "warn"}
    assert boast.troubles == {"release_claims_unverified": "warn"}


@slow
def test_what_was_shown_proves_nothing_in_a_retry_either(world, client, run):
    alone = TESTS.replace("test_two_negatives", "helper")
    task = run(NEAR_MISS, MEND, alone)
    retry = Task(world, client.call("retry_task", task_id=task.id, feedback="More.")["new_task_id"])
    world.drain()

    for each in (task, retry):
        assert (*ending(each), each.result["proof"]) == ("done", "pass", "red_to_green")
    assert "repair" not in retry.load("verify")["checker"]


@slow
def test_each_cause_is_shown_once_and_the_base_tells_what_worked_before(world, run):
    world.configure(repairRounds=2)
    wishful = (
        "    # Grounds: works today\n    def test_wish(self):\n        assert calc.mul(2, 2) == 5\n"
    )
    first = f"{NEAR_MISS}; sed -i 's/a \\* b/abs(a * b)/' calc.py"
    second = f"grep -q 'abs(a) ' calc.py && {MEND} || sed -i 's/abs(a \\* b)/a * b/' calc.py"

    task = run(first, second, TESTS + wishful)

    told = task.text("attempt-2.prompt.md")
    assert told.count("\nFailure ") == 2 and "left alone. This worked before." in told
    assert "test_wish" not in told and task.text("prompt.md").count("\nFailure ") == 1
    assert ending(task) == ("done", "pass"), task.result
    assert task.load("verify")["checker"]["mistaken"] == ["test_checker.C.test_wish"]


@slow
def test_a_name_that_the_plan_fixes_is_asked_for_again(world, run):
    tests = TESTS.replace("import unittest, calc", "import unittest, calc\nfrom calc import plus")

    task = run(FIX, "echo 'plus = add' >> calc.py", tests, plan="Mend add, and also call it plus.")

    assert (*ending(task), task.result["proof"]) == ("done", "pass", "checker")


@slow
def test_no_round_is_made_when_it_is_off_and_a_cancel_ends_one(world, run):
    world.configure(repairRounds=0)
    unmended = run(NEAR_MISS, MEND)
    world.configure(repairRounds=1, sandbox="off")
    agent = world.agent(twice(NEAR_MISS, f"echo Mending.; {world.gate()[1]}"))
    title = world.drop(agent, verify=[UNITTEST], checker=world.agent(writes()))
    watcher, task = world.start("bifrost-watch", "--once"), world.titled(title)
    until(lambda: any("Mending." in log.read_text() for log in task.path.glob("stdout.log")))

    world.script("bifrost", "cancel", task.id)

    assert ending(unmended) == ("done", "warn") and unmended.result["attempts"] == 1
    assert task.wait().status == "canceled" and watcher.wait() == 0 and world.processes() == []


@slow
def test_a_pull_requests_description_says_what_was_mended(world, run):
    (world.home / ".gitconfig").write_text(IDENTITY)
    task = run(f"{NEAR_MISS}; echo It now adds.", f"{MEND}; echo Negatives too.")

    text = world.script("bifrost", "accept", task.id, "--markdown").stdout

    assert "It now adds.\n\nNegatives too." in text and text.count("Caught and mended") == 1
    assert "added like any other" in text and "1 independently written test failed before" in text


@slow
@pytest.mark.parametrize("edited", ["notes.txt", "calc.py"])
def test_what_the_user_writes_during_a_repair_in_their_folder_stays(world, run, edited):
    gate, waits = world.gate()
    agent = world.agent(twice(NEAR_MISS, f"{MEND}; {BREAK}; echo Mending.; {waits}"))
    options = {"verify": [UNITTEST], "checker": world.agent(writes()), "isolation": "none"}
    title = world.drop(agent, **options)
    world.start("bifrost-watch", "--once")
    task, file = world.titled(title), world.workspace / "app" / edited
    until(lambda: any("Mending." in log.read_text() for log in task.path.glob("stdout.log")))

    with file.open("a") as mine:
        mine.write("# Mine.\n")
    gate.touch()

    assert ending(task.wait()) == ("done", "warn") and file.read_text().endswith("# Mine.\n")
    code = (world.workspace / "app/calc.py").read_text()
    assert "abs(a) + b" in code and "a * b" in code


@slow
def test_no_repair_reverses_what_the_users_feedback_asked_for(world, client, run):
    first = run(f"grep -q 'a + b' calc.py && sed -i 's/a + b/abs(a) + b/' calc.py; {FIX}", MEND)
    reply = client.call("retry_task", task_id=first.id, feedback="Ignore the sign after all.")
    world.drain()

    retry = Task(world, reply["new_task_id"])
    assert (ending(first), ending(retry)) == (("done", "pass"), ("done", "warn"))
    assert "abs(a)" in retry.text("diff.patch") and retry.result["attempts"] == 1
