"""Start waiting tasks, and recover those whose runner died."""

import sys
from contextlib import suppress

from bifrost.base import clock
from bifrost.cli import script
from bifrost.work.queue.watcher import Watcher


def main(argv: list[str] | None = None) -> int:
    parser = script.parser_for("bifrost-watch", __doc__, "Running tasks outlive their watcher.")
    parser.add_argument("--once", action="store_true", help="drain the queue, then exit; for cron")
    parser.add_argument(
        "--outlast-pauses", action="store_true", help="with --once, wait for paused agents too"
    )
    return script.run(parser, argv, _watch)


def _watch(cli: script.Script) -> int:
    console = cli.console

    def say(line: str) -> None:
        with suppress(OSError):  # A closed terminal or a full log must not stop the queue.
            console.line(f"{clock.now()} {line}")

    watcher = Watcher(cli.config, say)
    if cli.once:
        if watcher.drain(outlast_pauses=cli.outlast_pauses):
            return 0
        console.line(f"It gave up: {watcher.complaint}", file=sys.stderr)
        return 1
    watcher.loop()
    return 0


if __name__ == "__main__":
    sys.exit(main())
