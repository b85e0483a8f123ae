"""Have a task's checker write its tests. The task's runner starts this, beside the agent."""

import argparse
import sys

from bifrost.cli import script
from bifrost.spool import locks
from bifrost.spool.layout import Spool
from bifrost.work.run import checker
from bifrost.work.task import frozen


def main(argv: list[str] | None = None) -> int:
    parser = script.parser_for("bifrost-checker", __doc__)
    parser.add_argument("id")
    parser.add_argument("--lock-fd", type=int, required=True, help="the task's lock")
    parser.add_argument("--borrowed", action="append", default=[], help="a folder not copied")
    script.add_frozen_config(parser)
    return script.run(parser, argv, _run)


def _run(args: argparse.Namespace) -> int:
    config = frozen.load(args.config, args.frozen)
    task = Spool(config.spool_dir).get(args.id)
    with locks.require_inherited(task.spool, task.id, args.lock_fd):
        checker.work(config, task, args.borrowed)
    return 0


if __name__ == "__main__":
    sys.exit(main())
