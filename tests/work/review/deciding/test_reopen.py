"""`bifrost reopen` takes a decision back, and never a commit that others may build on."""

import pytest

from support.deciding import edits

pytestmark = pytest.mark.slow


def test_a_branch_goes_back_only_while_it_is_as_the_accept_left_it(owner):
    below = owner.task(edits(1))
    top = owner.task(edits(9), from_task=below.id)
    owner.git("branch", "dev")
    before = owner.all_of_git()

    for place in ((), ("--into", "dev"), ("--into", "main")):
        owner.bifrost("accept", top, *place, "--force")
        assert "Take that one back" in owner.bifrost("reopen", below, status=2)
        owner.bifrost("reopen", top)
        assert owner.all_of_git() == before
        assert [owner.decision(task)["decision"] for task in (below, top)] == [None, None]
    assert "undecided already" in owner.bifrost("reopen", top)

    owner.bifrost("accept", below, "--branch", "mine")
    owner.git("update-ref", "refs/remotes/origin/mine", "mine")
    assert "was pushed" in owner.bifrost("reopen", below, status=2)
    owner.git("update-ref", "-d", "refs/remotes/origin/mine")
    owner.git("switch", "-q", "mine")
    assert "is checked out" in owner.bifrost("reopen", below, status=2)
    owner.commit({"later.txt": "mine\n"})
    assert "has later commits" in owner.bifrost("reopen", below, status=2)
    assert owner.decision(below)["decision"] == "accepted"


def test_a_task_in_place_stays_in_the_folder_and_later_edits_are_never_lost(owner):
    task = owner.task(edits(1), isolation="none")
    before = owner.all_of_git()
    for place in ((), ("--into", "main")):
        owner.bifrost("accept", task, *place)
        owner.bifrost("reopen", task)
        assert (owner.all_of_git(), owner.decision(task)["decision"]) == (before, None)

    other = owner.task("echo new > new.txt")
    owner.bifrost("undo", task, "--yes", "--all")
    owner.bifrost("accept", other, "--into", "main")
    (owner.repo / "new.txt").write_text("edited\n")
    before = owner.all_of_git()
    assert "Nothing was changed. new.txt" in owner.bifrost("reopen", other, status=2)
    assert owner.all_of_git() == before
