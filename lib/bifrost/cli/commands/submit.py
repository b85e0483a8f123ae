"""Queue a plan. With several agents, run it in a worktree each and compare them.

With --wait it exits 0 only if a task ends as done and its audit does not fail.

example: bifrost submit fix.md --agent codex --repo shop --verify "npm test" --wait
example: bifrost submit fix.md --agent codex --agent claude --repo shop --verify pytest
"""

import argparse
import sys
import time
from pathlib import Path

from bifrost.base.config import Config, load_config
from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError
from bifrost.base.text import counted
from bifrost.cli.script import Console
from bifrost.spool import locks
from bifrost.spool.layout import Spool
from bifrost.work import plans, presence, recovery, status, submit, views

_POLL_SECONDS = 0.05


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("plan", nargs="?", default="-", metavar="PLAN.md", help="default: standard input")
    add("--agent", action="append", required=True, help="give it again to compare agents")
    add("--repo", default=".", help="from here if that is in the workspace, else from its root")
    add("--verify", action="append", default=[], metavar="CMD", help="an allowed test command")
    add("--title", help="default: the plan's first line")
    add("--timeout", type=int, metavar="SECONDS")
    add("--baseline", action="store_true", help="also run the commands before the agent")
    add("--isolation", choices=["none", "worktree"], default="none")
    add("--depends-on", action="append", default=[], metavar="ID")
    add("--max-attempts", type=int, choices=range(1, 6), default=1)
    add("--idempotency-key", metavar="KEY")
    add("--wait", action="store_true", help="follow the task to its end")
    add("--json", action="store_true")


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    console = Console(config)
    names = _queue(config, args)
    if not args.wait and len(names) == 1:
        if advice := presence.summon(config):
            console.say(advice, file=sys.stderr)
        if args.json:
            console.json(views.task_status(config, names[0]))
        else:
            console.line(names[0])
        return 0
    _follow(config, console, names)
    rows = [views.scorecard(config, name) for name in names]
    if args.json:
        console.json(rows if rows[1:] else views.summary(config, names[0]))
    else:
        _compare(console, rows)
    return int(not any(row["status"] == "done" and row["verdict"] != "fail" for row in rows))


def _queue(config: Config, args: argparse.Namespace) -> list[str]:
    title, content = plans.from_file(None if args.plan == "-" else Path(args.plan).expanduser())
    several = len(args.agent) > 1
    if several and args.idempotency_key:
        raise BifrostError("One idempotency key names one task.", "Give one --agent, or no key.")
    shared = {
        "repo_path": _repo(config, args.repo),
        "verify_commands": args.verify,
        "timeout_seconds": args.timeout,
        "baseline": args.baseline,
        "isolation": "worktree" if several else args.isolation,
        "depends_on": [views.full_id(config, name) for name in args.depends_on],
        "max_attempts": args.max_attempts,
        "idempotency_key": args.idempotency_key,
    }
    asked = [shared | {"agent": agent} for agent in args.agent]
    return [r.task_id for r in submit.with_plan(config, args.title or title, content, asked)]


def _repo(config: Config, given: str) -> str:
    here = (Path.cwd() / Path(given).expanduser()).resolve()
    if here.is_dir() and here.is_relative_to(config.workspace):
        return here.relative_to(config.workspace).as_posix()
    return given


def _follow(config: Config, console: Console, names: list[str]) -> None:
    spool = Spool(config.spool_dir)
    runners = []
    if not locks.is_held(spool, presence.WATCHER_LOCK):
        # Someone is waiting here, so these tasks are run even if no watcher may be started.
        runners = [recovery.start_runner(config, name, launched=True) for name in names]
        presence.summon(config)
    seen: dict[str, str] = {}
    while waiting := [name for name in names if not spool.get(name).ended]:
        for name in waiting:
            recovery.recover_elsewhere(config, name)
            state = spool.read(name, status.current)
            doing = " ".join(filter(None, [state["phase"], state["current_command"]]))
            if seen.get(name) != doing:
                seen[name] = doing
                console.say(f"{name} ({state['agent']}): {doing}", file=sys.stderr)
        time.sleep(_POLL_SECONDS)
    for runner in runners:
        runner.wait()


def _compare(console: Console, rows: list[Json]) -> None:
    table = [("AGENT", "STATUS", "VERDICT", "TESTS", "DIFF", "TIME", "COST", "TASK")]
    table += [_cells(row) for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        console.line("  ".join(map(str.ljust, cells, widths)).rstrip())
    for row in rows:
        for finding in row["findings"]:
            console.line(f"{row['agent']}: {finding}")
    if rows[1:]:
        console.line("Take one with `bifrost apply TASK`.")


def _cells(row: Json) -> tuple[str, str, str, str, str, str, str, str]:
    return (
        row["agent"],
        row["status"],
        row["verdict"],
        row["tests"],
        f"{counted(row['files'], 'file')}, +{row['additions']} -{row['deletions']}",
        f"{row['elapsed_ms'] / 1000:.1f} s",
        "-" if row["cost_usd"] is None else f"${row['cost_usd']:.2f}",
        row["task_id"],
    )
