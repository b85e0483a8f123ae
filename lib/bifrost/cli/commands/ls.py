"""List tasks, last updated first, each with its verdict and the main reason for it.

Tasks that were accepted or rejected are folded into one line, unless a filter or --all is given.

example: bifrost ls
example: bifrost ls --verdict warn --repo shop
"""

import os
from collections.abc import Iterator
from itertools import islice
from typing import get_args

from bifrost import herdr
from bifrost.base.errors import BifrostError
from bifrost.base.spelling import real_path
from bifrost.base.text import counted
from bifrost.cli.terminal.command import Command, Parser, count
from bifrost.cli.terminal.console import Console
from bifrost.cli.terminal.screen import COLOURS, Piece, Screen, coloured
from bifrost.evidence import decisions
from bifrost.herdr.records import Pane, pane_list
from bifrost.spool.records.common import TaskStatus
from bifrost.spool.records.status import Status
from bifrost.work.review import night, rows, words
from bifrost.work.review.loaded import LoadedTask
from bifrost.work.review.rows import Row
from bifrost.work.task.ids import short_id
from bifrost.work.views import task_list

_HEADINGS = ("TASK", "STATUS", "VERDICT", "AGENT", "REPO", "WHEN", "TITLE", "WHY")
_FILTERS = ("status", "verdict", "agent", "repo")
_MOST_COUNTED = 300
_NO_TASKS = """No tasks yet. Ask your MCP client for one, or queue a plan yourself:
  bifrost submit PLAN.md --agent AGENT --repo REPO --verify COMMAND --wait"""


def declare(parser: Parser) -> None:
    add = parser.add_argument
    statuses = get_args(TaskStatus)
    add("--status", choices=statuses, metavar="STATUS", help=f"one of {', '.join(statuses)}")
    add("--verdict", choices=["pass", "warn", "fail"], help="only tasks with this verdict")
    add("--agent", help="only the tasks of this agent")
    add("--repo", help="a folder, from here or from the workspace's root")
    add("-n", "--limit", type=count, default=20, metavar="N", help="default 20; 0 for all")
    add("-a", "--all", action="store_true", help="list the decided tasks too")
    add("--herdr", action="store_true", help="list Herdr's live agents instead")
    add("--json", action="store_true", help="print list_tasks' reply")


def run(cli: Command) -> None:
    is_filtered = any(getattr(cli, name) for name in _FILTERS)
    if cli.herdr and is_filtered:
        raise BifrostError("Filters choose among tasks, not panes.", "Give --herdr alone.")
    if cli.herdr:
        _panes(cli)
        return
    # A task whose runner died must not be listed as running.
    for name in cli.spool.ids("running"):
        from bifrost.work.run import recovery  # Only now: it would add a third to the time of ls.

        recovery.recover_elsewhere(cli.config, name)
    folds = cli.limit and not (cli.all or cli.json or is_filtered)
    matching = task_list.undecided(cli.config) if folds else _matching(cli)
    # The counts cover the undecided tasks that do not fit, too.
    tasks = [*islice(matching, max(cli.limit, _MOST_COUNTED) if folds else cli.limit or None)]
    more = next(matching, None) is not None
    decided = len(decisions.marked(cli.spool)) if folds else 0
    folded = f"{counted(decided, 'decided task')}: bifrost ls --all" if decided else ""
    if cli.json:
        listed = [*map(task_list.as_listed, tasks)]
        position = {"offset": 0, "next_offset": len(tasks) if more else None, "truncated": more}
        cli.console.json({"tasks": listed, **position, "total": len(tasks)})
    elif tasks:
        _list(cli, [*map(Row, tasks)], folded, sums_up=folds, more=more)
    else:
        nothing = f"Nothing is left to decide. {folded}" if folded else _NO_TASKS
        cli.console.say("No task matches." if is_filtered else nothing)


def _list(cli: Command, found: list[Row], folded: str, *, sums_up: bool, more: bool) -> None:
    screen, fitting = cli.screen, found[: cli.limit or None]
    rows.explain_waits(cli.config, fitting)
    # A script that reads the table gets rows alone.
    aside = screen if screen.is_terminal else cli.notes
    if sums_up:
        said = night.summary([night.Facts.of(row.task, row.standing) for row in found])
        aside.line((f"The newest {said}" if more else said, "bold"))
        is_any_pending = any(row.standing == "waiting" for row in found)
        aside.lines([(notice, "yellow")] for notice in night.notices(cli.config, is_any_pending))
    if screen.is_terminal:
        _by_standing(screen, found, cli.limit, folded, more=more)
    else:
        screen.table([_HEADINGS, *map(_cells, fitting)])
        aside.lines([[folded]] if folded else [])


def _panes(cli: Command) -> None:
    # With no config, which Herdr does not need. What it gives is redacted already.
    console, panes = Console(None), herdr.panes(cli.config_path)
    if cli.json:
        console.json(pane_list(panes))
    elif panes:
        headings = [(text, "dim") for text in ("PANE", "STATE", "AGENT", "NAME", "FOLDER")]
        Screen(console).table([headings, *map(_pane_cells, panes)])
    else:
        console.line("Herdr has no agents now.")


def _pane_cells(pane: Pane) -> list[Piece]:
    state = pane["agent_status"] or "unknown"
    rest = (text or "-" for text in (pane["agent"], pane["name"], pane["cwd"]))
    return [pane["pane_id"], coloured(state, words.PANE_STANDINGS.get(state, "waiting")), *rest]


def _matching(cli: Command) -> Iterator[LoadedTask]:
    bases = (".", cli.config.workspace) if cli.repo else ()
    repos = {str(real_path(os.path.join(base, os.path.expanduser(cli.repo)))) for base in bases}

    def is_wanted(state: Status) -> bool:
        is_there = not repos or state["resolved_repo_path"] in repos
        return is_there and cli.agent in (None, state["agent"])

    found = task_list.matching(cli.config, cli.status, where=is_wanted)
    return (task for task in found if not cli.verdict or cli.verdict == task.verdict)


def _why(row: Row) -> str:
    task, more = row.task, f" (+{row.more} more)" if row.more else ""
    proof = words.PROOFS[task.proof["kind"]] if task.proof else ""
    if task.placement.is_unsettled and row.decided:
        return f"{row.why} {row.decided}"
    said = row.decided or f"{row.why}{more} {proof}".strip()
    # First, since a terminal cuts the line's end.
    if row.is_left_in_the_folder and not task.placement.is_unsettled:
        return f"Its change is {row.where}. {said}"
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
