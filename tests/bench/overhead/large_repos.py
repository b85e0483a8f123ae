"""Whole tasks in a large repo's worktree: one that edits a line, and one that edits all files."""

import subprocess
from itertools import count

from bench.overhead.measuring import Row, medians, new_world, seconds, start_watcher, times_row
from bench.overhead.one_task import EDIT, lay_out
from support.world import git

SIZE = 20_000
EDIT_ALL = "find . -name '*.py' -exec sed -i '2s/$/ + 1/' {} +"
# A test that reads the change, and takes no time.
TEST = "cat d0/s0/f0.py"


def _task(world, agent):
    task = world.titled(world.drop(agent, verify=[TEST], isolation="worktree"))
    assert task.wait().state == "done", task.result
    return task


def worktree_rows(size=SIZE, factor=2, runs=3):
    with new_world(sandbox="required") as world:
        repo, _ = lay_out(world, size)
        git(repo, "repack", "-adq")  # As in a clone.
        agent, numbers = world.agent(EDIT), count()
        start_watcher(world)
        _task(world, agent)
        ours, floor = medians(
            lambda: _task(world, agent),
            lambda: git(repo, "worktree", "add", "--detach", world.root / f"{next(numbers)}"),
            runs=runs,
        )
    yield times_row(f"A later task in a worktree, {size:,} files", ours, floor, factor)


def huge_worktree_rows():
    return worktree_rows(10 * SIZE, factor=3, runs=1)


def _large_change(size):
    with new_world(sandbox="required") as world:
        repo, _ = lay_out(world, size)
        git(repo, "repack", "-adq")
        agent = world.agent(EDIT_ALL)
        start_watcher(world)
        ours = seconds(lambda: _task(world, agent))
        by_hand = f"git worktree add ../own; cd ../own; {EDIT_ALL}; git add -A; git diff --cached"
        options = {"cwd": repo, "env": world.env, "capture_output": True, "check": True}
        return ours, seconds(lambda: subprocess.run(["sh", "-ec", by_hand], **options))


def change_rows():
    (few, _), (many, floor) = _large_change(SIZE // 4), _large_change(SIZE)
    yield times_row(f"A task that edits {SIZE:,} files", many, floor, 3)
    growth = many / few / 4
    yield Row(
        f"The same, a file, against {SIZE // 4:,}", f"{growth:.2f}x", "", "1.2x", growth < 1.2
    )
