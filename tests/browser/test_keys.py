"""Typed text decides nothing, each key has one meaning, and a decision can be taken back."""

import re

import pytest
from playwright.sync_api import expect

from browser.night import rivals
from cli import cases
from support.deciding import LINES, Owner, edits

SENTENCES = ("a bad idea", "and so on", "nah", "print it again", "zero of it", "yes", "bad", "ok")
# On a busy machine, a page that shows the decision's progress comes first.
MOVED_ON = re.compile("after=")


@pytest.fixture
def owner(world):
    return Owner(world)


def test_text_that_no_field_takes_decides_nothing(board, page, owner):
    task = owner.task(edits(1), isolation="none")

    for sentence in SENTENCES:
        page.goto(board.url(task))
        page.keyboard.press("Escape")
        page.keyboard.type(f"{sentence}\n")
        expect(page.locator("#hint")).to_contain_text("looks like typing")
    for slowly in ("a bad idea", "nay", "z is"):
        page.keyboard.press("Escape")
        page.keyboard.type(slowly, delay=300)
    page.keyboard.press("Escape")
    page.keyboard.type("go ahead")
    expect(page.locator(":popover-open")).to_have_count(0)
    expect(page.locator("#hint")).to_be_hidden()

    assert not (owner.world.spool / "history" / task.id).exists()
    page.keyboard.press("Escape")
    page.keyboard.press("a")
    expect(page.locator("#result")).to_contain_text("Accepted")


def test_r_asks_for_a_reason_at_once_on_every_task_and_b_takes_it_back(board, page, owner):
    last, idle = owner.task(edits(1), title="Last"), owner.task("true", title="Idle")
    second, first = (owner.task(edits(n), title=f"Line {n}") for n in (5, 9))
    page.goto(board.url(first))

    for _ in range(2):
        with page.expect_navigation(url=MOVED_ON):
            page.keyboard.type("ra bad approach\n")
    page.goto(board.url(idle))
    with page.expect_navigation(url=MOVED_ON):
        page.keyboard.type("ra waste\n")

    reasons = [owner.decision(task).get("reason") for task in (first, second, idle)]
    assert reasons == ["a bad approach", "a bad approach", "a waste"]
    assert owner.decision(last)["decision"] is None
    page.keyboard.press("b")
    expect(page.locator("#result")).to_have_text("Idle. It is undecided again.")
    expect(page.locator("h1")).to_have_text("Idle")


def test_each_kind_of_decision_is_taken_back_where_it_was_made(world, board, page, owner):
    task, before = owner.task(edits(1)), owner.all_of_git()
    page.goto(board.url(task))

    for keys, said, undone in (
        ("a", "on bifrost/", "is deleted"),
        ("i\n", "on main", "main is back where it was"),
    ):
        page.keyboard.type(keys)
        expect(page.locator("#result")).to_contain_text(said)
        page.keyboard.press("b")
        expect(page.locator("#result")).to_contain_text(undone)
        page.wait_for_load_state()
        assert (owner.all_of_git(), owner.decision(task)["decision"]) == (before, None)

    page.keyboard.type("fAgain.")
    page.keyboard.press("Control+Enter")
    page.locator("#last").get_by_role("button", name="Take back").click()
    expect(page.locator("#result")).to_contain_text("is canceled")
    assert (world.tasks("pending"), owner.decision(task)["decision"]) == ([], None)

    page.goto(board.url(owner.task(edits(2), isolation="none")))
    with page.expect_navigation(url=MOVED_ON):
        page.keyboard.type("r\n")
    assert (owner.repo / "notes.txt").read_text() == LINES
    page.keyboard.press("b")
    expect(page.locator("#result")).to_contain_text("undecided again")
    assert "changed" in (owner.repo / "notes.txt").read_text()


def test_rivals_are_decided_by_key_where_they_are_compared(world, board, page, owner):
    world.repo("shop", cases.PRICES)
    one, two, three = rivals(world, "shop", "Race", **dict.fromkeys("xyz", cases.FIXES))
    page.goto(board.url(one, "/compare"))

    page.keyboard.press("a")
    expect(page.locator("#hint")).to_contain_text("Choose an answer first")
    page.keyboard.press("3")
    with page.expect_navigation(url=MOVED_ON):
        page.keyboard.type("rToo long\n")
    page.goto(board.url(one, "/compare"))
    page.keyboard.press("2")
    page.keyboard.press("a")
    expect(page.locator("#result")).to_contain_text("Accepted")

    assert (owner.decision(two)["decision"], owner.decision(three)["reason"]) == (
        "accepted",
        "Too long",
    )
    page.goto(board.url(one, "/compare"))
    headings = ["x: Settled", "y: Accepted", "z: Rejected: Too long"]
    expect(page.locator(".verdict.past > h2")).to_contain_text(headings)
