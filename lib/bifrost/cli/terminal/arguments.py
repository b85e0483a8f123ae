"""Kinds of argument that several commands take."""

import argparse
from collections.abc import Callable

from bifrost.base.config import Config, load_config
from bifrost.cli.terminal.console import Console
from bifrost.work import views


def add_task_id(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="a task's id, a unique start of one, or `last`")


def named_task(
    args: argparse.Namespace, load: Callable[[str | None], Config] = load_config
) -> tuple[Config, Console, str]:
    """The config, a console that hides its secrets, and the task's full id."""
    config = load(args.config)
    return config, Console(config), views.full_id(config, args.id)


def count(text: str) -> int:
    if text.isascii() and text.isdigit() and len(text) < 10:
        return int(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a count. Write a whole number, such as 50.")
