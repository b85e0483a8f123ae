"""What must hold of a spool at rest, whatever was killed on the way."""

from collections import Counter

from support.world import STATES, until


def assert_settled(world, runs):
    """`runs` holds a task's id once for each time that its agent started."""
    until(lambda: not world.processes(), "every process to end")
    places = Counter(p.name for s in STATES for p in (world.spool / s).iterdir())
    assert set(places.values()) <= {1}
    assert world.tasks("pending", "running") == []
    assert set(Counter(runs).values()) <= {1}
    for task in world.tasks():
        assert task.status == task.result["status"]
        assert task.status == "done" or task.result["failure_reason"] == "interrupted", task.result
        assert task.status != "done" or (
            task.id in runs and task.result["verify_status"] == "passed"
        )
        assert task.id not in runs or task.id in task.text("diff.patch"), "The diff so far is lost"
    world.script("bifrost-verify", "--spool")
