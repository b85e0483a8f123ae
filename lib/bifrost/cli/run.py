"""Run one pending task to its end, or close one whose runner died."""

import argparse
import os
import sys

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.cli import script
from bifrost.cli.terminal.console import Console
from bifrost.spool.layout import Spool
from bifrost.work.consult.check.kind import CommitCheck
from bifrost.work.consult.grok.kinds import GrokReading, GrokWriting
from bifrost.work.consult.opinion import asking
from bifrost.work.consult.opinion.kind import Opinion
from bifrost.work.queue.runners import EXIT_TAKEN
from bifrost.work.run import launcher, runner
from bifrost.work.run.coding import CodingTask
from bifrost.work.run.kind import JobKind
from bifrost.work.task import frozen, status
from bifrost.work.task.request import Request

_EXITS = "Exits 0 if the task is done, 1 if it ended otherwise, 2 on an error, 3 if it is taken."


def main(argv: list[str] | None = None) -> int:
    parser = script.parser_for("bifrost-run", __doc__, _EXITS)
    parser.add_argument("id", nargs="?", help="default: SAFE_BIFROST_TASK_ID")
    parser.add_argument("--through-launcher", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--lock-fd", type=int, help=argparse.SUPPRESS)
    script.add_frozen_config(parser)
    return script.run(parser, argv, _run)


def _kind_of(request: Request) -> JobKind:
    if not request.is_job:
        return CodingTask()
    if request.kind == "check":
        return CommitCheck()
    if request.kind == "opinion":
        return Opinion()
    return GrokReading() if request.read_only else GrokWriting()


def _ask_the_reviewer(config: Config, task_id: str) -> None:
    try:
        asking.ask_by_default(config, Spool(config.spool_dir).get(task_id))
    except BifrostError as error:
        Console(config).line(f"{task_id} gets no second opinion. {error}", file=sys.stderr)


def _run(args: argparse.Namespace) -> int:
    task_id = args.id or os.environ.get("SAFE_BIFROST_TASK_ID")
    if not task_id:
        raise BifrostError("No task was named.", "Give its id, or set SAFE_BIFROST_TASK_ID.")
    config = frozen.load(args.config, args.frozen)
    # Not from under a launcher, which may end all that its job has started.
    reviews = config.reviewer and bool(config.launcher) == args.through_launcher
    reviews = reviews and not Spool(config.spool_dir).get(task_id).ended
    if args.through_launcher:
        launcher.launch(config, task_id)
        if reviews:
            _ask_the_reviewer(config, task_id)
        return 0 if Spool(config.spool_dir).get(task_id).state == "done" else 1
    if args.lock_fd is not None:
        return 0 if runner.run_job(config, task_id, args.lock_fd, _kind_of).state == "done" else 1
    task = runner.run_task(config, task_id, _kind_of)
    if task is None:
        Console(config).line(f"{task_id} is being run by another process.")
        return EXIT_TAKEN
    if reviews:
        _ask_the_reviewer(config, task_id)
    ended = status.current(task)
    Console(config).line(f"{task.id}: {ended['status']}. {ended['error'] or ''}".strip())
    return 0 if task.state == "done" else 1


if __name__ == "__main__":
    sys.exit(main())
