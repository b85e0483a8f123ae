"""Take back an accept, a rejection or a retry, so that the task is undecided again.

A branch that the accept made is deleted, and one that it moved goes back, unless that has later
commits or was pushed. A retry that has not ended is canceled.

example: bifrost reopen ID
"""

import argparse

from bifrost.cli.terminal.arguments import add_task_id, named_task
from bifrost.work.review.reopen import reopen

declare = add_task_id


def run(args: argparse.Namespace) -> int:
    config, console, name = named_task(args)
    console.lines(reopen(config, name))
    return 0
