from playwright.sync_api import expect

from support.calc import PYTEST, project
from support.deciding import Owner, edits
from work.run.verify.test_repair import MEND, NEAR_MISS, own_checker


def test_the_inbox_opens_with_what_was_mended_what_is_asked_and_what_holds_the_rest(
    world, board, page
):
    project(world, tests="")
    world.run("echo x > x.txt; echo 'Is x the right name?'", verify=["true"], isolation="worktree")
    agent = own_checker(world, NEAR_MISS, MEND)
    world.run(agent, verify=[PYTEST], checker=agent, isolation="worktree")
    world.configure(dailyBudget={"usd": 0.1})

    page.goto(board.url())

    expect(page.locator("#night")).to_contain_text("a fault in 1, which the agent mended")
    expect(page.locator(".remark b")).to_have_text(["The checker:", "The agent asks:"])
    expect(page.locator("#notice")).to_contain_text("the daily budget, which is spent")
    assert "Caught and mended" in world.script("bifrost", "ls").stdout
    page.locator(".row", has_text="Caught and mended").click()
    page.locator("#checker").get_by_role("link", name="The whole file").first.click()
    expect(page.locator("#text")).to_have_text(world.tasks()[-1].text("checker-tests.files.log"))
    page.goto(board.url())
    page.locator(".row", has_text="right name?").click()
    expect(page.locator("#heading + #question")).to_contain_text("Is x the right name?")


def test_what_changed_since_the_last_try_can_be_opened_and_commented_on(world, board, page):
    owner = Owner(world)
    first = owner.task(edits(1, "first"))
    owner.bifrost(
        "retry", first, "--feedback", "More.", "--agent", world.agent(edits(12, "second"))
    )
    world.drain()

    page.goto(board.url(world.tasks()[-1]))

    step = page.locator("#since-diff")
    expect(step.locator(".added")).to_have_text(["second"])
    expect(page.locator("#diff .added")).to_have_text(["first", "second"])
    step.get_by_role("button", name="All").click()
    expect(step.locator('.same[data-new="1"]')).to_have_text("first")
    step.locator(".added").click(position={"x": 70, "y": 10})
    page.keyboard.type("Nearly.")
    expect(step.locator("textarea")).to_have_value("Nearly.")
    expect(page.locator("#open-retry")).to_have_text("Retry with 1 comment…")
