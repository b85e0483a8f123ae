from playwright.sync_api import expect

from browser.night import WORKTREE, with_identity
from browser.test_deciding import press
from support.world import git, write


def test_a_stack_on_a_warning_is_accepted_only_after_reading_why(world, board, page):
    with_identity(world)
    below = world.run("echo a > a.txt", title="Untested", **WORKTREE)
    world.run("echo b > b.txt", title="On top", verify=["true"], from_task=below.id)
    why = f"It is stacked on {below.id.split('_')[1]} (Untested), which needs a look."
    page.goto(board.url())
    expect(page.locator("#tile-accept strong")).to_have_text("0")
    page.locator("#group-look .row", has_text=why).click()
    expect(page.locator("#verdict .caveat")).to_contain_text(why)

    press(page, "a")

    expect(page.locator("#force")).to_contain_text(why)
    assert git(world.workspace / "app", "branch", "--list", "bifrost/*") == ""
    page.get_by_label("I have read why").check()
    page.get_by_role("button", name="Accept by force").click()
    expect(page.locator("#result")).to_contain_text("Accepted by force")


def test_an_open_page_learns_that_the_task_beneath_it_was_rejected(world, board, page):
    below = world.run("echo a > a.txt", verify=["true"], **WORKTREE)
    page.goto(board.url(world.run("echo b > b.txt", verify=["true"], from_task=below.id)))
    expect(page.locator("#verdict h2")).to_have_text("Ready to accept")

    world.script("bifrost", "reject", below.id)

    expect(page.locator("#verdict h2")).to_have_text("Needs a look")
    expect(page.locator("#verdict .caveat")).to_contain_text("which was rejected")


def test_an_accept_that_the_terminal_refused_is_shown_and_can_be_tried_again(world, board, page):
    with_identity(world)
    repo = world.repo()
    task = world.run("echo theirs > hello.txt", verify=["true"], **WORKTREE)
    write(repo, {"hello.txt": "unsaved\n"})
    page.goto(board.url(task))

    world.script("bifrost", "accept", task.id, "--into", "main", status=1)

    expect(page.locator("#verdict h2")).to_have_text("Needs a look")
    expect(page.locator("#verdict .caveat")).to_contain_text("your own work is in the way")
    git(repo, "checkout", "hello.txt")
    press(page, "i")
    page.keyboard.press("Enter")
    expect(page.locator("#result")).to_contain_text("on main")
