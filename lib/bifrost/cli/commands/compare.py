"""Wait for every agent that was given a task's plan, and compare their results.

It exits 0 only if one of them ended as done and its audit does not fail.

example: bifrost compare last
"""

import argparse

from bifrost.cli.terminal import waiting
from bifrost.cli.terminal.arguments import add_task_id, named_task
from bifrost.work.review.loaded import Tasks


def declare(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)
    parser.add_argument("--json", action="store_true", help="a list of scorecards")


def run(args: argparse.Namespace) -> int:
    config, console, name = named_task(args)
    tasks = Tasks.of(config)
    task = tasks.get(name)
    names = sorted(each.id for each in (task, *tasks.rivals(task)))
    return waiting.wait(config, console, names, as_json=args.json, as_list=True)
