"""Print an entry that runs the watcher from cron, systemd, launchd or Windows' Task Scheduler.

The entry alone goes to standard output, and how to install it to standard error. Run this from
the shell in which your agents work: the entry gets that shell's PATH.

example: bifrost schedule systemd
"""

import shlex

from bifrost.cli.terminal.command import Command, Parser
from bifrost.cli.terminal.console import print_unredacted
from bifrost.process.spawn import installed_command
from bifrost.setup.schedule.entries import SCHEDULERS
from bifrost.setup.schedule.watcher import ScheduledWatcher, gaps


def declare(parser: Parser) -> None:
    parser.add_argument("scheduler", choices=SCHEDULERS)


def run(cli: Command) -> None:
    job = ScheduledWatcher.of(cli.config)
    entry = SCHEDULERS[cli.scheduler](job)
    # The log lies there, and a scheduler that cannot open it starts nothing.
    cli.spool.prepare()
    # A path that looks like a secret must stay as it is.
    print_unredacted(entry.text)
    again = shlex.join([*installed_command("main"), "schedule", cli.scheduler, *job.options])
    steps = (f"  {step.replace('{print}', again)}" for step in entry.install)
    warnings = (f"Warning: {gap}" for gap in gaps(cli.config, job))
    cli.console.note("\n".join(["", "To install it:", *steps, *warnings]))
