"""Many tasks, several watchers and random kills. `make soak` runs it with 1,000 tasks."""

import os
import random
from collections import Counter
from contextlib import suppress

import psutil
import pytest

from support.invariants import assert_settled
from support.world import until

TASKS = int(os.environ.get("SOAK_TASKS", 24))
REPOS = 4
WATCHERS = 3


@pytest.mark.slow
def test_every_task_ends_once_while_processes_are_killed_at_random(world):
    chance = random.Random(20261225)
    world.configure(sandbox="auto")
    repos = [world.repo(f"repo{number}", {"runs.txt": ""}) for number in range(REPOS)]
    agent = world.agent('echo "$BIFROST_TASK_ID" >> runs.txt; sleep 600 & sleep 0.05')
    for _ in range(TASKS):
        world.drop(agent, chance.choice(repos).name, verify=["true"])
    watchers, kills, ended = [], Counter(), 0

    def count_ended():
        watchers[:] = [watcher for watcher in watchers if watcher.poll() is None]
        watchers.extend(world.start("bifrost-watch") for _ in range(WATCHERS - len(watchers)))
        return sum(len(list((world.spool / state).glob("*"))) for state in ("done", "failed"))

    while ended < TASKS:
        # One kill for each task that ends, so that the kills never outpace the work.
        ended = until(lambda before=ended: (now := count_ended()) > before and now, "progress")
        ours = [p for p in world.processes() if _role(p, watchers)]
        with suppress(psutil.Error, IndexError):
            victim = chance.choice(ours)
            kills[_role(victim, watchers)] += 1
            victim.kill()
    for watcher in watchers:
        watcher.kill()

    runs = [line for repo in repos for line in (repo / "runs.txt").read_text().split()]
    print(f"\nKills: {dict(kills)}. Ends: {dict(Counter(t.status for t in world.tasks()))}.")
    assert len(world.tasks()) == TASKS
    assert kills.total() >= TASKS // 4
    assert_settled(world, runs)


def _role(process, watchers):
    if any(process.pid == watcher.pid for watcher in watchers):
        return "bifrost-watch"
    with suppress(psutil.Error):
        name = process.name().split()[0]
        return name if name.startswith("bifrost-") else None
