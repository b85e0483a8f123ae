"""Tasks side by side, a long queue, and a long history."""

import os
import shutil
import subprocess

from bench.overhead.measuring import (
    Row,
    medians,
    ms,
    new_world,
    queue,
    seconds,
    start_watcher,
    times_row,
)
from support.world import BIN

REPOS = 8


def parallel_rows():
    with new_world(sandbox="required") as world, world.serving() as client:
        repos = [world.repo(f"repo{number}").name for number in range(4)]
        agent = world.agent('sleep 2; echo "$BIFROST_TASK_ID" > mine.txt')
        start_watcher(world)

        def four(places, **options):
            ids = [queue(client, agent, repo, **options) for repo in places]
            assert [client.wait(task_id)["status"] for task_id in ids] == ["done"] * 4

        taken = medians(
            lambda: four(repos), lambda: four(repos[:1] * 4, isolation="worktree"), runs=5
        )
        for where, ours in zip(("repos", "worktrees of one repo"), taken, strict=True):
            yield Row(f"Four 2 s agents on four {where}", ms(ours), ms(2), ms(3), ours <= 3)


def drain_rows(counts=(200, 2000)):
    each = []
    for count in counts:
        with new_world(sandbox="required", agents={"noop": {"command": "true"}}) as world:
            repos = [world.repo(f"repo{number}") for number in range(REPOS)]
            for number in range(count):
                world.drop("noop", repos[number % REPOS].name, verify=["true"])
            watch = [BIN / "bifrost-watch", "--once"]
            ours = seconds(
                lambda watch=watch, env=world.env: subprocess.run(
                    watch, env=env, capture_output=True
                )
            )
            assert len(world.tasks("done")) == count
            each.append(ours / count)
            floor = _task_spooler(world, count)
        ratio = f", {ours / floor:.0f}x" if floor else ""
        against = f"{floor:.1f} s" if floor else "tsp is not installed"
        yield Row(
            f"Drain {count:,} no-op tasks", f"{ours:.1f} s{ratio}; {ms(each[-1])} each", against
        )
    growth = each[-1] / each[0]
    work = f"Cost of a task, {counts[-1]:,} against {counts[0]:,}"
    yield Row(work, f"{growth:.2f}x", "", "flat (1.2x)", growth <= 1.2)


def _task_spooler(world, count):
    """The same two commands for each task, four at a time, on a queue of its own."""
    if not shutil.which("tsp"):
        return None
    env = world.env | {
        "TS_SOCKET": str(world.root / "tsp"),
        "TS_SLOTS": "4",
        "TMPDIR": str(world.root),
    }
    script = f"for n in $(seq {count}); do tsp sh -c '/bin/true; /bin/true'; done; tsp -w; tsp -K"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return seconds(lambda: subprocess.run(["sh", "-c", script], env=env, **quiet))


def _with_history(world, count):
    """Ended tasks whose files are links to a real task's. Returns that task."""
    task = world.run("touch new", verify=["true"])
    for number in range(count - 1):
        folder = world.spool / "done" / f"task_{1_700_000_000_000 + number}_old"
        folder.mkdir()
        (folder / "status.json").symlink_to(task.path / "status.json")
    return task


def history_rows(count=100_000):
    with new_world() as few, new_world() as many, few.serving() as near, many.serving() as far:
        small, large = _with_history(few, 100), _with_history(many, count)
        ours, floor, listing = medians(
            lambda: far.call("list_tasks"),
            lambda: near.call("list_tasks"),
            lambda: os.listdir(many.spool / "done"),
            runs=11,
        )
        more = (ours - floor) / listing
        figure = f"{ms(ours)}: {more:.1f} listings more"
        yield Row(f"list_tasks, {count:,} ended", figure, ms(floor), "1 listing more", more <= 1)
        ours, floor = medians(
            lambda: far.call("get_task_status", task_id=large.id),
            lambda: near.call("get_task_status", task_id=small.id),
            runs=51,
        )
        yield times_row(f"get_task_status, {count:,} ended", ours, floor, 1.5)
        yield times_row(
            f"An idle --once, {count:,} ended", *medians(many.drain, few.drain, runs=11), 1.5
        )
