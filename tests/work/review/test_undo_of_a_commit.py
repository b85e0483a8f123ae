"""Undo of an accepted task says what became of its commit, in the terminal and afterwards."""

import pytest

from support.deciding import LINES, Owner, edits
from support.world import write

pytestmark = pytest.mark.slow


@pytest.fixture
def owner(world):
    return Owner(world)


def accepted(owner, *words):
    task = owner.task(edits(3), ["true"])
    owner.bifrost("accept", task, *words)
    return task


def test_under_a_later_commit_the_revert_is_uncommitted_and_stays_on_record(owner, client):
    task = accepted(owner, "--into", "main")
    stays = (
        f"Its commit {owner.git('rev-parse', 'main')[:10]} stays on main, which has later commits"
    )
    owner.commit({"later.txt": "1\n"})

    assert stays in owner.bifrost("undo", task, "--yes")

    assert owner.git("status", "--porcelain") == "M notes.txt"
    for view in (
        owner.bifrost("show", task),
        str(client.call("get_task_summary", task_id=task.id)),
    ):
        assert f"Its change was taken out of your folder. {stays}" in " ".join(view.split())
    owner.bifrost("redo", task)
    assert owner.git("status", "--porcelain") == ""
    assert "stays on main" not in owner.bifrost("show", task)


@pytest.mark.parametrize("words", [("--into", "next"), ("--branch", "new")])
def test_on_a_branch_that_is_not_checked_out_it_says_where_the_commit_is(owner, words):
    owner.git("branch", "next")
    task = accepted(owner, *words)
    before = owner.all_of_git()

    said = owner.bifrost("undo", task, "--yes", status=1)

    assert f"stays on {words[1]}, which is not checked out" in said
    assert "nothing to undo" not in said
    assert (owner.all_of_git(), owner.decision(task)["decision"]) == (before, "accepted")


@pytest.mark.parametrize("start", ["main", "main^"])
def test_after_a_switch_it_leaves_the_other_branch_alone(owner, start):
    task = accepted(owner, "--into", "main")
    owner.git("switch", "-qc", "feature", start)
    before = owner.all_of_git()

    assert "not checked out" in owner.bifrost("undo", task, "--yes", status=1)

    assert owner.all_of_git() == before
    assert "taken out" not in owner.bifrost("show", task)
    owner.git("switch", "-q", "main")
    assert "back where it was" in owner.bifrost("undo", task, "--yes")


def test_with_an_edit_staged_nothing_changes_until_it_is_unstaged(owner):
    task = accepted(owner, "--into", "main")
    landed = (owner.repo / "notes.txt").read_text()
    write(owner.repo, {"notes.txt": landed + "staged\n"})
    owner.git("add", "notes.txt")
    write(owner.repo, {"notes.txt": landed})
    before = owner.all_of_git()

    said = owner.bifrost("undo", task, "--yes", status=2)

    assert "you have staged your own edits to notes.txt" in said
    assert owner.all_of_git() == before
    owner.git("reset", "-q")
    assert "back where it was" in owner.bifrost("undo", task, "--yes")


def test_a_change_that_is_still_staged_is_not_called_undone(owner):
    task = owner.task(edits(3), ["true"], isolation="none")
    owner.git("add", "notes.txt")

    assert "git restore --staged" in owner.bifrost("undo", task, "--yes")

    assert (owner.repo / "notes.txt").read_text() == LINES
    assert "Left as it was: the staged notes.txt" in owner.bifrost("show", task)


def test_a_branch_that_cannot_be_moved_is_on_record_until_it_is(owner):
    task = accepted(owner, "--into", "main")
    (lock := owner.repo / ".git/index.lock").touch()

    assert "main could not be moved" in owner.bifrost("undo", task, "--yes", status=2)

    assert "stays on main" in owner.bifrost("show", task)
    lock.unlink()
    assert "back where it was" in owner.bifrost("undo", task, "--yes")
    assert (owner.git("status", "--porcelain"), owner.decision(task)["decision"]) == ("", None)
