"""Take back an accept, a rejection or a retry, so that the task is undecided again.

A branch that the accept made is deleted, and one that it moved goes back, unless that has later
commits or was pushed. A retry that has not ended is canceled.

example: bifrost reopen ID
"""

from bifrost.cli.terminal.command import Command, add_task_id
from bifrost.work.review.reopen import reopen

declare = add_task_id


def run(cli: Command) -> None:
    cli.console.lines(reopen(cli.config, cli.task_id))
