"""Stop a task. Its processes get 2 s to exit. Nothing is rolled back: `bifrost undo` does that.

example: bifrost cancel last
"""

import argparse
import time

from bifrost.cli.terminal.arguments import add_task_id, named_task
from bifrost.spool.layout import Spool
from bifrost.work.run import control
from bifrost.work.task import frozen, status
from bifrost.work.task.ids import short_id

# Enough for its processes to end and its changes to be recorded, so that `undo` can follow.
_PATIENCE_SECONDS = 15


def declare(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)
    parser.add_argument("--kill", action="store_true", help="give its processes no time")
    parser.add_argument("--json", action="store_true", help="as cancel_task replies, at once")


def run(args: argparse.Namespace) -> int:
    config, console, name = named_task(args, frozen.for_following)
    spool = Spool(config.spool_dir)
    reply = control.stop_task(config, name, "kill" if args.kill else "cancel")
    if args.json:
        console.json(reply)
        return 0
    give_up = time.monotonic() + _PATIENCE_SECONDS
    while not spool.get(name).ended and time.monotonic() < give_up:
        time.sleep(0.02)
    state = spool.read(name, status.current)
    if not spool.get(name).ended:
        console.line(f"{name} is being stopped, and has not ended yet.")
    elif state["status"] != "canceled" or reply["previous_status"] == "canceled":
        console.line(f"{name} had already ended as {state['status']}.")
    else:
        console.line(f"{name} is canceled.")
        if state.get("changed_files"):
            console.line(f"It left changes. See them with `bifrost diff {short_id(name)}`.")
    return 0
