"""Stop a task. Its processes get 2 s to exit. Nothing is rolled back: `bifrost undo` does that.

example: bifrost cancel last
"""

from bifrost.base import clock
from bifrost.cli.terminal.command import Command, Parser, add_task_id
from bifrost.work.run import control
from bifrost.work.task.ids import short_id

# Enough for its processes to end and its changes to be recorded, so that `undo` can follow.
_PATIENCE_SECONDS = 15


def declare(parser: Parser) -> None:
    add_task_id(parser, only_follows=True)
    parser.add_argument("--kill", action="store_true", help="kill its processes at once")
    parser.add_argument("--json", action="store_true", help="print cancel_task's reply, at once")


def run(cli: Command) -> None:
    console, name = cli.console, cli.task_id
    reply = control.stop_task(cli.config, name, "kill" if cli.kill else "cancel")
    if cli.json:
        console.json(reply)
    elif not clock.wait_until(lambda: cli.spool.get(name).ended, _PATIENCE_SECONDS):
        console.line(f"{name} is being stopped, and has not ended yet.")
    elif (end := cli.task.status["status"]) != "canceled" or reply["previous_status"] == end:
        console.line(f"{name} had already ended as {end}.")
    else:
        console.line(f"{name} is canceled.")
        if cli.task.status.get("changed_files"):
            console.line(f"It left changes. See them with `bifrost diff {short_id(name)}`.")
