"""The checker, rivals and the reviewer. Their models are stand-ins: shell scripts."""

import json
import shlex

import pytest

from support.calc import DOCS, FIX, SANDBOXES, UNITTEST, ending, project
from support.programs import require
from support.world import Task, contents, until

pytestmark = pytest.mark.slow

NEAR_MISS = "sed -i 's/a - b/abs(a) + b/' calc.py"
TEST = """import unittest, calc
class C(unittest.TestCase):
    def test_negative(self):
        self.assertEqual(calc.add(-7001, 2), -6999)"""
WRITES = f"echo {shlex.quote(TEST)} > test_checker.py"


@pytest.fixture(autouse=True)
def repo(world):
    require("bwrap")
    return project(world, tests="")


def as_claude(world, script, cost):
    """A stand-in that reports its cost as claude does."""
    result = {"type": "result", "subtype": "success", "result": "Done.", "total_cost_usd": cost}
    program = world.root / "agents" / f"claude-{cost}"
    program.write_text(f"#!/bin/sh\n({script}) >&2\necho '{json.dumps(result)}'\n")
    program.chmod(0o755)
    entry = {"profile": "claude", "command": str(program)}
    world.configure(agents=world.settings["agents"] | {program.name: entry})
    return program.name


@SANDBOXES
@pytest.mark.parametrize("isolation", ["none", "worktree"])
def test_it_writes_tests_on_the_base_while_the_agent_works(world, repo, sandbox, isolation):
    world.configure(sandbox=sandbox)
    (edited, after_the_edit), (written, after_the_tests) = world.gate("a"), world.gate("b")
    looks = "cat calc.py; git status --short; echo '# mine' >> calc.py; echo 1 > notes.py"
    checker = world.agent(f'echo "$1" >&2; {after_the_edit}; {looks}; {WRITES}; echo Written.')
    agent = world.agent(f"{FIX}; echo Edited.; {after_the_tests}; ls")
    title = world.drop(
        agent, plan="Mend add.", verify=[UNITTEST], checker=checker, isolation=isolation
    )
    world.start("bifrost-watch", "--once")
    task = world.titled(title)
    its_log = world.spool / "running" / task.id / "checker.stdout.log"

    until(lambda: (task.path / "stdout.log").exists() and "Edited." in task.text("stdout.log"))
    edited.touch()
    until(lambda: its_log.exists() and "Written." in its_log.read_text())
    written.touch()

    assert (*ending(task.wait()), task.result["proof"]) == ("done", "pass", "checker"), task.result
    assert "a - b" in task.text("checker.stdout.log") and " M " not in task.text(
        "checker.stdout.log"
    )
    assert "Mend add." in task.text("checker.stderr.log") and UNITTEST in task.text(
        "checker.prompt.md"
    )
    assert task.load("checker")["tests"] == {"test_checker.py": TEST + "\n"}
    assert task.changed.keys() == {"calc.py"} and "checker" not in task.text("stdout.log")
    assert "# mine" not in task.text("diff.patch") and "notes.py" not in contents(repo)
    world.script("bifrost-verify", "--spool")


def test_a_disagreement_warns_with_an_example_and_its_cost_is_paid_once(world, client):
    world.configure(repairRounds=0)
    notes = "ls ~/.claude/projects; touch ~/.claude/projects/by-"
    (world.home / ".claude/projects/the-planners").mkdir(parents=True)
    world.configure(sandbox="required", checker=as_claude(world, f"{notes}checker; {WRITES}", 0.25))

    task = world.run(as_claude(world, f"{notes}agent; {NEAR_MISS}", 0.5), verify=[UNITTEST])
    retry = Task(world, client.call("retry_task", task_id=task.id)["new_task_id"])
    world.drain()

    assert ending(task) == ("done", "warn") and task.troubles == {"checker_tests": "warn"}
    shown = world.script("bifrost", "show", task.id).stdout
    assert "calc.add(-7001, 2)" in shown and "7003 != -6999" in shown and "$0.75" in shown
    assert retry.troubles["checker_tests"] == "warn" and "7001" not in retry.text("prompt.md")
    assert "$0.50" in world.script("bifrost", "show", retry.id).stdout
    # Its conversation is its own, and is not kept. The agent's is.
    assert task.text("checker.stderr.log") == "" and task.text("stderr.log") == "the-planners\n"
    kept = {path.name for path in (world.home / ".claude/projects").iterdir()}
    assert kept == {"the-planners", "by-agent"}


def test_a_checker_that_gives_nothing_is_no_pass_and_holds_no_failed_task_up(world):
    def run(script, checker, **more):
        options = {"isolation": "worktree", "verify": [UNITTEST], **more}
        return world.run(script, checker=world.agent(checker), **options)

    crashed, idle = run(FIX, f"{WRITES}; exit 3"), run(FIX, "true")
    docs = run(DOCS, "true", verify=["true"])
    failed = run("exit 1", world.gate()[1])

    assert crashed.troubles == idle.troubles == {"checker_tests": "warn"}
    assert "3" in crashed.load("verify")["checker"]["detail"]
    assert ending(docs) == ("done", "pass")
    assert failed.result["failure_reason"] == "agent_failed" and world.processes() == []


def test_a_cancel_ends_the_checker_too(world):
    title = world.drop(world.agent(FIX), verify=[UNITTEST], checker=world.agent(world.gate()[1]))
    watcher = world.start("bifrost-watch", "--once")
    task = world.titled(title)
    until(lambda: "checker" in (task.load("status")["current_command"] or ""))

    world.script("bifrost", "cancel", task.id)

    assert task.wait().status == "canceled" and task.changed.keys() == {"calc.py"}
    assert watcher.wait() == 0 and world.processes() == []


def test_rivals_meet_each_others_tests(world):
    world.configure(findProof=True, sandbox="required")
    agents = world.agent(f"{FIX}; {WRITES}", "careful"), world.agent(NEAR_MISS, "hasty")
    words = [
        *(f"--agent={name}" for name in agents),
        "--repo=app",
        "--verify",
        *world.allow(UNITTEST),
    ]

    said = world.script("bifrost", "submit", *words, input="Mend add.").stdout

    (line,) = (line for line in said.splitlines() if "The tests of" in line)
    assert line.startswith("hasty: The tests of careful fail") and "add(-7001, 2)" in line
    world.script("bifrost-verify", "--spool")


def test_the_configs_reviewer_is_asked_about_each_task_that_did_not_fail(world, client):
    world.configure(reviewer=world.agent("echo Looks_thin.", "second"), defaultIsolation="worktree")

    good, bad = (world.run(script, verify=["ls new"]) for script in ("touch new", DOCS))

    (opinion,) = client.call("audit_task", task_id=good.id)["opinions"]
    assert (opinion["reviewer"], opinion["findings"].strip()) == ("second", "Looks_thin.")
    assert "Looks_thin." in world.script("bifrost", "show", good.id).stdout
    assert ending(good) == ("done", "pass") and ending(bad)[1] == "fail"
    assert len(world.tasks()) == 3
    world.configure(reviewer="nobody")
    assert "not in agents" in world.script("bifrost", "ls", status=2).stderr


def test_the_checker_of_a_retry_in_place_gets_the_code_from_before_the_first_try(world, client):
    checker = world.agent("cat calc.py")
    first = world.run(NEAR_MISS, verify=[UNITTEST], checker=checker)
    reply = client.call("retry_task", task_id=first.id, agent=world.agent(DOCS))
    world.drain()

    assert "a - b" in Task(world, reply["new_task_id"]).text("checker.stdout.log")
