"""What apply, undo and redo say of the files that they leave."""

from collections.abc import Iterable

from bifrost.base.text import counted
from bifrost.cli.terminal.console import Console
from bifrost.evidence.placement import BEYOND_REACH
from bifrost.spool.records.history import Left
from bifrost.work.review import words
from bifrost.work.review.recorded import Recorded
from bifrost.work.review.writer import Written

_REFUSED = ("changed", "unwritable")


def refused(left: Iterable[Left]) -> int:
    return sum(each["reason"] in _REFUSED for each in left)


def say_left(console: Console, recorded: Recorded, left: Iterable[Left], version: str) -> None:
    """`version` says which content of a file the printed command gives."""
    for each in left:
        if each["reason"] not in BEYOND_REACH:
            why = words.left(each)
            if "blob" in each:
                why += f"; to read it {version}: {recorded.command_to_read(each['blob'])}"
            action = "refuse" if each["reason"] in _REFUSED else "leave"
            console.line(f"  {action:7} {each['path']} ({why})")


def say_rescued(console: Console, recorded: Recorded, written: Written) -> None:
    for name in written.rescued:
        console.line(
            f"You saved a file twice meanwhile. One save is {recorded.request.repo / name}"
        )


def say_brought_in(console: Console, recorded: Recorded, written: Written) -> None:
    console.lines(f"  {'wrote' if e.new else 'deleted':7} {e.path}" for e in written.done)
    say_left(console, recorded, written.left, "with the change")
    say_rescued(console, recorded, written)
    left = f"; {len(written.left)} left alone" if written.left else ""
    console.line(f"Changed {counted(len(written.done), 'file')} in {recorded.request.repo}{left}.")
    console.lines(filter(None, [written.note]))
