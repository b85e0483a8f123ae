"""Start the tasks that may start, and close those whose runner died."""

import argparse
import sys
from contextlib import suppress

from bifrost.base import clock
from bifrost.base.config import load_config
from bifrost.cli import script
from bifrost.cli.terminal.console import Console
from bifrost.work.queue.watcher import Watcher


def main(argv: list[str] | None = None) -> int:
    parser = script.parser_for("bifrost-watch", __doc__, "Running tasks outlive their watcher.")
    parser.add_argument("--once", action="store_true", help="drain the queue, then exit; for cron")
    parser.add_argument(
        "--outlast-pauses", action="store_true", help="with --once, wait for paused agents too"
    )
    return script.run(parser, argv, _watch)


def _watch(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    console = Console(config)

    def say(line: str) -> None:
        with suppress(OSError):  # A closed terminal or a full log must not stop the queue.
            console.line(f"{clock.now()} {line}")

    watcher = Watcher(config, say)
    if args.once:
        if watcher.drain(outlast_pauses=args.outlast_pauses):
            return 0
        console.line(f"It gave up: {watcher.complaint}", file=sys.stderr)
        return 1
    watcher.loop()
    return 0


if __name__ == "__main__":
    sys.exit(main())
