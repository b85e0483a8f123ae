"""The acp profile, with a stand-in agent. tests/agents drives real ones."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from bifrost.base.config import Agent
from bifrost.work.agents import registry
from support.programs import require
from support.world import Task, until, write

slow = pytest.mark.slow


def stand_in(world, mode, **more):
    script = shutil.copy(Path(__file__).with_name("acp_stand_in.py"), world.root / "agents")
    entry = {"profile": "acp", "command": sys.executable, "args": [str(script), mode], **more}
    world.configure(agents=world.settings["agents"] | {"mine": entry})
    return "mine"


def test_an_agent_is_allowed_its_edit_and_is_served_no_file_and_no_terminal(world):
    task = world.run(stand_in(world, "works"))

    assert task.changed == {"test_1.py": "added"}, task.result["errors"]
    assert task.result["agent_report"]["message"] == "id-allow_once -32601 -32601 -32601"


@slow
@pytest.mark.parametrize(("mode", "file"), [("works", "test_2.py"), ("forgets", "test_1.py")])
def test_a_follow_up_counts_only_its_own_words_and_spending(world, client, mode, file):
    first = world.run(stand_in(world, mode))
    retry = client.call("retry_task", task_id=first.id, feedback="Go on.")
    world.drain()

    second = Task(world, retry["new_task_id"])
    report = second.result["agent_report"]
    assert second.status == "done" and file in second.changed, second.result["errors"]
    assert (report["input_tokens"], report["output_tokens"], report["cost_usd"]) == (10, 1, 0.25)
    assert "history" not in second.text("stdout.log")


@slow
@pytest.mark.parametrize(
    ("mode", "reason", "words"),
    [
        ("-32000", "agent_not_signed_in", "statePaths"),
        ("-32003", "agent_rate_limited", "quota"),
        ("-32603", "agent_failed", "No. (code -32603)"),
        ("refusal", "agent_failed", "ended on 'refusal'"),
        ("end_turn", "agent_failed", "without a word or a step"),
        ("crashes", "agent_failed", "code 7: It stopped in the middle"),
    ],
)
def test_a_failure_has_its_usual_reason(world, mode, reason, words):
    result = world.run(stand_in(world, mode)).result

    assert result["failure_reason"] == reason and words in result["errors"][0], result["errors"]


@slow
def test_a_program_that_does_not_speak_it_is_told_so(world):
    world.agent("echo 'unknown option' >&2; exit 2", name="mute", profile="acp")

    (error,) = world.run("mute").result["errors"]

    assert "unknown option" in error and "make it speak ACP" in error
    world.configure(agents={"none": {"profile": "acp"}})
    assert "'command' is a required" in world.script("bifrost", "ls", status=2).stderr


@slow
@pytest.mark.parametrize("sandbox", ["off", "required"])
def test_a_cancel_reaches_the_agent_as_a_message(world, client, create, sandbox):
    require("bwrap")
    world.configure(sandbox=sandbox)
    task = create(stand_in(world, "waits"))
    world.start("bifrost-watch", "--once")
    until(lambda: "uses: Waiting" in client.call("get_task_progress", task_id=task.id)["content"])

    client.call("cancel_task", task_id=task.id)

    assert (task.wait().status, task.load("agent")["message"]) == ("canceled", "session/cancel")


@slow
def test_it_can_be_the_checker_and_a_reviewer_that_is_refused_its_edit(world, client):
    require("bwrap")
    name = stand_in(world, "works")
    world.configure(sandbox="required")
    task = world.run("echo more >> hello.txt", verify=["true"], checker=name)

    asked = {"task_id": task.id, "reviewer": name, "external_disclosure_acknowledged": True}
    with world.serving() as server:
        opinion = Task(world, server.call("audit_task", **asked)["opinion"]["task_id"]).wait()

    assert [*task.load("checker")["tests"]] == ["test_1.py"]
    assert opinion.status == "done" and "id-reject_once" in opinion.load("agent")["message"]


@slow
def test_as_its_own_checker_it_shares_its_sign_in_and_no_conversation(world):
    require("bwrap")
    folder = world.home / ".mine"
    write(folder, {"auth.json": '{"access": "a", "refresh": "r"}', "settings.toml": ""})
    name = stand_in(world, "remembers", statePaths=["~/.mine"])
    world.configure(sandbox="required", checker=True)

    task = world.run(name, verify=["true"])

    assert "Found ['auth.json', 'settings.toml'] and r+." in task.text("checker.stdout.log")
    assert [talk.read_text() for talk in folder.glob("talk-*")] == [task.text("prompt.md")]
    assert json.loads((folder / "auth.json").read_text())["refresh"] == "r++"


def test_init_finds_the_common_agents_and_not_their_namesakes(world):
    files = {"copilot": "", "cursor-agent": "", "qwen": "", "goose": "# github.com/pressly/goose"}
    write(world.root / "agents", {name: f"#!/bin/sh\n{text}" for name, text in files.items()})
    for name in files:
        (world.root / "agents" / name).chmod(0o755)
    world.config.unlink()

    world.script("bifrost", "init", world.workspace, "--no-sandbox")

    agents = json.loads(world.config.read_text())["agents"]
    found = {name: each["args"][0] for name, each in agents.items() if each["profile"] == "acp"}
    assert found == {"copilot": "--acp", "cursor": "acp", "qwen": "--acp"}


def test_goose_reaches_the_provider_that_its_settings_choose(tmp_path):
    settings = "# GOOSE_PROVIDER: xai\nGOOSE_PROVIDER: groq\nOPENAI_HOST: https://llm.example.com\n"
    write(tmp_path, {".config/goose/config.yaml": settings})
    agent = Agent("goose", "acp", "/opt/goose")

    hosts = registry.needs_of(agent).hosts(agent, {"HOME": str(tmp_path)})

    assert set(hosts) == {"api.groq.com", "llm.example.com"}
