"""What the commands of `bifrost` share: the screen, the tasks, and two kinds of argument."""

import argparse
import sys
from functools import cached_property

from bifrost.cli.script import Script
from bifrost.cli.terminal.screen import Screen
from bifrost.work import views
from bifrost.work.review.loaded import LoadedTask, Tasks

Parser = argparse.ArgumentParser


class Command(Script):
    @cached_property
    def screen(self) -> Screen:
        return Screen(self.console)

    @cached_property
    def notes(self) -> Screen:
        return Screen(self.console, sys.stderr)

    @cached_property
    def tasks(self) -> Tasks:
        return Tasks(self.spool)

    @cached_property
    def task_id(self) -> str:
        return views.full_id(self.config, self.id)

    @property
    def task(self) -> LoadedTask:
        return self.tasks.get(self.task_id)

    def print_reply(self, tool: str, **arguments: object) -> None:
        """`--json` is the reply of the tool that does the same job, so they cannot drift apart."""
        from bifrost.server import tasks  # Only now, since it would slow every command.

        self.console.json(tasks.whole_reply(self.config, tool, task_id=self.task_id, **arguments))


def add_task_id(parser: Parser, *, only_follows: bool = False) -> None:
    parser.add_argument("id", metavar="ID", help="a task's id, a unique start of one, or `last`")
    parser.set_defaults(only_follows=only_follows)


def count(text: str) -> int:
    if text.isascii() and text.isdigit() and len(text) < 10:
        return int(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a count. Write a whole number, such as 50.")
