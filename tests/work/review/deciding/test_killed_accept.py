"""`accept` of a stack finishes when it is run again, wherever it was killed."""

import shutil
from itertools import count

import pytest

from support.deciding import LINES, edits
from support.meddling import KILL, meddling
from support.world import CHECKOUT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("option", ["--into=main", "--into=next", "--branch=new"])
def test_a_stack_lands_once_and_is_recorded_whole_after_a_kill_at_any_write(owner, option):
    lower = owner.task(f"{edits(3, 'one')}; echo a > a.txt", ["true"])
    upper = owner.task("sed -i 's/^one$/two/' notes.txt", ["true"], from_task=lower.id)
    owner.git("branch", "next")
    world, start, name = owner.world, owner.git("rev-parse", "main"), option.partition("=")[2]
    for step in count(1):
        (log := world.root / f"kills-{step}").mkdir()
        killing = {"PYTHONPATH": str(CHECKOUT / "tests/fixtures/kill_points")}
        killing |= {"KILL_LOG": str(log), "KILL_AT": str(step)}
        words = ("accept", upper.id, option)
        ended = world.script("bifrost", *words, env=world.env | killing, status=None)

        owner.bifrost(*words)

        assert owner.git("show", f"{name}:notes.txt") == LINES.replace("line 3\n", "two\n").strip()
        assert owner.git("status", "--porcelain", "--ignored") == ""
        landings = [owner.decision(task)["landing"] for task in (upper, lower)]
        assert [each["commit"] for each in landings] == owner.git(
            "rev-list", f"{start}..{name}"
        ).split()
        assert {each["previous"] for each in landings} == {None if name == "new" else start}
        if ended.returncode == 0:
            break
        owner.git("reset", "--hard", start)
        owner.git("branch", "-f", "next", start)
        owner.git("update-ref", "-d", "refs/heads/new")
        for folder in ("history", "decided"):
            shutil.rmtree(world.spool / folder)
    assert step > 3


def test_a_half_written_accept_finishes_after_the_user_has_committed_the_change(owner):
    task, world = owner.task(edits(3), ["true"]), owner.world
    words = ("accept", task.id, "--into", "main")
    world.script("bifrost", *words, env=meddling(world, 1, KILL, r"rename .*notes"), status=-9)
    assert "has not finished" in owner.bifrost("show", task)
    owner.commit({"notes.txt": LINES.replace("line 3\n", "changed\n")})

    owner.bifrost(*words)

    assert "has not finished" not in owner.bifrost("show", task)
    assert owner.git("status", "--porcelain", "--ignored") == ""
