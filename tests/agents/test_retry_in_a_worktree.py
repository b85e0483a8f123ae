"""A real CLI is given feedback on what it did in one worktree, and goes on in another."""

import pytest

from agents import clis, project
from support.world import Task

FIRST = "I began with a note."


@pytest.mark.parametrize("name", clis.NAMES)
def test_it_goes_on_in_the_new_worktree(name, confinement, cli, model, world, client, queue):
    cli(name)
    model.follow({"shell": "echo begun > note.txt"}, {"say": FIRST})
    first = queue(name, isolation="worktree")
    world.drain()

    model.follow({"shell": "cp note.txt copy.txt"}, project.MEND, {"say": "13 now ends in th."})
    reply = client.call("retry_task", task_id=first.id, feedback="Look at the teens.")
    world.drain()

    second = Task(world, reply["new_task_id"])
    assert second.changed == {"note.txt": "added", "copy.txt": "added", project.FILE: "modified"}
    assert not list(world.spool.glob(f"worktrees/{first.id}/app/copy.txt"))
    assert "Look at the teens." in model.heard
    same = second.load("agent")["session_id"] == first.load("agent")["session_id"]
    assert same == (FIRST in model.heard) == (confinement != "none" or name in ("claude", "codex"))
