"""Tasks in the user's own folder, with the user at work beside them."""

import json
import subprocess

from support.deciding import PROJECT, Owner
from support.world import Task, until


def owner_in_place(world, files=PROJECT, **settings):
    owner = Owner(world, files)
    world.configure(defaultIsolation="none", **settings)
    return owner


def shell(owner, script):
    done = subprocess.run(
        ["sh", "-ec", script], cwd=owner.repo, env=owner.world.env, capture_output=True
    )
    assert done.returncode == 0, done.stderr


def retry(owner, task, script, *words):
    world = owner.world
    words = ("--agent", world.agent(script), *(words or ("--feedback", "Once more.")))
    name = world.script("bifrost", "retry", task.id, *words).stdout.strip()
    world.drain()
    return Task(world, name)


def paused(world, before, after="true", verify=("true",)):
    """Start a task, and wait until its agent has run `before`. Returns a way to let it finish."""
    gate, wait = world.gate()
    agent = world.agent(f"set -e; {before}; echo paused >&2; {wait}; {after}")
    title = world.drop(agent, verify=verify)
    world.start("bifrost-watch", "--once")
    logs = "running/*/stderr.log"
    until(lambda: any("paused" in log.read_text() for log in world.spool.glob(logs)), "the agent")

    def finish():
        gate.touch()
        return world.titled(title).wait()

    return finish


def kill_the_runner(world):
    """Returns the task, once another runner has closed it."""
    (task,) = world.tasks("running")
    world.process("bifrost-run").kill()
    world.drain()
    return task.wait()


def reporting(script, *files):
    """An agent's script that ends with a report of these files."""
    return f"{script}; echo '{json.dumps({'files_changed': files})}'"
