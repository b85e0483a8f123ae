"""Show what a task changed, with the audit's findings at their lines.

Into a pipe or a file it writes the bare patch, for `git apply`, with secrets redacted.

example: bifrost diff last
example: bifrost diff last --since-last
"""

import argparse
import sys
from collections.abc import Iterator
from itertools import groupby

from bifrost.base.errors import BifrostError
from bifrost.cli.terminal import tools
from bifrost.cli.terminal.arguments import add_task_id, named_task
from bifrost.cli.terminal.console import Console
from bifrost.cli.terminal.screen import COLOURS, Piece, Screen
from bifrost.guard.redact import Redacted
from bifrost.spool.layout import Task
from bifrost.spool.records.audit import Check
from bifrost.work.review import differences, patch, since
from bifrost.work.review.loaded import LoadedTask, Tasks
from bifrost.work.task.ids import short_id

_SIGNS = {"added": "+", "removed": "-", "same": " ", "note": "\\", "hunk": ""}


def declare(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)
    parser.add_argument("--since-last", action="store_true", help="only what this try changed")
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--findings", action="store_true", help="show them in a pipe too")
    either.add_argument("--json", action="store_true", help="as get_diff replies, in one page")


def run(args: argparse.Namespace) -> int:
    config, console, name = named_task(args)
    task = Tasks.of(config).get(name)
    if not task.ended:
        raise BifrostError(
            f"The task is still {task.folder.state}, so it has no diff yet.",
            f"Follow it with `bifrost tail -f {short_id(task.id)}`.",
        )
    if args.since_last:
        return _since_the_last_try(console, task, args)
    if args.json:
        console.json(tools.reply(config, "get_diff", task_id=task.id))
        return 0
    screen, (text, _) = Screen(console), patch.read(task.folder, console.redactor)
    found = [*task.reasons, *task.notes]
    if not text:
        console.say("The diff is empty. `bifrost show` tells what happened.", file=sys.stderr)
    elif screen.is_terminal or args.findings:
        if step := since.last_try(task, console.redactor):
            screen.line(("Since the last try" + ": nothing" * (not step[0]), "bold underline"))
            _draw(screen, console, step[0], [])
            screen.line(("The whole change", "bold underline"))
        _draw(screen, console, text, found)
    else:
        _bare(console, task.folder, text)
    for broken in (reason for reason in found if reason["name"] == "seal"):
        console.say(broken["detail"], file=sys.stderr)
    return 0


def _since_the_last_try(console: Console, task: LoadedTask, args: argparse.Namespace) -> int:
    if args.json:
        raise BifrostError("--json gives the whole change.", "Leave it or --since-last out.")
    if (step := since.last_try(task, console.redactor)) is None:
        raise BifrostError("It has no earlier try to compare with.", "Leave out --since-last.")
    if not step[0]:
        console.say("Nothing has changed since the last try.", file=sys.stderr)
    elif (screen := Screen(console)).is_terminal or args.findings:
        _draw(screen, console, step[0], [])
    else:
        console.patch(step[0])
    return 0


def _draw(screen: Screen, console: Console, text: Redacted, found: list[Check]) -> None:
    files = patch.files(text, found, console.redactor)
    screen.lines(line for file in files for line in _annotated(file))


def _bare(console: Console, task: Task, text: Redacted) -> None:
    if console.patch(text) != (exact := task.path / "diff.patch").read_bytes():
        note = "Secrets, control characters or bytes that are not UTF-8 were replaced"
        console.say(
            f"{note}, so this patch is not exact. The exact one is {exact}", file=sys.stderr
        )


def _annotated(file: patch.File) -> Iterator[list[Piece]]:
    name = " -> ".join(differences.spelt_out(path) for path in (file.old_path, file.path) if path)
    yield [(name, "bold"), (f"  {', '.join([file.change, *file.notes])}", "dim")]
    yield from map(_finding, file.findings)
    partners = differences.partners(file.lines)
    for number, line in enumerate(file.lines):
        partner = file.lines[partners[number]] if number in partners else None
        numbers = f"{line.old or '':>5} {line.new or '':>5} "
        yield [(Redacted(numbers), "dim"), *_marked(line, partner)]
        yield from map(_finding, line.findings)
    yield []


def _marked(line: patch.Line, partner: patch.Line | None) -> Iterator[Piece]:
    colour = COLOURS.get(line.kind, "")
    pieces = [(_SIGNS[line.kind], colour)]
    for _, text, look in differences.pieces(line.text, differences.marks(line, partner)):
        style = f"{colour} reverse" if look in ("changed", "blank") else colour
        pieces.append((differences.set_off(text, look), style))
    for style, run in groupby(pieces, lambda piece: piece[1]):
        yield Redacted("".join(text for text, _ in run)), style


def _finding(found: Check) -> list[Piece]:
    style = f"bold {COLOURS[found['result']]}"
    return [" " * 12, (f"^ {found['result']}: ", style), (patch.without_place(found), "bold")]
