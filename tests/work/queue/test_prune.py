"""bifrost prune."""

import pytest

from support.deciding import Owner
from support.world import until


def stored_bytes(world):
    return sum(p.stat().st_size for p in (world.spool / "snapshots").rglob("*") if p.is_file())


@pytest.mark.slow
def test_prune_drops_old_tasks_and_their_snapshots_beside_a_running_task(world):
    repo = world.repo()
    old = world.run("head -c 2000000 /dev/urandom > big.bin")
    (repo / "big.bin").unlink()
    gate, wait = world.gate()
    title = world.drop(world.agent(f"echo more >> hello.txt; touch started; {wait}"))
    world.start("bifrost-watch", "--once")
    until((repo / "started").exists, "the agent")
    assert "Removed 0 tasks" in world.script("bifrost", "prune").stdout
    assert old.id in world.script("bifrost", "prune", "--older-than", "0", "--dry-run").stdout
    assert stored_bytes(world) > 2_000_000

    world.script("bifrost", "prune", "--older-than", "0")

    assert stored_bytes(world) < 100_000
    gate.touch()
    task = world.titled(title).wait()
    assert [t.id for t in world.tasks()] == [task.id]
    assert task.changed == {"hello.txt": "modified", "started": "added"}
    world.script("bifrost", "undo", task.id, "--yes")
    assert (repo / "hello.txt").read_text() == "hello\n"


@pytest.mark.slow
def test_prune_keeps_what_a_waiting_task_depends_on_and_a_task_runs_after_it(world, create):
    first = world.run("touch first")
    second = create("touch second", depends_on=[first.id])

    assert f"kept {first.id}" in world.script("bifrost", "prune", "--older-than", "0").stdout
    world.drain()
    assert second.status == "done"

    world.script("bifrost", "prune", "--older-than", "0")
    assert list((world.spool / "snapshots").glob("*.git")) == []
    assert world.run("touch third").changed == {"third": "added"}


@pytest.mark.slow
def test_prune_drops_cached_runs_with_a_task_and_not_before(world):
    task = Owner(world).task("touch new", ["true"])
    world.script("bifrost", "accept", task.id, "--force")
    cached = sorted(world.spool.glob("cache/*"))
    assert cached

    world.script("bifrost", "prune")
    assert sorted(world.spool.glob("cache/*")) == cached

    world.script("bifrost", "prune", "--older-than", "0")
    assert list(world.spool.glob("cache/*")) == []
