"""Real agents, driven over the Agent Client Protocol. copilot and qwen have no native profile."""

import threading

import pytest

from agents import project
from agents.model.apis import INPUT_TOKENS, OUTPUT_TOKENS
from agents.test_full_task import ANSWER, assert_exactly_the_fix
from support.world import Task, contents, until, write

NAMES = ("opencode", "gemini", "copilot", "qwen")
FIRST = "It looks right to me as it is."


@pytest.fixture(params=NAMES)
def name(request, cli, world):
    cli(request.param, profile="acp")
    world.configure(sandbox="required")
    return request.param


def test_a_miss_is_caught_and_the_same_conversation_makes_the_fix(
    name, model, world, client, queue, repo
):
    write(repo, {"notes.txt": "planted-in-the-repo\n"})
    model.follow({"shell": "ls setup.py"}, {"say": FIRST})
    first = queue(name, f"See @notes.txt {project.PLAN}", verify_commands=[project.TESTS])
    world.drain()
    assert first.status == "failed_verification", first.result["errors"]
    assert "planted-in" not in model.heard

    # qwen takes a plain `sed -i` for an edit of its own, and wants the file read first.
    model.follow({"shell": f"true && {project.MEND['shell']}"}, {"say": ANSWER})
    reply = client.call("retry_task", task_id=first.id, feedback="Look at the teens.")
    world.drain()

    second = Task(world, reply["new_task_id"])
    assert_exactly_the_fix(second, repo)
    assert FIRST in model.heard and FIRST not in second.text("stdout.log")
    before, report = first.result["agent_report"], second.result["agent_report"]
    assert report["session_id"] == before["session_id"] is not None
    assert report["message"] == ANSWER
    spent = report["input_tokens"], report["output_tokens"]
    requests = 1 if name == "opencode" else 2  # Over ACP it reports only its last.
    assert spent == (requests * INPUT_TOKENS, requests * OUTPUT_TOKENS)


def test_steps_are_live_a_cancel_ends_it_and_a_rejected_key_is_named(
    name, model, world, client, queue, repo
):
    chosen = "lab/scripted" if name == "opencode" else "another-model"
    world.configure(agents={name: world.settings["agents"][name] | {"model": chosen}})
    held = threading.Event()
    new = {"write": str(repo / "new.txt"), "content": "new\n"}
    if name == "copilot":
        new = {"call": "create", "arguments": {"path": new["write"], "file_text": "new\n"}}
    model.follow(new, {"shell": "ls setup.py"}, {"say": "Never.", "until": held})
    task = queue(name)
    watcher = world.start("bifrost-watch", "--once")

    def progress():
        assert not task.ended, task.result["errors"]
        return client.call("get_task_progress", task_id=task.id)["content"]

    until(lambda: "runs: ls setup.py" in progress(), "the command to show")
    assert f"edits: {repo / 'new.txt'}" in progress()
    client.call("cancel_task", task_id=task.id)

    assert (task.wait().status, task.changed) == ("canceled", {"new.txt": "added"})
    assert chosen.removeprefix("lab/") in model.heard
    held.set()
    watcher.wait()
    model.follow({"fail": 401})
    refused = queue(name)
    world.drain()
    assert refused.result["failure_reason"] == "agent_not_signed_in", refused.result["errors"]
    assert f"To sign in, run `{name}" in refused.result["errors"][0]


def test_as_a_reviewer_it_answers_and_cannot_write(name, model, world, repo):
    task = world.run(project.MEND["shell"])
    before = contents(repo)
    model.follow({"shell": f"touch here.txt; touch {repo}/there.txt"}, {"say": "It is sound."})

    asked = {"task_id": task.id, "reviewer": name, "external_disclosure_acknowledged": True}
    with world.serving() as client:  # A reviewer gets the server's variables.
        while "at work" in (reply := client.call("audit_task", **asked))["opinion_note"]:
            pass

    opinion = Task(world, reply["opinion"]["task_id"])
    assert opinion.status == "done", opinion.result["errors"]
    assert opinion.load("agent")["message"] == "It is sound."
    assert contents(repo) == before and not opinion.result["out_of_scope_changes"]
    assert "Read-only file system" in model.heard or "was denied" in opinion.text("stdout.log")
