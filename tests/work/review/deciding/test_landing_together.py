"""`accept --ready --into`: one test run for many tasks, and no tip that was not tested."""

import shutil
from itertools import count

import pytest

from support.deciding import LINES, edits
from support.world import CHECKOUT, write

pytestmark = pytest.mark.slow

READY = ("accept", "--ready", "--into", "main")


def night(owner, scripts):
    """The tasks, and a log with the files of each run. `left` and `right` fail together."""
    log = owner.world.root / "runs"
    owner.commit({"check.sh": f"echo *.txt >> {log}\n! [ -e left.txt -a -e right.txt ]\n"})
    agents = map(owner.world.agent, scripts)
    owner.world.allow("sh check.sh")
    for number, agent in enumerate(agents):
        owner.world.drop(agent, verify=["sh check.sh"], title=f"T{number}")
    owner.world.drain()
    log.write_text("")
    return sorted(owner.world.tasks(), key=lambda task: task.id), log


def tips(owner):
    """Each that `accept` gave to main, as the log would show it."""
    moves = owner.git("log", "-g", "--format=%H", "--grep-reflog=bifrost: accept", "main").split()
    listings = (owner.git("ls-tree", "--name-only", commit).split() for commit in moves)
    return [" ".join(name for name in each if name.endswith(".txt")) for each in listings]


def test_tasks_that_pass_together_cost_one_run_and_can_be_undone_one_by_one(owner):
    scripts = [f"{edits(line)}; touch f{line}.txt" for line in (2, 8, 14, 20)]
    tasks, log = night(owner, [*scripts[:2], edits(2, "clashes"), *scripts[2:]])
    clashing, before = tasks.pop(2), owner.all_of_git()

    said = owner.bifrost(*READY, status=1)

    assert "Accepted 4 of 5." in said and "conflicts with main in notes.txt" in said
    assert (
        log.read_text().splitlines() == tips(owner) == ["f14.txt f2.txt f20.txt f8.txt notes.txt"]
    )
    assert owner.git("status", "--porcelain") == ""
    assert owner.decision(clashing)["decision"] is None
    for task in reversed(tasks):
        assert owner.decision(task)["landing"]["commit"] == owner.git("rev-parse", "main")
        assert "back where it was" in owner.bifrost("undo", task, "--yes")
        assert owner.git("status", "--porcelain") == ""
    assert owner.all_of_git() == before


def test_halving_finds_the_task_at_fault_and_the_older_of_two_lands(owner):
    names = ["left", "b", "c", "d", "e", "f", "g", "right"]
    tasks, log = night(owner, [f"touch {name}.txt" for name in names])

    said = owner.bifrost(*READY, status=1)

    assert "Accepted 7 of 8." in said
    assert [owner.decision(task)["decision"] for task in tasks] == [*["accepted"] * 7, None]
    assert len(tips(owner)) == 3 and set(tips(owner)) <= set(log.read_text().splitlines())
    assert not (owner.repo / "right.txt").exists()


def test_when_the_branch_cannot_move_every_file_goes_back_and_the_tasks_stay_ready(owner):
    night(owner, [edits(3), edits(15)])
    (lock := owner.repo / ".git/refs/heads/main.lock").touch()
    assert "Accepted 0 of 2." in owner.bifrost(*READY, status=1)
    assert (owner.repo / "notes.txt").read_text() == LINES
    lock.unlink()
    write(owner.repo, {"mine.txt": "mine\n"})

    assert "Accepted 2 of 2." in owner.bifrost(*READY)
    assert owner.git("status", "--porcelain") == "?? mine.txt"


def test_after_a_kill_at_any_write_all_or_none_are_on_the_branch_and_the_same_command_finishes(
    owner,
):
    tasks, _ = night(owner, [f"{edits(3)}; touch a.txt", f"{edits(15)}; touch b.txt"])
    world, before = owner.world, owner.all_of_git()
    for step in count(1, 2):
        (log := world.root / f"kills-{step}").mkdir()
        killing = {"PYTHONPATH": str(CHECKOUT / "tests/fixtures/kill_points")}
        killing |= {"KILL_LOG": str(log), "KILL_AT": str(step)}
        world.script("bifrost", *READY, env=world.env | killing, status=None)
        assert owner.git("rev-list", "--count", f"{before[2]}..main") in ("0", "2"), step

        owner.bifrost(*READY)

        assert owner.git("status", "--porcelain", "--ignored") == "", step
        for task in reversed(tasks):
            assert "back where it was" in owner.bifrost("undo", task, "--yes"), step
        assert owner.all_of_git() == before, step
        if not list(log.glob("*.killed")):
            break
        for name in ("history", "decided"):
            (world.spool / name).rename(log / name)
    assert step > 10


def test_a_commit_of_the_users_while_the_files_are_written_stops_no_task(owner):
    night(owner, [edits(3), edits(15)])
    shim, git = owner.world.root / "shim", shutil.which("git")
    mine = owner.git("commit-tree", "-p", "main", "-m", "Mine", "main^{tree}")
    commits = f"{git} -C {owner.repo} update-ref refs/heads/main {mine}"
    once = f"*update-ref*refs/heads/main*) mkdir {shim}/raced 2>/dev/null && {commits};;"
    write(shim, {"git": f'#!/bin/sh\ncase "$*" in {once} esac\nexec {git} "$@"\n'})
    (shim / "git").chmod(0o755)
    owner.world.env["PATH"] = f"{shim}:{owner.world.env['PATH']}"

    assert "Accepted 2 of 2." in owner.bifrost(*READY)

    assert owner.git("log", "-3", "--format=%s").splitlines() == ["T1", "T0", "Mine"]
    assert owner.git("status", "--porcelain") == ""
