"""Set Bifrost up, queue plans, and review or take back what agents did."""

import importlib
import sys

from bifrost.base.config import NoConfig
from bifrost.cli import script
from bifrost.cli.terminal.command import Command

# Each is a module of `commands` with `declare(parser)` and `run(cli)`, imported only when used.
COMMANDS = {
    "init": "write a config for a folder",
    "connect": "print the entry for an MCP client",
    "doctor": "check the set-up, and say how to mend it",
    "try": "try a repo's recipe, or have an agent work one out",
    "submit": "queue a plan or a folder of them, for one agent or several",
    "compare": "compare the agents that were given one plan",
    "check": "judge commits that were made elsewhere",
    "ls": "list tasks, with their verdicts",
    "show": "show a task's verdict, its reasons and the evidence",
    "tail": "print or follow an agent's output",
    "diff": "show what a task changed, with the findings at their lines",
    "review": "decide on the undecided tasks, one after another",
    "accept": "commit a task's change, on a new branch or on yours",
    "reject": "reject tasks, and free their worktrees",
    "reopen": "take back a decision",
    "cancel": "stop a task",
    "retry": "queue a task again, with feedback",
    "resume": "let a paused agent start tasks again",
    "undo": "put back what a task changed",
    "redo": "take back an undo",
    "apply": "bring a worktree task's change into your folder",
    "prune": "remove old tasks",
    "dashboard": "review tasks in your browser",
    "schedule": "print an entry for cron, systemd, launchd or Windows",
    "tunnel": "connect ChatGPT through OpenAI's tunnel",
}
_FOR_JOBS_TOO = ("ls", "show", "tail", "diff", "cancel", "undo", "redo", "prune", "dashboard")


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    parser = script.parser_for("bifrost", __doc__, "`bifrost COMMAND --help` gives an example.")
    commands = parser.add_subparsers(
        title="commands", dest="command", metavar="COMMAND", required=True
    )
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        if name in words:
            module = importlib.import_module(f"bifrost.cli.commands.{name}")
            command.description, command.formatter_class = module.__doc__, parser.formatter_class
            command.set_defaults(run=module.run)
            script.add_config(command)
            module.declare(command)
    return script.run(parser, words or ["--help"], _run, Command)


def _run(cli: Command) -> int:
    try:
        return int(cli.run(cli) or 0)
    except NoConfig:
        # The Grok tools need no config, and keep one of their own for each checkout.
        from bifrost.work.consult.grok.place import config_of_jobs_here

        if cli.command not in _FOR_JOBS_TOO or not (path := config_of_jobs_here()):
            raise
    cli.config_path = str(path)
    return int(cli.run(cli) or 0)


if __name__ == "__main__":
    sys.exit(main())
