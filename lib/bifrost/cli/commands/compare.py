"""Wait for every agent that was given a task's plan, and compare their results.

It exits 0 only if one of them ended as done and its audit does not fail.

example: bifrost compare last
"""

from bifrost.cli.terminal import waiting
from bifrost.cli.terminal.command import Command, Parser, add_task_id


def declare(parser: Parser) -> None:
    add_task_id(parser)
    parser.add_argument("--json", action="store_true", help="print a list of scorecards")


def run(cli: Command) -> int:
    names = sorted(each.id for each in (cli.task, *cli.tasks.rivals(cli.task)))
    return waiting.wait(cli, names, as_list=True)
