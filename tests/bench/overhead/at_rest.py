"""Starting up, and doing nothing."""

import json
import subprocess
import sys
import time

import psutil

from bench.overhead.measuring import Row, medians, new_world, start_watcher, times_row
from support.world import BIN

IDLE_SECONDS = 30
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "bench", "version": "1"},
    },
}


def first_line(argv, env):
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, env=env, stdin=pipe, stdout=pipe, text=True) as process:
        print(json.dumps(HELLO), file=process.stdin, flush=True)
        assert process.stdout.readline()
        process.kill()


def rows():
    with new_world() as world:
        importing = [sys.executable, "-c", "import mcp.server.lowlevel; print(flush=True)"]
        ours, floor = medians(
            lambda: first_line([BIN / "bifrost-mcp"], world.env),
            lambda: first_line(importing, world.env),
            runs=11,
        )
        yield times_row("Server start to its first reply", ours, floor, 1.15)
        watcher = psutil.Process(start_watcher(world).pid)
        yield from _idle(watcher, "before any task")
        agent = world.agent("touch new")
        world.repo()
        for _ in range(20):
            world.titled(world.drop(agent, verify=["true"])).wait()
        yield from _idle(watcher, "after 20 tasks")
        ours, floor = medians(
            lambda: world.script("bifrost", "ls"),
            lambda: subprocess.run([sys.executable, "-c", "pass"], env=world.env),
            runs=21,
        )
        yield times_row("bifrost ls", ours, floor, 15)


def _idle(watcher, when):
    def processor_seconds():
        with open(f"/proc/{watcher.pid}/schedstat") as figures:
            return int(figures.read().split()[0]) / 1e9

    time.sleep(2)
    before = processor_seconds()
    time.sleep(IDLE_SECONDS)
    share = 100 * (processor_seconds() - before) / IDLE_SECONDS
    memory = watcher.memory_info().rss / 1e6
    figure = f"{share:.2f}% of a core, {memory:.0f} MB"
    yield Row(f"An idle watcher, {when}", figure, "", "0.2%, 35 MB", share < 0.2 and memory < 35)
