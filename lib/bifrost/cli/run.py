"""Run one pending task to its end, or close one whose runner died."""

import argparse
import os
import sys

from bifrost.base.errors import BifrostError
from bifrost.cli import script
from bifrost.work.consult.check.kind import CommitCheck
from bifrost.work.consult.grok.kinds import GrokReading, GrokWriting
from bifrost.work.consult.opinion import asking
from bifrost.work.consult.opinion.kind import Opinion
from bifrost.work.queue.runners import EXIT_TAKEN
from bifrost.work.run import launcher, runner
from bifrost.work.run.coding import CodingTask
from bifrost.work.run.kind import JobKind
from bifrost.work.task import status
from bifrost.work.task.request import Request

_EXITS = "Exits 0 if the task is done, 1 if it ended otherwise, 2 on an error, 3 if it is taken."


def main(argv: list[str] | None = None) -> int:
    parser = script.parser_for("bifrost-run", __doc__, _EXITS)
    parser.add_argument("id", nargs="?", help="default: SAFE_BIFROST_TASK_ID")
    parser.add_argument("--through-launcher", action="store_true", help=argparse.SUPPRESS)
    script.add_handover(parser)
    return script.run(parser, argv, _run)


def _kind_of(request: Request) -> JobKind:
    if not request.is_job:
        return CodingTask()
    if request.kind == "check":
        return CommitCheck()
    if request.kind == "opinion":
        return Opinion()
    return GrokReading() if request.read_only else GrokWriting()


def _run(cli: script.Script) -> int:
    task_id = cli.id or os.environ.get("SAFE_BIFROST_TASK_ID")
    if not task_id:
        raise BifrostError("No task was named.", "Give its id, or set SAFE_BIFROST_TASK_ID.")
    config = cli.config
    if cli.lock_fd is not None and not cli.through_launcher:
        return runner.run_job(config, task_id, cli.lock_fd, _kind_of).state != "done"
    # Not from under a launcher, which may end all that its job has started.
    reviews = config.reviewer and bool(config.launcher) == cli.through_launcher
    reviews = reviews and not cli.spool.get(task_id).ended
    if cli.through_launcher:
        launcher.launch(config, task_id)
        task = cli.spool.get(task_id)
    elif ran := runner.run_task(config, task_id, _kind_of):
        task = ran
    else:
        cli.console.line(f"{task_id} is being run by another process.")
        return EXIT_TAKEN
    try:
        if reviews:
            asking.ask_by_default(config, task)
    except BifrostError as error:
        cli.console.line(f"{task_id} gets no second opinion. {error}", sys.stderr)
    if not cli.through_launcher:
        ended = status.current(task)
        cli.console.line(f"{task.id}: {ended['status']}. {ended['error'] or ''}".strip())
    return task.state != "done"


if __name__ == "__main__":
    sys.exit(main())
