"""What all scripts share: the --config flag, and errors with no traceback."""

import argparse
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from bifrost import __version__
from bifrost.base import shell_paths
from bifrost.base.config import load_config
from bifrost.base.errors import EXIT_ERROR, BifrostError
from bifrost.base.files import allow_deep_paths
from bifrost.cli.terminal import console
from bifrost.cli.terminal.console import Console
from bifrost.cli.terminal.hints import runnable

_EXIT_INTERRUPTED = 130
_EXIT_BROKEN_PIPE = 141


def parser_for(name: str, description: str | None, epilog: str = "") -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=name,
        description=description,
        epilog=epilog,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"bifrost {__version__}")
    parser.add_argument("--config", metavar="FILE", help="default: BIFROST_CONFIG, then a search")
    return parser


def add_frozen_config(parser: argparse.ArgumentParser) -> None:
    """For a script that serves a running task: the config that the task began with."""
    parser.add_argument("--frozen", type=Path, help=argparse.SUPPRESS)


def run(
    parser: argparse.ArgumentParser,
    argv: Sequence[str] | None,
    job: Callable[[argparse.Namespace], int],
) -> int:
    args = parser.parse_args(argv)
    sys.excepthook = lambda *bug: _complain(args, "".join(traceback.format_exception(*bug)).strip())
    console.prepare_stdout()
    shell_paths.settle_search_path()
    allow_deep_paths()
    try:
        return job(args)
    except BrokenPipeError:
        console.discard_stdout()
        return _EXIT_BROKEN_PIPE
    except (BifrostError, OSError) as error:
        _complain(args, f"{parser.prog}: {runnable(str(error))}")
        return EXIT_ERROR
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED


def _complain(args: argparse.Namespace, text: str) -> None:
    config = None
    with suppress(BifrostError, OSError):
        config = load_config(args.config)
    with suppress(OSError):
        Console(config).say(text, file=sys.stderr)
