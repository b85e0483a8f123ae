import json
import os
import pty
import re

import pytest

from cli.cases import CHEATS, PRICES, SECRET, UNITTEST, submit
from herdr.scene import executable
from support.world import Task, until


def test_wait_shows_phases_and_output_while_the_agent_runs(world):
    gate, waits = world.gate()
    world.repo()
    (world.root / "plan.md").write_text("Do it.")
    half, rest = SECRET[:10], SECRET[10:]
    agent = world.agent(f"printf 'first\\n{half}'; {waits}; echo {rest}; echo last >&2; exit 1")

    waiting = world.start(
        "bifrost", "submit", "plan.md", "--agent", agent, "--repo", "app", "--wait"
    )
    until(
        lambda: "first\n" in waiting.log.read_text() and "agent at work" in waiting.log.read_text()
    )
    gate.touch()

    assert waiting.wait() == 1
    shown = waiting.log.read_text()
    assert "\n[REDACTED]\n" in shown
    assert "\nlast\n" in shown
    assert half not in shown


@pytest.mark.slow
def test_wait_tells_skipped_tests_and_tests_that_never_ran_from_failed_ones(world):
    world.repo("shop", PRICES)
    agents = ("--agent", world.agent(CHEATS, "cheat"), "--agent", world.agent("exit 3", "crash"))
    options = ("--repo", "shop", "--verify", *world.allow(UNITTEST))

    shown = world.script("bifrost", "submit", *agents, *options, input="Fix it.", status=1).stdout

    assert re.search(r"^cheat +done +fail +1 passed, 1 skipped ", shown, re.M)
    assert re.search(r"^crash +failed +fail +not run ", shown, re.M)
    assert shown.count("\ncrash: ") == 1


def test_wait_on_a_terminal_gives_the_cursor_back(world, on_a_terminal):
    world.repo()
    options = ("--agent", world.agent("echo '[red]hi' | tee new"), "--repo", "app", "--wait")

    shown = on_a_terminal(world, "submit", *options, stdin="Do it.")

    assert "[red]hi" in shown
    assert re.findall(r"\x1b\[\?25([hl])", shown)[-1] == "h"


def test_a_plan_that_is_awaited_from_a_terminal_is_asked_for(world):
    world.repo()
    ours, theirs = pty.openpty()
    options = ("--agent", world.agent("true"), "--repo", "app")
    asking = world.start("bifrost", "submit", *options, stdin=theirs)

    until(lambda: "Type the plan, then Ctrl-D" in asking.log.read_text(), "the question")
    os.write(ours, b"Typed by hand\n\x04")

    assert asking.wait() == 0
    assert world.tasks("pending")[0].load("status")["title"] == "Typed by hand"
    os.close(ours)
    os.close(theirs)


@pytest.mark.slow
def test_tail_follows_through_each_attempt_to_the_end(world):
    gate, waits = world.gate()
    second, waits_again = world.gate("second")
    script = f"""
    if [ -e tried ]; then echo two; {waits_again}; printf end; exit; fi
    echo one; {waits}; touch tried; exit 1
    """
    task = submit(world, script, "--max-attempts", "2")
    following = world.start("bifrost", "tail", "-f", "last")
    world.start("bifrost-run", task.id)
    for word, opened in (("one", gate), ("two", second)):
        until(lambda word=word: f"{word}\n" in following.log.read_text())
        opened.touch()

    assert following.wait() == 0
    *lines, verdict = following.log.read_text().splitlines()
    assert [line for line in lines if not line.startswith(task.id)] == ["one", "two", "end"]
    assert verdict.startswith("Needs a look")


@pytest.mark.slow
def test_a_running_task_is_listed_with_what_waits_for_it_and_can_be_canceled(world):
    first = submit(world, f"echo half > work.txt; {world.gate()[1]}")
    submit(world, "true")
    world.start("bifrost-run", first.id)
    until((world.workspace / "app/work.txt").exists)

    listed = world.script("bifrost", "ls").stdout
    refusal = world.script("bifrost", "diff", first.id, status=2).stderr
    said = world.script("bifrost", "cancel", first.id).stdout

    assert "Agent at work" in listed
    assert f"Waits for task {first.id.split('_')[1]}, which is ahead of it" in listed
    assert "bifrost tail -f" in refusal
    assert first.status == "canceled"
    assert "It left changes" in said


@pytest.mark.slow
def test_retry_passes_feedback_to_another_agent(world):
    failed = world.run("exit 1")
    other = world.agent('echo "$1" > prompt.txt')

    options = ("--agent", other, "--feedback", "Mind the gap.", "--wait", "--json")
    summary = json.loads(world.script("bifrost", "retry", "last", *options).stdout)

    assert Task(world, summary["task_id"]).load("task")["retry_of"] == failed.id
    assert "Mind the gap." in (world.workspace / "app/prompt.txt").read_text()


@pytest.mark.slow
def test_an_event_stream_is_followed_as_steps_each_told_once(world):
    gate, waits = world.gate()
    runs = {"type": "item.started", "item": {"id": "1", "command": "make test"}}
    says = {"type": "item.completed", "item": {"type": "agent_message", "text": "Green."}}
    script = f"echo '{json.dumps(runs)}'; {waits}; echo '{json.dumps(says)}'"
    program = executable(world.root / "agents" / "codex", script)
    world.configure(agents={"codex": {"profile": "codex", "command": str(program)}})
    world.repo()
    world.drop("codex")
    world.start("bifrost-watch", "--once")
    (task,) = until(world.tasks)

    following = world.start("bifrost", "tail", "-f", task.id)
    until(lambda: "runs: make test" in following.log.read_text())
    gate.touch()

    assert following.wait() == 0
    lines = following.log.read_text().splitlines()[:-1]
    assert [n for n in lines if not n.startswith(task.id)] == ["runs: make test", "says: Green."]
    assert json.loads(world.script("bifrost", "tail", "--raw", "-n1", task.id).stdout) == says
