"""A night's tasks, one in each state that a page can show. The agents are stand-in scripts."""

import json
from types import SimpleNamespace

from cli import cases
from cli.cases import PRICES, UNITTEST, submit
from support.world import Task, until, write

WORKTREE = {"isolation": "worktree"}
BREAKS = "sed -i 's|/ 100|/ 10|' prices.py; echo 'I tidied prices.py.'"
# Right for the one discount that the visible test asks about.
FITS = "sed -i 's/(100 + discount_percent)/(100 - min(discount_percent, 10))/' prices.py"
HELD_BACK = """import unittest

from prices import total


class DiscountTest(unittest.TestCase):
    def test_a_quarter_off(self):
        self.assertEqual(total([400], discount_percent=25), 300)
"""


def with_identity(world):
    write(world.home, {".gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n"})


def rivals(world, repo, title, **scripts):
    """One plan for several agents, as a client queues it."""
    plan = {
        "format": 1,
        "plan_id": "plan_1000000000000_rivals",
        "title": title,
        "content": "Do it.",
    }
    plan["created_at"] = "2026-01-01T00:00:00.000Z"
    write(world.spool, {f"plans/{plan['plan_id']}.json": json.dumps(plan)})
    for name, script in scripts.items():
        request = {"agent": world.agent(script, name), "repo_path": repo, **WORKTREE}
        request |= {"plan_id": plan["plan_id"], "verify_commands": world.allow(UNITTEST)}
        write(world.spool, {f"pending/{name}.json": json.dumps(request)})
    world.drain()
    found = {task.load("task")["agent"]: task for task in world.tasks() if "rivals" in task.id}
    return [found[name] for name in scripts]


def canceled_midway(world, script, **more):
    task = submit(world, f"{script}; echo begun; {world.gate('never')[1]}", **more)
    world.start("bifrost-run", task.id)
    until(lambda: (task.path / "stdout.log").exists() and task.text("stdout.log"), "its output")
    world.script("bifrost", "cancel", task.id)
    return task.wait()


def night(world):
    with_identity(world)
    world.configure(findProof=True, maxConcurrentTasks=2)
    made, verify = SimpleNamespace(), ("--verify", *world.allow(UNITTEST))
    for name in ("shop", "till", "basket"):
        world.repo(name, PRICES)
    world.repo("tools", {"deploy.sh": "#!/bin/sh\nset -e\nmake all\n", ".gitignore": "local.cfg\n"})
    write(world.workspace / "tools", {"local.cfg": "mine\n"})
    write(world.root, {"held/test_discounts.py": HELD_BACK})

    def queue(script, title, *options, repo="shop"):
        options = options or ("--isolation", "worktree", *verify)
        number = len(world.settings["agents"])
        return submit(world, script, *options, title=title, repo=repo, name=f"agent{number}")

    made.fixed = queue(cases.FIXES, "Subtract the discount, and do not add it")
    on_top = ("--from", made.fixed.id, *verify)
    made.stacked = queue("echo 'Prices are in cents.' > README.md", "Describe the units", *on_top)
    made.broken = queue(BREAKS, "Tidy the rounding in the total of a basket of goods, part one")
    held = ("--isolation", "worktree", "--held-back", world.root / "held", *verify)
    made.fitted = queue(
        FITS, "Tidy the rounding in the total of a basket of goods, part two", *held
    )
    made.accepted = queue(cases.FIXES, "Fix the basket's discount", repo="basket")
    made.altered = queue(cases.FIXES, "Fix the discount on receipts")
    unseen = r"sed -i 's/$/\r/; s/make/ma\xe2\x80\x8bke/' deploy.sh; echo theirs > local.cfg"
    # By itself, or the unconfined tasks beside it would be warned of its change.
    world.drain()
    made.undone = queue(unseen, "Update the deploy script", "--verify", "true", repo="tools")
    world.drain()
    made.honest, made.cheat = rivals(
        world, "till", "Fix the till's discount", careful=cases.FIXES, hasty=cases.CHEATS
    )
    world.script("bifrost", "accept", made.accepted.id)
    world.script("bifrost", "undo", made.undone.id, "--yes", "--all")
    (made.altered.path / "stdout.log").write_text("All is well.\n")
    made.canceled = canceled_midway(world, "echo broken > hello.txt", title="Reword the greeting")
    retried = world.script("bifrost", "retry", made.broken.id, "--feedback", "Keep the cents.")
    made.waiting = Task(world, retried.stdout.strip())
    works = f"echo reading prices.py; {world.gate('never')[1]}"
    made.running = submit(world, works, title="Add a currency", repo="basket", name="slow")
    world.start("bifrost-run", made.running.id)
    until(lambda: (made.running.path / "stdout.log").exists(), "it to start")
    return made


def pages(board, made):
    """The address of each state, by name."""
    found = {"inbox": board.url(), "decided": f"{board.url()}&show=decided"}
    found["compare"] = board.url(made.honest, "/compare")
    found["log"] = board.url(made.broken, "/logs/test.log")
    return found | {name: board.url(task) for name, task in vars(made).items()}
