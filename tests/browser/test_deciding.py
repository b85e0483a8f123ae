import pytest
from playwright.sync_api import expect

from browser.night import WORKTREE, with_identity
from server.dashboard.served import page_of
from support.world import git, write


@pytest.fixture
def repo(world):
    with_identity(world)
    return world.repo()


def press(page, key):
    expect(page.locator(f"[data-key={key}]")).to_be_visible()
    page.wait_for_load_state()
    page.keyboard.press(key)


def test_a_key_works_in_the_very_frame_in_which_a_form_closes(world, board, page, repo):
    page.goto(board.url(world.run("echo x > a", verify=["false"], **WORKTREE)))
    page.locator("#open-force").click()
    expect(page.locator("#force")).to_be_visible()

    opened = page.evaluate("""() => {
        document.getElementById("force").hidePopover();
        const key = new KeyboardEvent("keydown", { key: "r", bubbles: true });
        document.activeElement.dispatchEvent(key);
        return document.querySelector(":popover-open")?.id;
    }""")

    assert opened == "reject"


def test_a_morning_is_decided_with_a_key_for_each_task(world, board, page, repo):
    for title, verify in (("One", "true"), ("Two", "true"), ("Three", "true"), ("Bad", "false")):
        world.drop(world.agent(f"echo x > {title}"), title=title, verify=[verify], **WORKTREE)
        world.drain()
    page.goto(board.url())
    page.locator(".row").first.click()

    expect(page.locator("h1")).to_have_text("Bad")
    press(page, "a")
    expect(page.locator("#force")).to_be_visible()
    page.keyboard.press("Escape")
    press(page, "r")
    page.keyboard.type("Wrong idea\n")
    expect(page.locator("#result")).to_have_text("Bad. Rejected: Wrong idea")

    expect(page.locator("h1")).to_have_text("Three")
    page.get_by_role("button", name="Accept", exact=True).dblclick(delay=100)
    expect(page.locator("h1")).to_have_text("Two")
    expect(page.locator("#result")).to_contain_text("on bifrost/")
    press(page, "i")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("One")
    press(page, "a")

    expect(page.locator("#nothing")).to_contain_text("Nothing is left to decide")
    assert git(repo, "ls-tree", "--name-only", "main").split() == ["Two", "hello.txt"]
    assert len(git(repo, "branch", "--list", "bifrost/*").split()) == 2


def test_an_accept_shows_its_progress_and_a_conflict_offers_a_task(world, board, page, repo):
    gate, waits = world.gate()
    write(world.root, {"check.sh": f"[ ! -e moved ] || {{ {waits}; }}\n"})
    asked = {"verify": [f"sh {world.root}/check.sh"], **WORKTREE}
    slow = world.run("echo x > new.txt", title="Slow", **asked)
    clashing = world.run("echo theirs > hello.txt", title="Clashing", **asked)
    write(repo, {"hello.txt": "ours\n", "moved": ""})
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Move on")
    page.goto(board.url(slow))

    press(page, "i")
    page.keyboard.press("Enter")
    expect(page.locator("#actions .running").first).to_contain_text("check.sh")
    expect(page.locator("#actions button")).to_have_count(0)
    assert board.request(f"{page_of(slow)}/accept", {"into": "main"}).status == 303
    gate.touch()
    expect(page.locator("#result")).to_contain_text("on main")

    press(page, "i")
    page.keyboard.press("Enter")
    expect(page.locator(".refusal")).to_contain_text("hello.txt")
    page.get_by_role("button", name="Have a task resolve it").click()
    page.keyboard.press("Enter")
    expect(page.locator("#verdict h2")).to_have_text("Waiting")
    assert world.tasks("pending")[0].load("task")["resolves"] == clashing.id
    assert git(repo, "rev-list", "--count", "main") == "3\n"


def test_a_second_tab_that_is_behind_changes_nothing(world, board, page, repo):
    task = world.run("echo more >> hello.txt", verify=["true"])
    page.goto(board.url(task))
    press(page, "r")

    board.request(f"{page_of(task)}/accept", {})
    expect(page.locator("#decision")).to_contain_text("Accepted")
    page.keyboard.press("Enter")

    expect(page.locator("#reject .refused")).to_contain_text("Nothing was done")
    assert (repo / "hello.txt").read_text() == "hello\nmore\n"


def test_undo_redo_and_a_rejection_that_takes_the_change_out(world, board, page, repo):
    task, file = world.run("echo more >> hello.txt", verify=["true"]), repo / "hello.txt"
    page.goto(board.url(task))

    press(page, "z")
    page.keyboard.press("Enter")
    expect(page.locator("#result")).to_contain_text("Put back 1 file.")
    assert file.read_text() == "hello\n"

    press(page, "y")
    expect(page.locator("#result")).to_contain_text("Brought back 1 file.")
    assert file.read_text() == "hello\nmore\n"

    press(page, "r")
    page.keyboard.press("Enter")
    expect(page.locator("#nothing")).to_be_visible()
    expect(page.locator("#result")).to_contain_text("Rejected. Put back 1 file.")
    assert file.read_text() == "hello\n"
