"""Judge commits that were made elsewhere, as a task is judged: tests, audit and proof.

They are tested in a worktree, in the sandbox, and your folder is only read. No config is needed.
It exits 0 if the tests pass and the audit does not fail, 1 if not, and 2 on an error.

example: bifrost check main..feature
example: bifrost check origin/main..HEAD --verify "npm test" --markdown
"""

import os
from pathlib import Path

from bifrost.base.config import Config, NoConfig, find_config
from bifrost.base.system import programs
from bifrost.base.text import counted
from bifrost.cli.commands import show
from bifrost.cli.terminal import live
from bifrost.cli.terminal.command import Command, Parser
from bifrost.work import views
from bifrost.work.consult.check import asking
from bifrost.work.consult.check.span import Span
from bifrost.work.review.deciding import description
from bifrost.work.task import plans


def declare(parser: Parser) -> None:
    add = parser.add_argument
    add("range", metavar="BASE..HEAD", help="the commits of HEAD that BASE lacks")
    add("--repo", help="default: the repository that holds the current folder")
    add("--plan", metavar="FILE", help="what they were to do; default: their messages")
    add("--verify", action="append", metavar="CMD", help="a test command; default: the repo's own")
    add("--timeout", type=int, metavar="SECONDS", help="for the set-up and the tests together")
    add("--no-sandbox", action="store_true", help="run their code with all of your rights")
    form = parser.add_mutually_exclusive_group().add_argument
    form("--json", action="store_true", help="print get_task_summary's reply")
    form("--markdown", action="store_true", help="print a report for a pull request or for CI")


def run(cli: Command) -> int:
    asked = asking.subject(cli.config_path, cli.repo)
    config = cli.config = asked.config
    console = cli.console
    span = Span.named(asked.repository, cli.range)
    file = None if cli.plan in (None, "-") else Path(os.path.expanduser(cli.plan))
    plan = None if cli.plan is None else plans.from_file(file)
    commands = asking.commands_for(asked, cli.verify or [])
    name = asking.start(asked, span, plan, commands, timeout=cli.timeout, unconfined=cli.no_sandbox)
    how = f"with {', '.join(commands)}" if commands else "with no tests: name some with --verify"
    what = f"{counted(span.count, 'commit')}, {span.base[:10]}..{span.head[:10]}"
    console.note("\n".join([*asked.remarks, f"Checking {what}, {how}"]))
    live.follow_to_the_end(cli, [name])
    if cli.json:
        console.json(views.summary(config, name))
    elif cli.markdown:
        console.say(description.markdown(config, name).rstrip())
    else:
        show.present(cli, name)
        if not _is_found_unnamed(config):
            console.say(
                f"  Add to each of these: {programs.spelled(['--config', str(config.path)])}"
            )
    return not cli.tasks.get(name).has_succeeded


def _is_found_unnamed(config: Config) -> bool:
    try:
        return find_config() == config.path
    except NoConfig:
        return Path.cwd().is_relative_to(config.workspace)
