"""A usage limit or a lost sign-in pauses that agent, and the rest of the night goes on.

The agent is a stand-in that prints codex's events.
"""

import json
from datetime import datetime

import pytest

from bifrost.work.agents.reset_times import reset_in
from cli.cases import submit
from support.world import Task, write

NOW = datetime.fromisoformat("2026-12-29T22:30:00Z").timestamp()


@pytest.mark.parametrize(
    ("words", "end"),
    [
        ("You've hit your limit · resets 3am (Europe/London)", "2026-12-30T03:00Z"),
        ("5-hour limit reached · resets 4:30pm (America/Los_Angeles)", "2026-12-30T00:30Z"),
        ("Weekly limit reached · resets Jan 2, 9am (UTC)", "2027-01-02T09:00Z"),
        ("resets Dec 31 at 12pm (UTC)", "2026-12-31T12:00Z"),
        ("Claude AI usage limit reached|1798592400", "2026-12-30T01:00Z"),
        ("or try again at Jan 5th, 2027 9:05 AM.", "2027-01-05T09:05"),
        ("Try again in 1 day 2 hours 5 minutes.", "2026-12-31T00:35Z"),
        ("Your quota will reset after 2h15m30s.", "2026-12-30T00:45:30Z"),
        ("Please retry in 34.0s.", "2026-12-29T22:30:34Z"),
        ("Your limit will reset at 2026-12-30T08:00:00Z.", "2026-12-30T08:00Z"),
        *((words, None) for words in ("Try again later.", "resets 45:99", "retry 3 of 5")),
    ],
)
def test_the_end_of_a_limit_is_read_from_the_refusal(words, end):
    assert reset_in(words, NOW) == (end and datetime.fromisoformat(end).timestamp())


@pytest.fixture
def codex(world):
    """It refuses with the words in the file that it returns, for as long as that exists."""
    refusal = world.root / "refusal"
    done = json.dumps({"type": "turn.completed"})
    script = f"#!/bin/sh\ncat {refusal} && exit 1\necho more >> hello.txt; echo '{done}'\n"
    write(world.root, {"codex": script})
    (world.root / "codex").chmod(0o755)
    agent = {"profile": "codex", "command": str(world.root / "codex")}
    world.configure(agents={"codex": agent}, pauseOnLimits=True)
    world.repo()

    def refuse(words):
        refusal.write_text(json.dumps({"type": "turn.failed", "error": {"message": words}}) + "\n")
        return refusal

    return refuse


def queue(world):
    words = ("submit", "--agent", "codex", "--repo", "app")
    return Task(world, world.script("bifrost", *words, input="Do it.").stdout.strip())


@pytest.mark.slow
def test_a_limit_holds_that_agent_and_what_depends_on_it(world, client, codex):
    refusal = codex("You've hit your usage limit. Try again in 3 hours.")
    first, second = queue(world), queue(world)
    dependant = submit(world, "true", "--depends-on", first.id)
    other = submit(world, "true")

    world.drain()

    retry = Task(world, first.load("status")["retried_as"])
    assert (first.result["failure_reason"], other.status) == ("agent_rate_limited", "done")
    assert [task.state for task in (second, dependant, retry)] == ["pending"] * 3
    waits = {
        t: client.call("get_task_status", task_id=t.id)["waiting_for"] for t in (second, dependant)
    }
    until = client.call("list_agents")["agents"][0]["paused_until"]
    assert f"until {until[:10]} {until[11:16]}" in waits[second]
    assert retry.id in waits[dependant]
    for words in (["ls"], ["show", second.id]):
        assert f"until {until[:10]} {until[11:16]}" in world.script("bifrost", *words).stdout
    world.script("bifrost", "prune", "--older-than", "0d")
    assert first.state == "failed"
    ended = datetime.fromisoformat(first.load("status")["finished_at"])
    assert round((datetime.fromisoformat(until) - ended).total_seconds() / 3600) == 3

    refusal.unlink()
    world.script("bifrost", "resume")
    world.drain()
    assert [task.status for task in (second, dependant, retry)] == ["done"] * 3
    assert dependant.load("status")["started_at"] > retry.load("status")["finished_at"]
    world.script("bifrost-verify", "--spool")


@pytest.mark.slow
def test_a_watcher_that_was_started_for_the_night_is_there_when_the_limit_ends(world, codex):
    world.configure(startWatcher=True)
    refusal = codex("Rate limit reached. Try again in 2s.")
    task = queue(world).wait()
    refusal.unlink()
    while again := task.load("status").get("retried_as"):
        task = Task(world, again).wait()
    assert (task.status, task.load("task")["retry_count"] > 0) == ("done", True)


@pytest.mark.slow
def test_a_lost_sign_in_pauses_the_agent_until_it_is_mended(world, codex):
    refusal = codex("401 Unauthorized")
    first = queue(world)
    world.drain()
    refusal.unlink()
    world.drain()
    (retry,) = world.tasks("pending")
    assert "until its sign-in is mended" in world.script("bifrost", "ls").stdout

    write(world.home, {".codex/auth.json": "{}"})
    world.drain()

    assert (first.result["failure_reason"], retry.status) == ("agent_not_signed_in", "done")


@pytest.mark.slow
def test_pausing_can_be_turned_off(world, codex):
    world.configure(pauseOnLimits=False)
    codex("You've hit your usage limit.")
    queue(world), queue(world)
    world.drain()
    assert [task.result["failure_reason"] for task in world.tasks()] == ["agent_rate_limited"] * 2
