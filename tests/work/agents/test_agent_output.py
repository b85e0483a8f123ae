"""Stand-ins print what the real CLIs print. recorded/ holds their event shapes, shortened."""

import json
import math
from pathlib import Path

import pytest

from bifrost.base.config import load_config
from bifrost.spool.layout import Spool
from bifrost.work.agents import output
from bifrost.work.agents.registry import PROFILES
from bifrost.work.outgoing import redactor_for
from bifrost.work.review.output import readable_tail
from support.world import until, write

pytestmark = pytest.mark.slow

NAMES = ("codex", "opencode", "claude", "gemini", "grok")


def recorded(name):
    lines = (Path(__file__).parent / "recorded" / f"{name}.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def as_lines(events):
    return "".join(json.dumps(event) + "\n" for event in events)


def stand_in(world, name, stdout, stderr="", then="", entry=None):
    folder = world.root / "agents"
    script = f"#!/bin/sh\ncat '{folder}/out'; cat '{folder}/err' >&2\n{then}\n"
    write(folder, {"out": stdout, "err": stderr, name: script})
    (folder / name).chmod(0o755)
    world.configure(agents={name: {"command": str(folder / name), **(entry or {"profile": name})}})
    return name


def read(tmp_path, name, text):
    (tmp_path / "stdout.log").write_text(text)
    return output.read(PROFILES[name].reader, tmp_path / "stdout.log")[0]


def test_claude_is_idle_only_until_a_job_ends_or_it_asks_its_provider_again(tmp_path):
    def jobs(*names):
        tasks = [{"description": name, "task_type": "local_bash"} for name in names]
        return {"type": "system", "subtype": "background_tasks_changed", "tasks": tasks}

    def is_idle(*later):
        events = [jobs("Server", "Build"), {"type": "result", "result": "Done."}, *later]
        return read(tmp_path, "claude", as_lines(events)).is_idle

    assert is_idle() and is_idle(jobs("Server", "Build"))
    assert not is_idle(jobs("Server")) and not is_idle({"type": "system", "subtype": "api_retry"})


@pytest.mark.parametrize("name", NAMES)
def test_the_answer_the_usage_and_the_steps_are_read(name, world):
    stdout = as_lines(recorded(name))

    task = world.run(stand_in(world, name, stdout, then="echo hi > new.txt"))

    report = task.result["agent_report"]
    assert (task.status, report["message"]) == ("done", "All done.")
    assert report["session_id"] == "session-1"
    assert (report["input_tokens"], report["output_tokens"]) == (300, 30)
    assert report["cost_usd"] == (None if name in ("codex", "gemini") else 0.3)
    assert task.text("stdout.log") == stdout
    config, stored = load_config(world.config), Spool(world.spool).get(task.id)
    shown = readable_tail(config, stored, 9, redactor_for(config))
    assert shown == ["edits: new.txt", "runs: make test", "says: All done."]


@pytest.mark.parametrize("name", NAMES)
def test_a_stream_that_breaks_off_is_no_success(name, tmp_path):
    assert "middle of its turn" in read(tmp_path, name, as_lines(recorded(name)[:-1])).error


def test_a_rate_limited_gemini_that_exits_0_fails_with_the_providers_words(world):
    stats = {"models": {"pro": {"api": {"totalRequests": 5, "totalErrors": 5}}}}
    stdout = json.dumps({"response": "", "stats": stats}, indent=2)
    stderr = (
        "Attempt 5 failed with status 429. Max attempts reached.\n    at retry (cli.js:401:9)\n"
    )
    entry = {"args": ["--output-format", "json", "-p", "{prompt}"]}

    task = world.run(stand_in(world, "gemini", stdout, stderr, entry=entry), max_attempts=2)

    (error,) = task.result["errors"]
    assert (task.result["failure_reason"], task.result["attempts"]) == ("agent_rate_limited", 1)
    assert "5 of 5 requests failed" in error
    assert "Attempt 5 failed with status 429" in error
    assert "retry_task later" in error


@pytest.mark.parametrize("indent", [None, 2])
def test_claudes_one_object_and_its_list_of_events_say_the_same(indent, tmp_path):
    events = recorded("claude")

    one, many = (
        read(tmp_path, "claude", json.dumps(s, indent=indent)) for s in (events[-1], events)
    )

    assert one == many == read(tmp_path, "claude", as_lines(events))
    assert (one.message, one.input_tokens, one.cost_usd) == ("All done.", 300, 0.3)


def test_output_of_an_unknown_shape_is_kept_as_text(world):
    stdout = '{"answer": ["All done."]}\n' + "[" * 5000 + "\n"

    task = world.run(stand_in(world, "claude", stdout))

    assert (task.status, task.result["agent_report"]["message"]) == ("done", stdout)


def damaged(value):
    """`value`, with each of its parts in turn swapped for something else."""
    yield from (None, -1, math.inf, "--flag", [1], {"text": 1})
    if isinstance(value, dict):
        yield from (value | {key: bad} for key, item in value.items() for bad in damaged(item))
    elif isinstance(value, list):
        yield from ([bad] for item in value for bad in damaged(item))


@pytest.mark.parametrize("name", NAMES)
def test_a_damaged_event_still_gives_a_sound_report(name, tmp_path):
    for event in (bad for sound in recorded(name) for bad in damaged(sound)):
        report = read(tmp_path, name, as_lines([event]))
        json.dumps(vars(report), allow_nan=False)
        assert isinstance(report.message, str)
        assert report.session_id in (None, "session-1")


def grok_with_a_failed_edit(why, *, then_runs):
    events = recorded("grok")
    events[2] |= {"status": "failed", "content": [{"content": {"type": "text", "text": why}}]}
    return as_lines(events if then_runs else events[:3] + events[5:])


@pytest.mark.parametrize(
    ("why", "then_runs", "work", "reason"),
    [
        ("Denied by permission policy", False, "echo half > half.txt", "agent_edit_refused"),
        ("Denied by permission policy", True, "", "agent_edit_refused"),
        ("Denied by permission policy", True, "echo hi > new.txt", None),
        ("The old string is not in the file", False, "", None),
    ],
)
def test_a_refused_edit_fails_the_task_unless_the_agent_found_another_way(
    why, then_runs, work, reason, world
):
    stdout = grok_with_a_failed_edit(why, then_runs=then_runs)

    task = world.run(stand_in(world, "grok", stdout, then=work))

    assert task.result["failure_reason"] == reason


@pytest.mark.parametrize(
    ("stderr", "code", "reason"),
    [
        ("Please set an Auth method in your settings.", 0, "agent_not_signed_in"),
        ("TypeError in cli.js:401:16, port 127.0.0.1:429", 1, "agent_failed"),
    ],
)
def test_a_failure_at_start_up_is_read_from_stderr(stderr, code, reason, world):
    task = world.run(stand_in(world, "gemini", "", stderr, then=f"exit {code}"))

    assert task.result["failure_reason"] == reason
    assert stderr in task.result["errors"][0]


def test_a_timeout_says_what_the_agent_was_trying_again(world):
    retry = {"subtype": "api_retry", "error_status": 401, "error": "authentication_failed"}
    agent = stand_in(world, "claude", as_lines([retry]), then="sleep 600")

    task = world.run(agent, timeout_seconds=2)

    assert task.result["failure_reason"] == "timeout"
    assert "authentication_failed (HTTP 401)" in task.result["errors"][0]


def test_progress_shows_no_part_of_a_secret_that_came_in_pieces(world, client, create):
    secret = "ghp_" + "a1B2c3" * 6
    pieces = ["x " * 88, secret[:9], secret[9:], "\x1b[2J"]
    gate, wait = world.gate()
    stdout = as_lines({"type": "text", "data": piece} for piece in pieces)
    task = create(stand_in(world, "grok", stdout, then=wait))
    world.start("bifrost-watch", "--once")

    def progress():
        content = client.call("get_task_progress", task_id=task.id)["content"]
        return content if "says: x x" in content else None

    shown = until(progress, "the message to show")
    gate.touch()

    assert "ghp_" not in shown
    assert "REDACTED" in shown
