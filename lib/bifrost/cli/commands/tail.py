"""Print the last lines of an agent's output and errors. With -f, follow them to the task's end.

example: bifrost tail -f last
"""

from bifrost.cli.terminal import live
from bifrost.cli.terminal.command import Command, Parser, add_task_id, count
from bifrost.cli.terminal.screen import COLOURS
from bifrost.work.review import output, rows, words


def declare(parser: Parser) -> None:
    add_task_id(parser, only_follows=True)
    parser.add_argument("-n", "--lines", type=count, default=80, metavar="N", help="default 80")
    parser.add_argument("--raw", action="store_true", help="print JSON events, and not steps")
    either = parser.add_mutually_exclusive_group()
    either.add_argument("-f", "--follow", action="store_true", help="go on until the task ends")
    either.add_argument("--json", action="store_true", help="print get_task_stdout_tail's reply")


def run(cli: Command) -> None:
    name = cli.task_id
    if cli.json:
        cli.print_reply("get_task_stdout_tail", lines=cli.lines)
    elif cli.follow:
        live.follow(cli, [name], cli.screen, cli.lines, raw=cli.raw)
        row = cli.tasks.read(name, rows.Row)
        cli.notes.line((words.STANDINGS[row.standing], COLOURS[row.standing]), f": {row.why}")
    else:
        with output.followed(cli.config, name, cli.console.redactor, cli.lines, cli.raw) as logs:
            lines = [[line] for log in logs for line in log.new_lines(finished=True)]
        cli.screen.lines(lines)
        if cli.lines and not lines:
            cli.notes.line(f"No output. The task is {cli.task.status['status']}.")
