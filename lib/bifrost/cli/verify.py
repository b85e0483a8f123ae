"""Run an ended task's verify commands again, or check the whole spool.

With ID it prints a fresh report as JSON, and leaves the stored evidence as it is.
"""

import sys
from pathlib import Path

from bifrost.base.config import NoConfig
from bifrost.base.errors import BifrostError
from bifrost.base.files import is_disk_full
from bifrost.base.interruption import CutShort
from bifrost.base.text import counted
from bifrost.cli import script
from bifrost.cli.terminal.console import Console
from bifrost.spool import locks
from bifrost.spool.layout import Spool
from bifrost.work.run.verify import for_task, handover, integrity

_EXITS = "Exits 0 if all is well, 1 if a command failed or a file is damaged, 2 on an error."


def main(argv: list[str] | None = None) -> int:
    parser = script.parser_for("bifrost-verify", __doc__, _EXITS)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("id", nargs="?", metavar="ID", help="the task to verify again")
    what.add_argument(
        "--spool", dest="all", action="store_true", help="check each file's schema and seal"
    )
    parser.add_argument("--or-example", type=Path, metavar="FOLDER", help="if no config is found")
    script.add_handover(parser)
    return script.run(parser, argv, lambda cli: _spool(cli) if cli.all else _task(cli))


def _task(cli: script.Script) -> int:
    task = cli.spool.get(cli.id)
    if cli.lock_fd is None:
        cli.console.json(report := for_task.again(cli.config, task))
        return report["status"] != "passed"
    held = locks.require_inherited(task.spool, task.id, cli.lock_fd)
    try:
        for_task.for_runner(cli.config, task, held.fd)
    except CutShort:
        return 1  # Its runner sees the same reason to stop.
    except OSError as error:
        if is_disk_full(error):
            return handover.EXIT_DISK_FULL
        raise
    return 0


def _spool(cli: script.Script) -> int:
    try:
        config = cli.config
    except NoConfig:
        if cli.or_example is None:
            raise
        config = None
    spool = Spool(config.spool_dir if config else cli.or_example)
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
