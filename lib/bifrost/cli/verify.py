"""Run an ended task's verify commands again, or check the whole spool.

With ID it prints a fresh report as JSON, and leaves the stored evidence as it is.
"""

import argparse
import sys
from pathlib import Path

from bifrost.base.config import NoConfig, load_config
from bifrost.base.errors import BifrostError
from bifrost.base.files import is_disk_full
from bifrost.base.interruption import CutShort
from bifrost.base.text import counted
from bifrost.cli import script
from bifrost.cli.terminal.console import Console
from bifrost.spool import locks
from bifrost.spool.layout import Spool
from bifrost.work.run.verify import for_task, handover, integrity
from bifrost.work.task import frozen

_EXITS = "Exits 0 if all is well, 1 if a command failed or a file is damaged, 2 on an error."


def main(argv: list[str] | None = None) -> int:
    parser = script.parser_for("bifrost-verify", __doc__, _EXITS)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("id", nargs="?", metavar="ID", help="the task to verify again")
    what.add_argument("--spool", action="store_true", help="check each file's schema and seal")
    parser.add_argument("--or-example", type=Path, metavar="FOLDER", help="if there is no config")
    # How a runner hands over a task that it holds.
    parser.add_argument("--lock-fd", type=int, help=argparse.SUPPRESS)
    script.add_frozen_config(parser)
    return script.run(parser, argv, lambda args: _spool(args) if args.spool else _task(args))


def _task(args: argparse.Namespace) -> int:
    config = frozen.load(args.config, args.frozen)
    task = Spool(config.spool_dir).get(args.id)
    if args.lock_fd is None:
        report = for_task.again(config, task)
        Console(config).json(report)
        return 0 if report["status"] == "passed" else 1
    try:
        for_task.for_runner(
            config, task, locks.require_inherited(task.spool, task.id, args.lock_fd).fd
        )
    except CutShort:
        return 1  # Its runner sees the same reason to stop.
    except OSError as error:
        if is_disk_full(error):
            return handover.EXIT_DISK_FULL
        raise
    return 0


def _spool(args: argparse.Namespace) -> int:
    try:
        config = load_config(args.config)
    except NoConfig:
        if args.or_example is None:
            raise
        config = None
    spool = Spool(config.spool_dir if config else args.or_example)
    if not config and not spool.root.is_dir():
        raise BifrostError(f"There is no spool at {spool.root}.", "Correct --or-example.")
    console = Console(config)
    checked = damaged = 0
    for name, problems in integrity.problems(spool, keyed=config is not None):
        checked, damaged = checked + 1, damaged + bool(problems)
        for problem in problems:
            console.line(f"{name}: {problem}")
    how = "schemas and seals" if config else "schemas and hashes; it has no key"
    console.line(f"{spool.root}: {counted(checked, 'item')} checked ({how}), {damaged} damaged.")
    return 1 if damaged else 0


if __name__ == "__main__":
    sys.exit(main())
