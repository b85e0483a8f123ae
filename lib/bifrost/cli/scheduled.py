"""bifrost-watch for Windows' Task Scheduler, which sets no variables and keeps no output."""

import argparse
import os
import sys


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--log", required=True, metavar="FILE")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    args, for_the_watcher = parser.parse_known_args()
    os.environ.update(pair.split("=", 1) for pair in args.set)
    log = os.open(args.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    os.dup2(log, 1)
    os.dup2(log, 2)
    sys.stdout, sys.stderr = (
        os.fdopen(number, "w", buffering=1, encoding="utf-8", closefd=False) for number in (1, 2)
    )
    # Imported late: under pythonw there is no stream to complain to until now.
    from bifrost.cli import watch

    return watch.main(for_the_watcher)


if __name__ == "__main__":
    sys.exit(main())
