"""List tasks, last updated first, each with its verdict and the main reason for it.

Tasks that were accepted or rejected are folded into one line, unless a filter or --all is given.

example: bifrost ls
example: bifrost ls --verdict warn --repo shop
"""

import argparse
import os
import sys
from collections.abc import Iterator
from itertools import islice
from typing import get_args

from bifrost import herdr
from bifrost.base.config import Config, load_config
from bifrost.base.errors import BifrostError
from bifrost.base.spelling import real_path
from bifrost.base.text import counted
from bifrost.cli.terminal.arguments import count
from bifrost.cli.terminal.console import Console
from bifrost.cli.terminal.screen import COLOURS, Piece, Screen, coloured
from bifrost.evidence import decisions
from bifrost.herdr.client import Pane, pane_list
from bifrost.spool.layout import Spool
from bifrost.spool.records.common import TaskStatus
from bifrost.work import views
from bifrost.work.review import night, rows, words
from bifrost.work.review.loaded import LoadedTask
from bifrost.work.review.rows import Row
from bifrost.work.task.ids import short_id
from bifrost.work.views import task_list

_HEADINGS = ("TASK", "STATUS", "VERDICT", "AGENT", "REPO", "WHEN", "TITLE", "WHY")
_FILTERS = ("status", "verdict", "agent", "repo")
_MOST_COUNTED = 300


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    statuses = get_args(TaskStatus)
    add("--status", choices=statuses, metavar="STATUS", help=f"one of {', '.join(statuses)}")
    add("--verdict", choices=["pass", "warn", "fail"], help="the audit's")
    add("--agent", help="an agent's name in the config")
    add("--repo", help="a folder, from here or from the workspace's root")
    add("-n", "--limit", type=count, default=20, metavar="N", help="default 20; 0 for all")
    add("-a", "--all", action="store_true", help="the decided tasks too")
    add("--herdr", action="store_true", help="list Herdr's live agents instead")
    add("--json", action="store_true", help="as list_tasks replies")


def run(args: argparse.Namespace) -> int:
    if args.herdr:
        return _panes(args)
    config = load_config(args.config)
    # A task whose runner died must not be listed as running.
    for name in Spool(config.spool_dir).ids("running"):
        from bifrost.work.run import recovery  # Only now: it would add a third to the time of ls.

        recovery.recover_elsewhere(config, name)
    is_filtered = any(getattr(args, name) for name in _FILTERS)
    folds = args.limit and not (args.all or args.json or is_filtered)
    matching = views.undecided(config) if folds else _matching(config, args)
    console = Console(config)
    if args.json:
        tasks = [*map(task_list.as_listed, islice(matching, args.limit or None))]
        more = next(matching, None) is not None
        position = {"offset": 0, "next_offset": len(tasks) if more else None, "truncated": more}
        console.json({"tasks": tasks, **position, "total": len(tasks)})
        return 0
    screen, folded = Screen(console), _folded(config) if folds else ""
    # The counts cover the undecided tasks that do not fit, too.
    most = max(args.limit, _MOST_COUNTED) if folds else args.limit or None
    found = [*map(Row, islice(matching, most))]
    more = next(matching, None) is not None
    rows.explain_waits(config, found[: args.limit or None])
    if folds and found:
        # A script that reads the table gets rows alone.
        top = screen if screen.is_terminal else Screen(console, sys.stderr)
        said = night.summary([(row.standing, night.Facts.of(row.task)) for row in found])
        top.line((f"The newest {said}" if more else said, "bold"))
        is_any_pending = any(row.standing == "waiting" for row in found)
        top.lines([(notice, "yellow")] for notice in night.notices(config, is_any_pending))
    if not found:
        _say_why_empty(screen, args, folded)
    elif screen.is_terminal:
        _by_standing(screen, found, args.limit, folded, more=more)
    else:
        screen.table([_HEADINGS, *map(_cells, found[: args.limit or None])])
        if folded:
            console.line(folded, file=sys.stderr)
    return 0


def _folded(config: Config) -> str:
    decided = len(decisions.marked(Spool(config.spool_dir)))
    return f"{counted(decided, 'decided task')}: bifrost ls --all" if decided else ""


