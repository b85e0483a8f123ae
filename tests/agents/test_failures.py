"""A real CLI that cannot do the work gives a failed task, with the reason and the remedy."""

import shutil
import subprocess

import pytest

from agents import clis, project
from agents.install import PROGRAMS
from support.world import Task
from work.agents.refusals import LIMITS, SIGN_INS

# Left alone, claude tries a refusing provider for minutes.
IMPATIENT = {"env": {"CLAUDE_CODE_MAX_RETRIES": "0"}}
REFUSING = {
    "codex": {"args": ["--sandbox", "read-only"]},
    "opencode": {"env": {"OPENCODE_PERMISSION": '{"edit": "ask"}'}},
    "claude": {"args": ["--permission-mode", "dontAsk"]},
    "gemini": {"args": ["--approval-mode", "default"]},
    "grok": {"args": ["--deny", "Edit"]},
}


@pytest.mark.parametrize("name", clis.NAMES)
def test_a_refused_edit_fails_the_task_although_the_cli_exits_0(
    name, cli, model, world, queue, repo
):
    cli(name, **REFUSING[name])
    edit = {"write": str(repo / "new.txt"), "content": "new\n"}
    if name == "gemini":  # It does not offer the tool at all.
        edit = {"call": "write_file", "arguments": {"file_path": "new.txt", "content": "new\n"}}
    model.follow(edit, {"say": "Done."})

    task = queue(name)
    world.drain()

    assert task.result["agent_report"]["exit_code"] == 0
    assert task.result["failure_reason"] == "agent_edit_refused", task.result["errors"]
    assert "new.txt" in task.result["errors"][0]


@pytest.mark.parametrize("name", clis.NAMES)
def test_a_missing_or_rejected_key_says_how_to_sign_in(name, cli, model, world, queue):
    for variable in cli(name).variables:
        if variable.endswith("_API_KEY"):
            del world.env[variable]
    model.follow({"fail": 401})

    task = queue(name, max_attempts=2)
    world.drain()

    assert task.result["failure_reason"] == "agent_not_signed_in", task.result["errors"]
    assert f"To sign in, run `{name}" in task.result["errors"][0]
    assert task.result["attempts"] == 1


# opencode and gemini wait and try again for longer than a test can.
@pytest.mark.parametrize("name", ["codex", "claude", "grok"])
def test_a_rate_limit_is_named(name, cli, model, world, queue):
    cli(name, **IMPATIENT)
    model.follow({"fail": 429})

    task = queue(name)
    world.drain()

    assert task.result["failure_reason"] == "agent_rate_limited", task.result["errors"]


# gemini tries until its time is up. For opencode and grok, see work/queue/test_night.py.
@pytest.mark.parametrize("name", ["codex", "claude", "gemini"])
def test_an_overloaded_provider_pauses_the_agent(name, cli, model, world, queue):
    cli(name, **IMPATIENT)
    world.configure(pauseOnLimits=True)
    model.follow({"fail": 529})

    task = queue(name, timeout_seconds=40)
    world.drain()

    assert "paused by an overloaded provider" in task.result["errors"][0]


def test_a_server_that_claude_leaves_running_is_cut_off_and_named(cli, model, world, queue):
    cli("claude")
    world.configure(sandbox="required")
    server = {"command": "sleep 900", "description": "Dev server", "run_in_background": True}
    model.follow(project.MEND, {"call": "Bash", "arguments": server}, {"say": "It is up."})

    task = queue("claude", timeout_seconds=200)
    world.drain()

    assert (task.status, task.load("agent")["message"]) == ("done", "It is up.")
    assert "so they were stopped: `Dev server`." in world.script("bifrost", "show", task.id).stdout


@pytest.mark.parametrize(
    ("name", "conversations"),
    [("codex", ".codex/sessions"), ("claude", ".claude/projects"), ("gemini", ".gemini/tmp")],
)
def test_a_retry_starts_afresh_when_the_conversation_is_gone(
    name, conversations, cli, model, world, client, queue
):
    cli(name)
    world.configure(sandbox="required")
    model.follow({"say": "Done."})
    first = queue(name)
    world.drain()
    shutil.rmtree(world.home / conversations)

    reply = client.call("retry_task", task_id=first.id, feedback="Again.")
    world.drain()

    second = Task(world, reply["new_task_id"])
    assert second.status == "done", second.result["errors"]
    assert second.load("agent")["session_id"] != first.load("agent")["session_id"]


@pytest.mark.parametrize("step", [project.MEND, {"write": "new.txt", "content": "new\n"}])
def test_without_user_namespaces_codex_fails_with_the_cause_and_the_profile(
    step, cli, model, world, queue
):
    cli("codex")
    world.configure(sandbox="auto")
    model.follow(step, {"say": "Done."})
    task = queue("codex")
    user = ("--unshare-user", "--uid", "1000", "--gid", "1000", "--disable-userns")
    world.through = ["bwrap", "--dev-bind", "/", "/", *user]

    world.drain()

    assert task.result["failure_reason"] == "sandbox_unavailable", task.result["errors"]
    assert "bwrap-userns-restrict" in task.result["errors"][0]


PACKAGES = {
    "claude": "@anthropic-ai/claude-code/bin",
    "codex": "@openai",
    "gemini": "@google/gemini-cli/bundle",
    "opencode": "opencode-ai/bin",
    "grok": "@xai-official/grok/bin",
}


@pytest.mark.parametrize("name", clis.NAMES)
def test_the_words_for_a_limit_or_a_sign_in_are_the_clis_own(name):
    missing = [
        words
        for words in (*LIMITS[name], *SIGN_INS[name])
        if subprocess.call(
            ["grep", "-rqF", words, PROGRAMS.parent / PACKAGES[name]], env={"LC_ALL": "C"}
        )
    ]
    assert missing == []
