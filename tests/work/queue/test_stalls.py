"""A script that dies as it starts is reported with its cause, and the task is not lost."""

import json

import pytest

from support.world import CHECKOUT, Task, until

pytestmark = pytest.mark.slow

CAUSES = {"signal": "SIGSEGV", "import": "No module named 'lost'", "exit": "exited with code 7"}


@pytest.fixture
def dying(world):
    (switch := world.root / "dying").touch()
    world.env |= {
        "PYTHONPATH": str(CHECKOUT / "tests/fixtures/dying_scripts"),
        "DYING": str(switch),
    }
    world.repo()
    world.agent("echo more >> hello.txt", "writer")
    return switch


def submit(world, *more, status=0):
    options = ("--agent", "writer", "--repo", "app", "--verify", "true", "-m", "Go.")
    return world.script("bifrost", "submit", *options, *more, status=status)


def said(world, *command, status=0):
    done = world.script("bifrost", *command, status=status)
    return " ".join((done.stdout + done.stderr).split())


@pytest.mark.parametrize(("script", "how"), [("watch", "signal"), ("run", "import")])
def test_the_status_ls_and_doctor_name_the_cause_until_it_is_mended(
    world, client, dying, script, how
):
    world.configure(startWatcher=True)
    dying.write_text(f"{script} {how}")
    task = Task(world, submit(world).stdout.strip())

    status = lambda: client.call("get_task_status", task_id=task.id)  # noqa: E731
    assert CAUSES[how] in until(lambda: status()["error"], "the report")
    assert CAUSES[how] in status()["waiting_for"]
    assert CAUSES[how] in said(world, "ls")
    assert CAUSES[how] in said(world, "show", task.id, status=None)
    checks = json.loads(world.script("bifrost", "doctor", "--json", status=1).stdout)["checks"]
    failed = {check["name"]: check["detail"] for check in checks if check["result"] == "fail"}
    assert failed.keys() == {"queue", "scripts"}
    assert all(CAUSES[how] in detail for detail in failed.values())

    dying.write_text("")
    until(lambda: not world.processes(), "the watcher to leave")
    world.script("bifrost-watch", "--once")
    assert (task.status, status()["error"]) == ("done", None)
    assert not list((world.spool / "signals").iterdir())


def test_nobody_is_kept_waiting_for_a_task_whose_runner_cannot_start(world, client, dying):
    dying.write_text("run signal")

    assert "is stalled. Its runner was ended by SIGSEGV" in submit(world, "--wait", status=1).stderr
    reply = client.call("wait_for_task", task_id=world.tasks()[0].id)
    assert "SIGSEGV" in reply["warning"]
    assert "SIGSEGV" in world.script("bifrost-watch", "--once", status=1).stderr


@pytest.mark.parametrize(
    ("script", "how", "who"),
    [
        ("verify", "import", "verifier"),
        ("audit", "signal", "auditor"),
        ("keeper", "exit", "keeper"),
    ],
)
def test_a_task_says_why_a_process_that_served_it_died(world, dying, script, how, who):
    dying.write_text(f"{script} {how}")
    task = Task(world, submit(world).stdout.strip())

    world.script("bifrost-watch", "--once")

    assert task.result["verdict"] != "pass"
    assert all(words in said(world, "ls") for words in (who, CAUSES[how]))


def test_the_last_words_of_a_schedulers_watcher_are_shown(world, dying):
    submit(world)
    (world.spool / "watcher.log").write_text("sh: 1: bifrost-watch: not found\n")

    assert "bifrost-watch: not found" in said(world, "ls")
    assert "bifrost-watch: not found" in said(world, "doctor")