def _panes(args: argparse.Namespace) -> int:
    if any(getattr(args, name) for name in _FILTERS):
        raise BifrostError("Filters choose among tasks, not panes.", "Give --herdr alone.")
    # With no config, which Herdr does not need. What it gives is redacted already.
    console, panes = Console(None), herdr.panes(args.config)
    if args.json:
        console.json(pane_list(panes))
    elif panes:
        headings = [(text, "dim") for text in ("PANE", "STATE", "AGENT", "NAME", "FOLDER")]
        Screen(console).table([headings, *map(_pane_cells, panes)])
    else:
        console.line("Herdr has no agents now.")
    return 0


def _pane_cells(pane: Pane) -> list[Piece]:
    state = pane["agent_status"] or "unknown"
    rest = (text or "-" for text in (pane["agent"], pane["name"], pane["cwd"]))
    return [pane["pane_id"], coloured(state, words.PANE_STANDINGS.get(state, "waiting")), *rest]


def _matching(config: Config, args: argparse.Namespace) -> Iterator[LoadedTask]:
    bases = (".", config.workspace) if args.repo else ()
    repos = {str(real_path(os.path.join(base, os.path.expanduser(args.repo)))) for base in bases}
    return (
        task
        for task in task_list.with_status(config, args.status)
        if args.agent in (None, task.agent)
        if not repos or task.status["resolved_repo_path"] in repos
        if not args.verdict or args.verdict == task.verdict
    )


def _say_why_empty(screen: Screen, args: argparse.Namespace, folded: str) -> None:
    if any(getattr(args, name) for name in _FILTERS):
        screen.line("No task matches.")
    elif folded:
        screen.line(f"Nothing is left to decide. {folded}")
    else:
        screen.line("No tasks yet. Ask your MCP client for one, or queue a plan yourself:")
        screen.line("  bifrost submit PLAN.md --agent AGENT --repo REPO --verify COMMAND --wait")


def _why(row: Row) -> str:
    task, more = row.task, f" (+{row.more} more)" if row.more else ""
    proof = words.PROOFS[task.proof["kind"]] if task.proof else ""
    if task.placement.is_unsettled and row.decided:
        return f"{row.why} {row.decided}"
    said = row.decided or f"{row.why}{more} {proof}".strip()
    # First, since a terminal cuts the line's end.
    if row.where and row.is_left_in_the_folder and not task.placement.is_unsettled:
        return f"Its change is {row.where['words']}. {said}"
    return said


def _cells(row: Row) -> list[Piece]:
    task = row.task
    facts = task.id, task.status["status"], task.verdict, task.agent, task.repo_path
    remarks = "".join(f"{label}: {text} " for label, text in row.remarks)
    why = remarks + _why(row) + " (no sandbox)" * task.is_unconfined
    return [*(fact or "-" for fact in facts), words.age(task.at), task.title, why]


def _by_standing(screen: Screen, found: list[Row], limit: int, folded: str, *, more: bool) -> None:
    shown, fitting = [], {row.task.id for row in found[: limit or None]}
    for standing, heading in (words.STANDINGS | {"decided": "Decided"}).items():
        group = [r for r in found if ("decided" if r.decided else r.standing) == standing]
        if group:
            style = f"bold {COLOURS.get(standing, 'dim')}"
            shown.append(screen.text((f"{heading} ({len(group)}{'+' * more})", style)))
        in_sight = [row for row in group if row.task.id in fitting]
        for row in in_sight:
            name = short_id(row.task.id)
            facts = f"  {row.task.agent} in {row.task.repo_path}, {words.age(row.task.at)}"
            title = row.task.title, "bold"
            mark = "no sandbox  " * row.task.is_unconfined, "yellow"
            shown.append(screen.text((f"  {name}  ", "dim"), mark, title, (facts, "dim")))
            indent = " " * (len(name) + 4)
            shown += (screen.text(indent, (f"{it}: ", "cyan"), text) for it, text in row.remarks)
            shown.append(screen.text(indent, _why(row)))
        if rest := len(group) - len(in_sight):
            shown.append(screen.text((f"  and {counted(rest, 'older task')}", "dim")))
    shown += [screen.text((folded, "dim"))] if folded else []
    hint = "For the evidence: bifrost show ID. To decide: bifrost review."
    older = " Older tasks: bifrost ls -n 0" if more or len(found) > len(fitting) else ""
    shown.append(screen.text((hint + older, "dim")))
    screen.rich.print(*shown, sep="\n", no_wrap=True, overflow="ellipsis")
