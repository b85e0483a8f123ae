"""Show what a task changed, then put it back. `bifrost redo` takes that back in turn.

It leaves a file that was changed again since and, without --all, one that may be your own work.

example: bifrost undo last
"""

from bifrost.base.text import counted, listed
from bifrost.cli.terminal.command import Command, Parser, add_task_id
from bifrost.cli.terminal.console import Console
from bifrost.cli.terminal.written import refused, say_left, say_rescued
from bifrost.evidence import own_change
from bifrost.spool.records.history import Left
from bifrost.work.review import undo
from bifrost.work.review.recorded import Recorded
from bifrost.work.review.writer import Written
from bifrost.work.task.ids import short_id

_MOST_COMMANDS = 50
_NOT_UNDONE = {
    "not_stored": "Bifrost keeps no copy",
    "in_git": "Bifrost never writes in .git",
    "staged": "it is staged in git, where `git restore --staged` takes it out",
    "not_recorded": "it is not among this task's recorded changes",
}


def declare(parser: Parser) -> None:
    add_task_id(parser)
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask")
    parser.add_argument("--all", action="store_true", help="also undo files that may be yours")


def run(cli: Command) -> int:
    console, recorded = cli.console, Recorded.of(cli.config, cli.task_id)
    planned = undo.plan(recorded, everything=cli.all)
    console.line(f"In {recorded.request.repo}:")
    console.lines(f"  {'restore' if e.new else 'remove':7} {e.path}" for e in planned.edits)
    say_left(console, recorded, planned.left, "as it was")
    _say_what_stays(console, recorded, planned.left)
    if planned.edits and not cli.yes and not console.agrees("Go ahead?"):
        console.line("Nothing was changed. With --yes, it does not ask.")
        return 1
    written = undo.carry_out(recorded, everything=cli.all)
    known = {(left["path"], left["reason"]) for left in planned.left}
    new = [left for left in written.left if (left["path"], left["reason"]) not in known]
    say_left(console, recorded, new, "as it was")
    say_rescued(console, recorded, written)
    left = refused(written.left) + len(_maybe_the_users(written.left))
    only_a_commit = not written.done and any(e["reason"] == "landed" for e in written.left)
    if written.done:
        alone = f"; {left} left alone" if left else ""
        console.line(f"Put back {counted(len(written.done), 'file')}{alone}.")
        _say_the_way_back(console, recorded, written)
    elif left or only_a_commit:
        console.line("Nothing can be put back.")
    else:
        console.line("There is nothing to undo.")
    console.lines(filter(None, [written.note]))
    return int(only_a_commit or bool(refused(written.left)))


def _maybe_the_users(left: list[Left]) -> list[Left]:
    return [each for each in left if each["reason"] in ("not_named", "only_copy", "committed")]


def _say_what_stays(console: Console, recorded: Recorded, left: list[Left]) -> None:
    if _maybe_the_users(left):
        console.line(f"`bifrost undo {short_id(recorded.task.id)} --all` takes those out too.")
    for reason, why in _NOT_UNDONE.items():
        if names := [e.get("detail", e["path"]) for e in left if e["reason"] == reason]:
            console.line(f"Not undone, since {why}: {listed(names)}")
    console.lines(each.get("detail", "") for each in left if each["reason"] == "landed")


def _say_the_way_back(console: Console, recorded: Recorded, written: Written) -> None:
    console.line(f"`bifrost redo {short_id(recorded.task.id)}` brings all of it back.")
    if not recorded.in_place:
        return
    is_unknown = "not_named" not in recorded.changed
    doubtful = {e.path for e in written.done if is_unknown} | own_change.doubtful(recorded.changed)
    replaced = [(e.path, e.old) for e in written.done if e.old and e.path in doubtful]
    if replaced:
        console.line("These files may have held your own work. To read one as it was just now:")
    for path, old in replaced[:_MOST_COMMANDS]:
        console.line(f"  {path}: {recorded.command_to_read(old.id)}")
    if rest := replaced[_MOST_COMMANDS:]:
        console.line(f"  The ids of {len(rest):,} more are in {recorded.task.history}")
