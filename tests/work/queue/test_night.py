"""A night that looks after itself. The agents are stand-ins: shell scripts."""

import json
import time

import pytest

from herdr.scene import executable
from support.world import Task, until

pytestmark = pytest.mark.slow


def as_claude(world, name, script="true", **result):
    usage = {"input_tokens": 900, "output_tokens": 100}
    event = {"type": "result", "result": "Done.", "total_cost_usd": 0.75, "usage": usage} | result
    program = executable(world.root / "agents" / name, f"{script}\necho '{json.dumps(event)}'")
    entry = {"profile": "claude", "command": str(program)}
    world.configure(agents=world.settings["agents"] | {name: entry})
    return name


def queue(world, agent, *more):
    words = ("submit", "--agent", agent, "--repo", "app", "-m", "Do it.", *more)
    return Task(world, world.script("bifrost", *words).stdout.strip())


@pytest.mark.parametrize(
    ("budget", "said"), [({"usd": 1.5}, "$1.50 of $1.50"), ({"tokens": 1500}, "2,000 of 1,500")]
)
def test_a_spent_budget_holds_further_tasks_and_says_so(world, client, budget, said):
    world.repo()
    world.configure(dailyBudget=budget, maxParallelTasks=1)
    agent = as_claude(world, "paid", "echo more >> hello.txt")
    first = queue(world, agent, "--verify", "true", "--checker", as_claude(world, "checks"))
    second, free = queue(world, agent), queue(world, "patch")

    log = world.drain()

    assert (first.ended, second.state, free.ended) == (True, "pending", True)
    waiting = client.call("get_task_status", task_id=second.id)["waiting_for"]
    for text in (log, waiting, world.script("bifrost", "ls").stderr):
        assert "the daily budget, which is spent" in text and said in text
    oldest = min((world.spool / "spent").iterdir())
    oldest.rename(oldest.with_name(f"{int(time.time()) - 86_400}-{oldest.name.partition('-')[2]}"))
    world.drain()
    assert second.status == "done"
    assert len([*(world.spool / "spent").iterdir()]) == 2


def test_an_overloaded_provider_pauses_the_agent_and_fails_no_other_task(world):
    world.repo()
    world.configure(pauseOnLimits=True)
    agent = as_claude(world, "busy", is_error=True, result="API Error: 529 Overloaded")
    first, second = queue(world, agent), queue(world, agent)

    world.drain()

    retry = Task(world, first.load("status")["retried_as"])
    assert (second.state, retry.state) == ("pending", "pending")
    assert "busy is paused by an overloaded provider" in world.script("bifrost", "ls").stderr


@pytest.mark.parametrize("profile", ["opencode", "grok"])
def test_an_agent_that_retries_in_silence_is_paused_if_it_took_no_step(world, profile):
    world.repo()
    program = executable(world.root / "agents" / "mute", "exec sleep 600")
    mute = {"profile": profile, "command": str(program)}
    world.configure(pauseOnLimits=True, maxParallelTasks=1, agents={"mute": mute})
    first, second = (queue(world, "mute", "--timeout", "5") for _ in range(2))

    world.drain()

    assert "took no step" in first.result["errors"][0] and second.state == "pending"
    assert "mute is paused by an overloaded provider" in world.script("bifrost", "ls").stderr


def test_the_machine_is_kept_awake_only_while_there_is_work(world):
    """systemd-inhibit is a stand-in, since logind cannot run here. It grants only `idle`."""
    asked = world.root / "asked"
    grants = f'echo "$3" >> {asked}; [ "$3" = --what=idle ] && exec "$4"'
    executable(world.root / "suite" / "systemd-inhibit", grants)
    world.repo()
    world.configure(keepAwake=True)
    gate, waits = world.gate()
    watcher = world.start("bifrost-watch")

    def holders():
        return [process for process in world.processes() if process.seen["name"] == "cat"]

    for end in (gate.touch, watcher.kill):
        gate.unlink(missing_ok=True)
        queue(world, world.agent(waits))
        until(holders, "the hold")
        end()
        until(lambda: not holders(), "the hold to end")

    assert asked.read_text().split() == ["--what=idle:sleep", "--what=idle"] * 2
