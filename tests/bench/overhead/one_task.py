"""One task, from save_plan to the terminal reply, on repos of several sizes."""

import json
import os
import shutil
import statistics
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
from support.world import git, until

EDIT = "echo line >> d0/s0/f0.py"
BY_HAND = f"git status; {EDIT}; git add -A; true; git diff --cached"


def lay_out(world, count, suffix="py"):
    """A committed repo with 20 small files to a folder. Returns it, and the time of `git add`."""
    repo = world.workspace / "app"
    for number in range(count):
        folder = repo / f"d{number // 1000}" / f"s{number // 20 % 50}"
        if number % 20 == 0:
            folder.mkdir(parents=True)
        (folder / f"f{number}.{suffix}").write_text(f"VALUE_{number} = {number}\n" * 20)
    git(repo, "init", "-q")
    adding = seconds(lambda: git(repo, "add", "-A"))
    git(repo, "-c", "gc.auto=0", "commit", "-qm", "Start")
    return repo, adding


def walk(folder):
    with os.scandir(folder) as entries:
        for entry in entries:
            entry.stat(follow_symlinks=False)
            if entry.is_dir(follow_symlinks=False) and entry.name != ".git":
                walk(entry.path)


def loop(client, agent):
    reply = client.wait(queue(client, agent))
    assert reply["verdict"] == "pass", reply
    return reply


def rows(sizes=(20_000, 200_000)):
    small = {}
    for sandbox in ("off", "required"):
        with new_world(sandbox=sandbox) as world, world.serving() as client:
            repo, _ = lay_out(world, 100)
            by_hand = shutil.copytree(repo, world.root / "by-hand")
            agent = world.agent(EDIT)
            start_watcher(world)
            loop(client, agent)
            small[sandbox], floor = medians(
                lambda client=client, agent=agent: loop(client, agent),
                lambda cwd=by_hand: subprocess.run(
                    ["sh", "-c", BY_HAND], cwd=cwd, capture_output=True
                ),
                runs=21,
            )
            yield Row(f"One task, 100 files, sandbox {sandbox}", ms(small[sandbox]), ms(floor))
            if sandbox == "off":
                yield from _kill(world, client)
                yield from _bytes(client, loop(client, agent)["task_id"])
    for size in sizes:
        yield from _large(size, small, "py")
    yield from _large(sizes[0], small, "txt")


def _large(size, small, suffix):
    with new_world() as world, world.serving() as client:
        repo, adding = lay_out(world, size, suffix)
        agent = world.agent(EDIT)
        start_watcher(world)
        yield times_row(
            f"The first task, {size:,} .{suffix} files",
            seconds(lambda: loop(client, agent)),
            adding,
            2,
        )
        for sandbox, base in small.items():
            world.configure(sandbox=sandbox)
            ours, floor = medians(lambda: loop(client, agent), lambda: walk(repo), runs=5)
            walks = (ours - base) / floor
            work = f"One task, {size:,} .{suffix} files, sandbox {sandbox}"
            yield Row(
                work, f"{ms(ours)}: {walks:.1f} walks more", ms(floor), "5 walks more", walks <= 5
            )


def _kill(world, client):
    agent, taken = world.agent("echo started; exec sleep 600"), []
    for _ in range(11):
        task_id = queue(client, agent)
        log = world.spool / "running" / task_id / "stdout.log"
        until(lambda log=log: log.exists() and log.stat().st_size, "the agent")

        def kill(task_id=task_id):
            client.call("kill_task", task_id=task_id)
            assert client.wait(task_id)["status"] == "canceled"

        taken.append(seconds(kill))
    median = statistics.median(taken)
    yield Row("kill_task to the terminal reply", ms(median), "", "100 ms", median <= 0.1)


def _bytes(client, task_id):
    tools = [tool.model_dump(by_alias=True, exclude_none=True) for tool in client.tools()]
    for work, text, target in (
        ("tools/list", json.dumps({"tools": tools}, separators=(",", ":")), 12_000),
        ("A finished wait", client.raw("wait_for_task", {"task_id": task_id})[1], 3000),
        ("A one-line diff", client.raw("get_diff", {"task_id": task_id})[1], 2000),
    ):
        size = len(text.encode())
        yield Row(work, f"{size:,} bytes", "", f"{target:,}", size <= target)
