"""Queue a plan. With several agents, run it in a worktree each and compare them.

A plan's front matter can hold these options by name. With --batch, each Markdown file of a folder
is a plan, the options here are only defaults, and `from` and `depends-on` may name another file.

An issue is queued once. Its task needs the sandbox, and sees no other repo.

With --wait it exits 0 only if, for each plan, a task ends as done and its audit does not fail.

example: bifrost submit fix.md --agent codex --repo shop --verify "npm test" --wait
example: bifrost submit fix.md --agent codex --agent claude --repo shop --verify pytest
example: bifrost submit --issue 12
example: bifrost submit --batch tonight --agent codex --repo shop
"""

import os
import sys
from functools import partial
from pathlib import Path

from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError
from bifrost.base.text import counted
from bifrost.cli.terminal import asking, batch, issues, plan_files, waiting
from bifrost.cli.terminal.command import Command, Parser
from bifrost.work.queue import bases, submit
from bifrost.work.queue.commands import OwnersCommand
from bifrost.work.task import plans
from bifrost.work.task.ids import short_id
from bifrost.work.task.options import Option
from bifrost.work.task.request import Request


def declare(parser: Parser) -> None:
    add = parser.add_argument
    add("plan", nargs="?", default="-", metavar="PLAN.md", help="default: standard input")
    source = parser.add_mutually_exclusive_group().add_argument
    source("-m", "--message", metavar="TEXT", help="the plan itself")
    source("--batch", metavar="FOLDER", help="a task for each Markdown file; none if one is wrong")
    source("--issue", metavar="N", help="that issue of the repo, with its discussion")
    source("--label", help="each open issue with this label that was not queued before")
    add("--agent", action="append", help="default: defaultAgent; give it again to compare agents")
    add("--repo", help="from here, or from the workspace's root; default: the current folder")
    add("--title", help="default: the plan's first line")
    for name, option in asking.FLAGS.items():
        _declare_option(parser, name, option)
    staying = parser.add_mutually_exclusive_group().add_argument
    staying("--wait", action="store_true", help="show its phases and output until it ends")
    staying("--no-wait", action="store_true", help="do not wait for several agents; see compare")
    add("--json", action="store_true", help="print the status; with --wait, the summary")


def _declare_option(parser: Parser, name: str, option: Option) -> None:
    add = partial(parser.add_argument, option.flag, dest=name, help=option.help)
    if (schema := option.schema)["type"] == "boolean":
        add(action="store_true", default=None)
    elif "maximum" in schema:
        add(type=int, choices=range(schema["minimum"], schema["maximum"] + 1))
    else:
        action = "append" if schema["type"] == "array" else "store"
        kind = {"object": Path, "integer": int}.get(schema["type"], str)
        add(action=action, type=kind, choices=schema.get("enum"), metavar=option.metavar)


def run(cli: Command) -> int:
    config, console = cli.config, cli.console
    given = {name: getattr(cli, name) for name in ("agent", "repo", *asking.FLAGS)}
    given["verify_commands"] = cli.verify_commands and [*map(OwnersCommand, cli.verify_commands)]
    only = [*config.agents] if len(config.agents) == 1 else None
    given["agent"] = cli.agent or ([config.default_agent] if config.default_agent else only)
    from_issues = cli.issue is not None or cli.label is not None
    if cli.plan != "-" and (from_issues or cli.message is not None):
        raise BifrostError(f"{cli.plan} is a second plan.", "Give one, and quote a text.")
    is_a_list = cli.batch is not None or cli.label is not None
    if from_issues:
        queued = issues.queue(cli, given)
    elif cli.batch is None:
        queued = {"": _one_plan(cli, given)}
    elif cli.plan != "-" or cli.title:
        raise BifrostError("Each file of a batch is its own plan, with its own title.")
    else:
        queued = batch.queue(config, Path(os.path.expanduser(cli.batch)), given)
    for file, requests in queued.items():
        for warning in bases.unseen_work(cli.spool, requests[0]):
            console.note(f"Warning: {file and f'{file}: '}{warning}")
    names = [request.task_id for requests in queued.values() for request in requests]
    is_many = is_a_list or len(names) > 1
    if not (names or cli.json):
        return 0
    if names and (cli.wait or (is_many and not is_a_list and not cli.no_wait)):
        return waiting.wait(cli, names, as_list=is_many)
    waiting.leave(cli, names, as_list=is_many)
    if is_many and not cli.json:
        then = "`bifrost ls`" if is_a_list else f"`bifrost compare {short_id(names[0])}`"
        console.note(f"Queued {counted(len(names), 'task')}. Come back with {then}.")
    return 0


def _one_plan(cli: Command, given: Json) -> list[Request]:
    config, console = cli.config, cli.console
    file = None if cli.plan == "-" else Path(os.path.expanduser(cli.plan))
    if file is None and cli.message is None and sys.stdin.isatty():
        end = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"
        console.note(f"Type the plan, then {end} on a line of its own.")
    text = plans.read_text(file) if cli.message is None else cli.message
    plan = plan_files.alone(config, file or Path("input"), text)
    # What is typed for this one plan wins over what the file says.
    typed = {name: value for name, value in given.items() if getattr(cli, name) is not None}
    asked = asking.for_each_agent(config, given | plan.options | typed)
    return submit.with_plan(config, cli.title or plan.title, plan.content, asked)
