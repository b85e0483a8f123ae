"""What a form sends, and what the page offers when it is refused."""

import pytest
from playwright.sync_api import expect

from cli.cases import submit
from server.dashboard.served import page_of
from support.deciding import DROPS_SHOUT, UNITTEST, USES_SHOUT, Owner, edits

PATCH = "```diff\n--- a/notes.txt\n+++ b/notes.txt\n@@ -1,2 +1,2 @@\n-line 1\n+theirs\n line 2\n```"


@pytest.fixture
def owner(world):
    return Owner(world)


def test_a_retry_sent_after_another_tab_accepted_changes_nothing(world, board, page, owner):
    task = owner.task(edits(1))
    page.goto(board.url(task))
    page.keyboard.type("fOnce more.")

    board.request(f"{page_of(task)}/accept", {})
    expect(page.locator("#decision")).to_contain_text("Accepted")
    page.keyboard.press("Control+Enter")

    expect(page.locator("#retry .refused")).to_contain_text("Nothing was done")
    expect(page.locator("#feedback")).to_have_value("Once more.")
    assert world.tasks("pending") == []


def test_a_conflict_of_the_patch_agent_goes_to_an_agent_that_can_resolve_it(
    world, board, page, owner
):
    task = world.run("patch", plan=PATCH, verify=[UNITTEST])
    owner.commit({"notes.txt": "ours\n"})
    page.goto(board.url(task))
    page.keyboard.type("i\n")
    expect(page.locator(".refusal")).to_contain_text("No agent in the config can resolve it")
    assert "cannot fit it" in owner.bifrost("retry", task, "--onto", "main", status=2)
    assert owner.decision(task)["decision"] is None

    for name in ("first", "second"):
        world.agent("true", name)
    page.get_by_role("button", name="Have a task resolve it").click()
    expect(page.locator("#resolve option")).to_have_text(["first", "second"])
    page.locator("#resolve select").select_option("second")
    page.get_by_role("button", name="Queue the task").click()

    expect(page.locator("#verdict h2")).to_have_text("Waiting")
    assert world.tasks("pending")[0].load("task")["agent"] == "second"


def test_a_refusal_has_buttons_and_links_and_a_typed_branch_replaces_main(board, page, owner):
    user, dropper = owner.task(USES_SHOUT), owner.task(DROPS_SHOUT)
    owner.bifrost("accept", user, "--into", "main")
    page.goto(board.url(dropper))
    refusal = page.locator(".refusal")

    for keys, said in (("idev\n", "There is no branch dev."), ("i\n", "after a test")):
        with page.expect_navigation():
            page.keyboard.type(keys)
        expect(refusal).to_contain_text(said)
        for terminals in (" --", "bifrost ", str(owner.world.spool / "worktrees")):
            expect(refusal).not_to_contain_text(terminals)

    refusal.get_by_role("link", name="The log of that test").click()
    expect(page.locator("#text")).to_contain_text("test_shout")


def test_a_comment_in_opened_lines_outlasts_a_reload_and_may_name_a_danger(
    world, board, page, owner
):
    words = "This would rm -rf ~ if DIR is empty!"
    page.goto(board.url(owner.task(edits(1))))
    page.get_by_role("button", name="↓ More").click()
    page.locator('[data-new="15"]').click(position={"x": 70, "y": 10})
    page.keyboard.type(words)

    page.reload()

    expect(page.locator('[data-new="15"] + .comment textarea')).to_have_value(words)
    page.get_by_role("button", name="Retry with 1 comment…").click()
    page.keyboard.press("Control+Enter")
    expect(page.locator("#verdict h2")).to_have_text("Waiting")
    world.drain()
    assert words in world.tasks()[-1].load("task")["feedback"]
    assert world.tasks()[-1].status == "done"
    owner.bifrost("retry", "last", "--feedback", words)


def test_a_search_puts_the_best_match_first_and_covers_decisions(world, board, page, owner):
    wanted = submit(world, edits(1), title="Fix issue #179 in the cart")
    digits = wanted.id.split("_")[1][:3]
    rejected = owner.task(edits(2), title="Tidy", plan="Unlike issue 179, this is small.")
    owner.task("echo Out of mangoes >&2; exit 1", title="Fix issue 1790")
    owner.task(edits(3), title="Another issue")
    owner.bifrost("reject", rejected, "--reason", "Zeppelins are out")

    for search, titles in {
        "issue 179": ["Fix issue #179 in the cart", "Tidy", "Fix issue 1790"],
        f"another {digits}": [],
        "zeppelins": ["Tidy"],
        "mangoes": ["Fix issue 1790"],
        rejected.id.split("_")[1]: ["Tidy"],
    }.items():
        page.goto(f"{board.url()}&search={search}")
        expect(page.locator(".row .title")).to_have_text(titles)
