"""Print the last lines of an agent's output and errors. With -f, follow them to the task's end.

example: bifrost tail -f last
"""

import argparse
import sys
from contextlib import closing

from bifrost.cli.terminal import live, tools
from bifrost.cli.terminal.arguments import add_task_id, count, named_task
from bifrost.cli.terminal.screen import COLOURS, Screen
from bifrost.work.review import output, rows, words
from bifrost.work.review.loaded import Tasks
from bifrost.work.task import frozen


def declare(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)
    parser.add_argument("-n", "--lines", type=count, default=80, metavar="N", help="default 80")
    parser.add_argument("--raw", action="store_true", help="JSON events as they are, not as steps")
    either = parser.add_mutually_exclusive_group()
    either.add_argument("-f", "--follow", action="store_true", help="go on until the task ends")
    either.add_argument("--json", action="store_true", help="as get_task_stdout_tail replies")


def run(args: argparse.Namespace) -> int:
    config, console, name = named_task(args, frozen.for_following)
    if args.json:
        console.json(tools.reply(config, "get_task_stdout_tail", task_id=name, lines=args.lines))
        return 0
    tasks, redactor = Tasks.of(config), console.redactor
    screen, notes = Screen(console), Screen(console, sys.stderr)
    if args.follow:
        live.follow(config, console, [name], screen, args.lines, raw=args.raw)
        row = tasks.read(name, rows.Row)
        notes.line((words.STANDINGS[row.standing], COLOURS[row.standing]), f": {row.why}")
        return 0
    lines = []
    for log in output.followers(config, name, redactor, args.lines, raw=args.raw):
        with closing(log):
            lines += log.new_lines(finished=True)
    screen.lines([line] for line in lines)
    if args.lines and not lines:
        notes.line(f"No output. The task is {tasks.get(name).status['status']}.")
    return 0
