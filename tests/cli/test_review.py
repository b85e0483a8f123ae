"""`bifrost review`, in a real terminal."""

import os
import pty
import re
import select
import subprocess
import termios

import pytest

from support.deciding import LINES, Owner, edits
from support.world import BIN, until

pytestmark = pytest.mark.slow

ROWS, COLUMNS = 24, 80
CLEARED = "\x1b[2J"


class Terminal:
    def __init__(self, world, *words):
        self._ours, self.theirs = pty.openpty()
        termios.tcsetwinsize(self.theirs, (ROWS, COLUMNS))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.theirs)
        env = world.env | {"TERM": "xterm"}
        self.process = subprocess.Popen([BIN / "bifrost", *words], env=env, **streams)
        self._written = b""

    def _has(self, text):
        while select.select([self._ours], [], [], 0)[0]:
            self._written += os.read(self._ours, 65536)
        return text.encode() in self._written

    def press(self, keys, then="quit"):
        """What is on the screen once `then` is."""
        self._written = b""
        os.write(self._ours, keys.encode())
        until(lambda: self._has(then), f"{then!r} after {keys!r}")
        return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]|\r", "", self._written.decode().split(CLEARED)[-1])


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
    owner.task(edits(1), isolation="none")
    terminal = Terminal(world, "review")
    terminal.press("")

    assert "undo it" in terminal.press("r")
    terminal.press("u", then="left to decide")

    assert (terminal.process.wait(), (owner.repo / "notes.txt").read_text()) == (0, LINES)
