"""`bifrost review`, in a real terminal."""

import termios

import pytest

from support.deciding import LINES, Owner, edits
from support.terminal import COLUMNS, ROWS, Terminal

pytestmark = pytest.mark.slow


def test_each_task_takes_one_screen_and_one_key(world):
    owner = Owner(world)
    many = "for n in $(seq 60); do echo $n > $n.txt; echo Step $n; done"
    good = owner.task(f"{edits(1)}; {many}; printf '\\033[2Jwiped'", title="Good")
    clashing = owner.task(edits(1, "other"), title="Clashing")
    broken = owner.task("echo broken > words.py", title="Broken")
    halfway = owner.task(edits(9), title="Halfway")
    skipped = owner.task(edits(12), title="Skipped")
    assert "needs a terminal" in owner.bifrost("review", status=2)
    terminal = Terminal(world, "review", "--into", "main")

    screen = terminal.press("")
    assert "1 of 5" in screen
    assert "Ready to accept (pass): Good" in screen
    assert sum(len(line) // (COLUMNS + 1) + 1 for line in screen.split("\n")) <= ROWS
    assert "+changed" in terminal.press("d")
    assert "Good: Accepted: commit" in terminal.press("a")
    for sentence in ("a bad idea\n", "fails\n", "bad"):
        assert "looks like typing" in terminal.press(sentence)
    assert "1 of 5" in terminal.press("b")
    assert (owner.decision(good)["decision"], owner.git("rev-list", "--count", "main")) == (
        None,
        "1",
    )
    terminal.press("a")
    assert "conflicts with main" in terminal.press("a")
    assert "Do not accept (fail): Broken" in terminal.press("o")
    assert "accept by force" in terminal.press("a")
    assert "Broken: Rejected." in terminal.press("r")
    terminal.press("f", then="differently?")
    assert "Halfway: Sent back" in terminal.press("Go further.\n")
    screen = terminal.press("s", then="undecided")

    assert terminal.process.wait() == 0
    assert "1 accepted, 2 sent back, 1 rejected, 1 task undecided." in screen
    assert termios.tcgetattr(terminal.theirs)[3] & termios.ECHO
    tasks = (good, clashing, broken, halfway, skipped)
    expected = ["accepted", "rejected", "rejected", "rejected", None]
    assert [owner.decision(task)["decision"] for task in tasks] == expected
    assert world.tasks("pending")[-1].load("task")["feedback"] == "Go further."


def test_rejecting_a_task_in_place_offers_the_undo(world):
    owner = Owner(world)
    task = owner.task(edits(1), isolation="none")
    terminal = Terminal(world, "review")
    terminal.press("")
    assert "looks like typing" in terminal.press("quite bad")
    terminal.press("r")
    assert "1 rejected" in terminal.press("q", then="left to decide")
    assert terminal.process.wait() == 0
    owner.bifrost("reopen", task)
    terminal = Terminal(world, "review")
    terminal.press("")

    assert "undo it" in terminal.press("r")
    terminal.press("u", then="left to decide")

    assert (terminal.process.wait(), (owner.repo / "notes.txt").read_text()) == (0, LINES)
