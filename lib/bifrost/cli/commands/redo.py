"""Take back an undo. A file that was changed again since is left alone, and the exit status is 1.

example: bifrost redo last
"""

import argparse

from bifrost.cli.terminal.arguments import add_task_id, named_task
from bifrost.cli.terminal.written import refused, say_brought_in
from bifrost.work.review import undo
from bifrost.work.review.recorded import Recorded

declare = add_task_id


def run(args: argparse.Namespace) -> int:
    config, console, name = named_task(args)
    recorded = Recorded.of(config, name)
    written = undo.redo(recorded)
    say_brought_in(console, recorded, written)
    return int(bool(refused(written.left)))
