"""Show what a task changed, with the audit's findings at their lines.

Into a pipe or a file it writes the bare patch, for `git apply`, with secrets redacted.

example: bifrost diff last
example: bifrost diff last --since-last
"""

from collections.abc import Iterator
from itertools import groupby

from bifrost.base.errors import BifrostError
from bifrost.cli.terminal.command import Command, Parser, add_task_id
from bifrost.cli.terminal.screen import COLOURS, Piece
from bifrost.guard.redact import Redacted
from bifrost.spool.records.audit import Check
from bifrost.work.review import differences, patch, since
from bifrost.work.review.loaded import LoadedTask
from bifrost.work.task.ids import short_id

_SIGNS = {"added": "+", "removed": "-", "same": " ", "note": "\\", "hunk": ""}


def declare(parser: Parser) -> None:
    add_task_id(parser)
    parser.add_argument("--since-last", action="store_true", help="only what this try changed")
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--findings", action="store_true", help="show the findings in a pipe too")
    either.add_argument("--json", action="store_true", help="print get_diff's reply, in one page")


def run(cli: Command) -> None:
    task, console = cli.task, cli.console
    if not task.ended:
        raise BifrostError(
            f"The task is still {task.folder.state}, so it has no diff yet.",
            f"Follow it with `bifrost tail -f {short_id(task.id)}`.",
        )
    if cli.json and cli.since_last:
        raise BifrostError("--json gives the whole change.", "Leave it or --since-last out.")
    if cli.json:
        cli.print_reply("get_diff")
    elif cli.since_last:
        if (step := since.last_try(task, console.redactor)) is None:
            raise BifrostError("It has no earlier try to compare with.", "Leave out --since-last.")
        _print(cli, step[0], [], "Nothing has changed since the last try.")
    else:
        _whole_change(cli, task)


def _whole_change(cli: Command, task: LoadedTask) -> None:
    console, screen, exact = cli.console, cli.screen, task.folder.path / "diff.patch"
    text, found = patch.read(task.folder, console.redactor)[0], [*task.reasons, *task.notes]
    is_drawn = screen.is_terminal or cli.findings
    if text and is_drawn and (step := since.last_try(task, console.redactor)):
        screen.line(("Since the last try" + ": nothing" * (not step[0]), "bold underline"))
        _draw(cli, step[0], [])
        screen.line(("The whole change", "bold underline"))
    bare = _print(cli, text, found, "The diff is empty. `bifrost show` tells what happened.")
    if bare and bare != exact.read_bytes():
        note = "Secrets, control characters or bytes that are not UTF-8 were replaced"
        console.note(f"{note}, so this patch is not exact. The exact one is {exact}")
    for broken in (reason for reason in found if reason["name"] == "seal"):
        console.note(broken["detail"])


def _print(cli: Command, text: Redacted, found: list[Check], if_empty: str) -> bytes | None:
    """Returns the bare patch, if that is what it wrote."""
    if not text:
        cli.console.note(if_empty)
    elif cli.screen.is_terminal or cli.findings:
        _draw(cli, text, found)
    else:
        return cli.console.patch(text)
    return None


def _draw(cli: Command, text: Redacted, found: list[Check]) -> None:
    files = patch.files(text, found, cli.console.redactor)
    cli.screen.lines(line for file in files for line in _annotated(file))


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
