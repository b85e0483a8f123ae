"""The README's path from an issue to a pull request, with its commands as they are printed."""

import re
import shlex

import pytest

from support.calc import FIX, project
from support.deciding import IDENTITY
from support.forge import GitHub, Issue
from support.terminal import Terminal
from support.world import CHECKOUT, Task, git, write

pytestmark = pytest.mark.slow

# A stand-in, which speaks as claude does. tests/agents runs the real one.
CLAUDE = f"""#!/bin/sh
{FIX}
echo '{{"type": "result", "subtype": "success", "result": "`add` subtracted. It now adds."}}'
"""


def test_init_submit_and_review_take_an_issue_to_a_pull_request(world):
    printed = re.findall(r"^bifrost (.*?) +#", (CHECKOUT / "README.md").read_text(), re.M)
    init, submit, review = (shlex.split(line.replace("~", str(world.home))) for line in printed)
    del world.env["BIFROST_CONFIG"]
    world.workspace = world.home / "code"
    repo = project(world, "shop", tests="", Makefile="test:\n\tpython -m unittest\n")
    write(world.root, {"suite/claude": CLAUDE, "home/.gitconfig": IDENTITY})
    (world.root / "suite/claude").chmod(0o755)
    with GitHub(world, repo) as forge:
        forge.issues[12] = Issue("Sums are wrong", "`add(20, 22)` gives -2.")
        git(repo, "commit", "--allow-empty", "-qm", "Not pushed yet")

        world.script("bifrost", *init)
        name = world.script("bifrost", *submit).stdout.strip()
        (world.spool,) = world.home.glob(".local/state/bifrost/code-*")
        Task(world, name).wait()
        terminal = Terminal(world, *review)
        assert "Sums are wrong" in terminal.press("")
        assert "Not pushed yet" in terminal.press("g", then="push anyway  ")
        assert forge.branches() == ["main"]
        screen = terminal.press("y", then="left to decide")

        (pull,) = forge.pulls
        assert terminal.process.wait() == 0 and forge.url("pull", pull.number) in screen
        assert (pull.title, pull.base) == ("Sums are wrong", "main")
        assert "`add` subtracted. It now adds.\n\nCloses #12." in pull.body
        assert "Proof: " in pull.body and "test_add" in pull.body
        assert "+    return a + b" in forge.git("show", pull.head)
        assert (
            "its branch was pushed" in world.script("bifrost", "reopen", name, status=None).stderr
        )
