"""Apply a plan to the current folder. On failure, the last line of stderr says why."""

import argparse
import signal
import sys
from pathlib import Path
from typing import TextIO

from bifrost.base.errors import BifrostError
from bifrost.work.agents.patch.bounds import Bounds
from bifrost.work.agents.patch.draft import apply_plan
from bifrost.work.agents.patch.model import PatchError


def main(argv: list[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        bounds = Bounds(
            Path.cwd(), prefix=args.prefix, protected=args.protect, sensitive=args.sensitive
        )
        summary = apply_plan(_read_plan(args.plan_file), bounds)
    except BifrostError as error:
        _say(sys.stderr, " ".join(str(error).splitlines()))
        return 1
    _say(sys.stdout, "\n".join(summary))
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m bifrost.work.agents.patch",
        description="Apply a plan's fenced diff blocks to the current folder: all or nothing.",
    )
    parser.add_argument("plan_file", type=Path, help="the plan's Markdown, in UTF-8")
    parser.add_argument("--prefix", default="", help="this folder's path in the workspace")
    parser.add_argument(
        "--protect", action="append", default=[], type=Path, help="a file or folder to leave alone"
    )
    parser.add_argument(
        "--sensitive", action="append", default=[], help="one more sensitive-path rule"
    )
    return parser


def _read_plan(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise PatchError(f"Cannot read {path} ({error.strerror}).", "Name a plan file.") from None
    except UnicodeDecodeError:
        raise PatchError(f"{path} is not UTF-8.", "Save the plan as UTF-8.") from None


def _say(stream: TextIO, text: str) -> None:
    """Bifrost reads an agent's output as UTF-8, whatever the locale."""
    stream.buffer.write(f"{text}\n".encode(errors="backslashreplace"))


if __name__ == "__main__":
    # Unwinding undoes a half-made write when the task is cancelled.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.exit(main())
