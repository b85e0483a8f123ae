"""bifrost-watch for Windows' Task Scheduler, which sets no variables and keeps no output."""

import argparse
import os
import sys
from contextlib import redirect_stderr, redirect_stdout


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--log", required=True, metavar="FILE")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    args, for_the_watcher = parser.parse_known_args()
    os.environ.update(pair.split("=", 1) for pair in args.set)
    with open(args.log, "a", encoding="utf-8") as log, redirect_stdout(log), redirect_stderr(log):
        # Imported late: under pythonw there is no stream to complain to until now.
        from bifrost.cli import watch

        return watch.main(for_the_watcher)


if __name__ == "__main__":
    sys.exit(main())
