"""What all scripts share: the --config flag, and errors with no traceback."""

import argparse
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from bifrost import __version__
from bifrost.base import shell_paths
from bifrost.base.config import Config
from bifrost.base.errors import EXIT_ERROR, BifrostError
from bifrost.base.files import allow_deep_paths
from bifrost.cli.terminal import console
from bifrost.cli.terminal.console import Console
from bifrost.cli.terminal.hints import runnable
from bifrost.spool.layout import Spool
from bifrost.work.task import frozen

_EXIT_INTERRUPTED = 130
_EXIT_BROKEN_PIPE = 141


class Script(argparse.Namespace):
    """One run of a script: its arguments, and what it works with, each made on first use."""

    config_path: str | None = None
    frozen_path: Path | None = None
    # It follows or stops a task, and so goes on working while the config is spoilt.
    only_follows = False

    @cached_property
    def config(self) -> Config:
        if self.only_follows:
            return frozen.for_following(self.config_path)
        return frozen.load(self.config_path, self.frozen_path)

    @cached_property
    def console(self) -> Console:
        return Console(self.config)

    @property
    def spool(self) -> Spool:
        return Spool(self.config.spool_dir)

    def any_console(self) -> Console:
        """For what must be said even if the config cannot be read."""
        with suppress(BifrostError, OSError):
            return self.console
        return Console(None)


def parser_for(name: str, description: str | None, epilog: str = "") -> argparse.ArgumentParser:
    raw = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(name, None, description, epilog, formatter_class=raw)
    parser.add_argument("--version", action="version", version=f"bifrost {__version__}")
    add_config(parser)
    return parser


def add_config(parser: argparse.ArgumentParser) -> None:
    # With no default, a command's parser does not overwrite a --config given before the command.
    add = partial(parser.add_argument, "--config", dest="config_path", default=argparse.SUPPRESS)
    add(metavar="FILE", help="default: BIFROST_CONFIG, then a search")


def add_handover(parser: argparse.ArgumentParser) -> None:
    """For a script that serves a running task: its lock, and the config that it began with."""
    parser.add_argument("--lock-fd", type=int, help=argparse.SUPPRESS)
    parser.add_argument("--frozen", dest="frozen_path", type=Path, help=argparse.SUPPRESS)


def run(
    parser: argparse.ArgumentParser,
    argv: Sequence[str] | None,
    job: Callable[[Any], int | None],
    kind: type[Script] = Script,
) -> int:
    """`job` is given a `kind`, and returns its exit status, or None for 0."""
    cli = parser.parse_args(argv, kind())

    def complain(text: str) -> None:
        with suppress(OSError):
            cli.any_console().note(text)

    sys.excepthook = lambda *bug: complain("".join(traceback.format_exception(*bug)).strip())
    console.prepare_stdout()
    shell_paths.settle_search_path()
    allow_deep_paths()
    try:
        return int(job(cli) or 0)
    except BrokenPipeError:
        console.discard_stdout()
        return _EXIT_BROKEN_PIPE
    except (BifrostError, OSError) as error:
        complain(f"{parser.prog}: {runnable(str(error))}")
        return EXIT_ERROR
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
