"""Accepting a task whose change the user has taken out of the branch."""

import pytest

from support.deciding import LINES, edits
from support.world import write

pytestmark = pytest.mark.slow

REMOVALS = {
    "revert": [("revert", "--no-edit", "HEAD")],
    "reset": [("reset", "--hard", "HEAD^")],
    "by hand": [("restore", "--source=HEAD^", "."), ("commit", "-am", "Take it out")],
}
EACH_REMOVAL = pytest.mark.parametrize("removal", REMOVALS.values(), ids=REMOVALS)


def notes(owner):
    return (owner.repo / "notes.txt").read_text()


@EACH_REMOVAL
def test_a_change_that_was_taken_out_lands_again_when_asked(owner, removal):
    task = owner.task(edits(3), ["true"])
    owner.bifrost("accept", task, "--into", "main")
    for words in removal:
        owner.git(*words)
    assert notes(owner) == LINES

    said = owner.bifrost("accept", task, "--into", "main")

    assert "changed" in notes(owner)
    assert f"commit {owner.git('rev-parse', 'main')[:10]} on main" in said
    assert owner.git("status", "--porcelain") == ""
    tip = owner.git("rev-parse", "main")
    owner.bifrost("accept", task, "--into", "main")
    assert owner.git("rev-parse", "main") == tip


def test_after_a_revert_it_says_why_it_cannot_land_again(owner):
    task = owner.task(edits(3), ["true"])
    owner.bifrost("accept", task, "--into", "main")
    owner.git("revert", "--no-edit", "HEAD")

    write(owner.repo, {"notes.txt": LINES.replace("line 18", "mine")})
    before = owner.all_of_git()
    assert "your own work is in the way" in owner.bifrost("accept", task, "--into=main", status=1)
    assert owner.all_of_git() == before

    owner.commit({"notes.txt": LINES.replace("line 3\n", "mine\n")})
    said = owner.bifrost("accept", task, "--into", "main", status=1)
    assert "later commits changed it" in said
    assert "--onto main" in said


def test_a_plain_accept_does_not_point_at_a_reverted_commit(owner):
    task = owner.task(edits(3), ["true"], title="Mend")
    owner.bifrost("accept", task, "--into", "main")
    owner.commit({"other.txt": "moved on\n"})
    assert "on main" in owner.bifrost("accept", task)
    owner.git("revert", "--no-edit", "HEAD^")

    assert "on bifrost/mend" in owner.bifrost("accept", task)

    assert "changed" in owner.git("show", "bifrost/mend:notes.txt")
    assert notes(owner) == LINES


@EACH_REMOVAL
def test_a_lower_task_that_was_taken_out_does_not_come_back_unasked(owner, removal):
    lower = owner.task(edits(3), ["true"])
    upper = owner.task("echo new > new.txt", ["true"], from_task=lower.id)
    owner.bifrost("accept", lower, "--into", "main")
    for words in removal:
        owner.git(*words)
    before = owner.all_of_git()

    said = owner.bifrost("accept", upper, "--into", "main", status=1)

    assert "taken out of main" in said
    assert owner.all_of_git() == before
    owner.bifrost(*said.split("`")[1].split()[1:])
    owner.bifrost("accept", upper, "--into", "main")
    assert ("changed" in notes(owner), owner.files_of("main")) == (True, ["new.txt"])


def test_a_lower_task_that_the_user_squashed_in_and_reverted_stays_out(owner):
    lower = owner.task(edits(3), ["true"])
    upper = owner.task("echo new > new.txt", ["true"], from_task=lower.id)
    owner.bifrost("accept", lower, "--branch", "lower")
    owner.git("merge", "--squash", "lower")
    owner.git("commit", "-m", "In my own words")
    owner.git("revert", "--no-edit", "HEAD")

    assert "taken out of main" in owner.bifrost("accept", upper, "--into", "main", status=1)


def test_a_whole_stack_that_was_reverted_needs_each_task_asked_for(owner):
    lower = owner.task(edits(3, "one"), ["true"])
    upper = owner.task("sed -i 's/^one$/two/' notes.txt", ["true"], from_task=lower.id)
    owner.bifrost("accept", upper, "--into", "main")
    owner.git("revert", "--no-edit", "HEAD", "HEAD^")

    assert "taken out of main" in owner.bifrost("accept", upper, "--into", "main", status=1)

    for task in (lower, upper):
        owner.bifrost("accept", task, "--into", "main")
    assert notes(owner) == LINES.replace("line 3\n", "two\n")


def test_the_part_of_a_lower_task_that_the_user_removed_stays_out(owner):
    lower = owner.task(f"{edits(3)}; echo junk > junk.txt", ["true"])
    upper = owner.task("echo new > new.txt", ["true"], from_task=lower.id)
    owner.bifrost("accept", lower, "--into", "main")
    owner.git("rm", "junk.txt")
    owner.git("commit", "--amend", "--no-edit")

    owner.bifrost("accept", upper, "--into", "main")

    assert owner.files_of("main") == ["new.txt"]
    assert not (owner.repo / "junk.txt").exists()


def test_a_task_that_removes_a_lower_ones_work_is_not_taken_for_the_user(owner):
    adds = owner.task("echo draft > draft.txt", ["true"])
    removes = owner.task(
        "mv draft.txt final.txt; echo more > final.txt", ["true"], from_task=adds.id
    )
    top = owner.task(edits(3), ["true"], from_task=removes.id)
    owner.bifrost("accept", removes, "--into", "main")

    owner.bifrost("accept", top, "--into", "main")

    assert owner.files_of("main") == ["notes.txt"]
