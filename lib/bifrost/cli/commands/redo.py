"""Take back an undo. A file that was changed again since is left alone, and the exit status is 1.

example: bifrost redo last
"""

from bifrost.cli.terminal.command import Command, add_task_id
from bifrost.cli.terminal.written import refused, say_brought_in
from bifrost.work.review import undo
from bifrost.work.review.recorded import Recorded

declare = add_task_id


def run(cli: Command) -> int:
    recorded = Recorded.of(cli.config, cli.task_id)
    say_brought_in(cli.console, recorded, written := undo.redo(recorded))
    return bool(refused(written.left))
