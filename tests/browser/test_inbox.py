import json
import re
import shutil

from playwright.sync_api import expect

from browser.night import WORKTREE, canceled_midway, rivals, with_identity
from cli import cases
from cli.cases import PRICES, UNITTEST, submit
from herdr.scene import executable


def several(world, count, **request):
    world.repo()
    agent = world.agent("echo x > file-$$.txt")
    titles = [world.drop(agent, verify=["true"], **request) for _ in range(count)]
    world.drain()
    return [world.titled(title) for title in titles]


def test_applied_tasks_leave_the_inbox_which_ends_empty(world, board, page):
    tasks = several(world, 4, **WORKTREE)
    page.goto(board.url())
    facts = "pass no sandbox 1 file +1 −0 in a worktree"
    expect(page.locator(".row .facts")).to_have_text([facts] * 4)

    for task in tasks:
        world.script("bifrost", "apply", task.id)

    expect(page.locator("#nothing")).to_contain_text("Nothing is left to decide")
    page.get_by_role("link", name="Decided 4").click()
    expect(page.locator(".row .place-of-change")).to_have_text(["in your folder"] * 4)


def test_counts_follow_a_task_that_is_not_on_the_page_and_keys_reach_all(world, board, page):
    oldest, *_, newest = several(world, 7)
    for number in range(300):
        shutil.copytree(newest.path, world.spool / "failed" / f"task_{number}_copy")
    for path in world.spool.glob("failed/*/*.json"):
        path.write_text("{}")
    page.goto(board.url())
    expect(page.locator("#tile-accept strong")).to_have_text("7")
    expect(page.locator("#group-accept .row")).to_have_count(6)

    world.script("bifrost", "undo", oldest.id, "--yes")

    expect(page.locator("#tile-accept strong")).to_have_text("6")
    expect(page.locator("#tile-settled strong")).to_have_text("1")
    page.locator("#group-reject .row").last.focus()
    page.keyboard.press("j")
    expect(page.locator(":focus")).to_have_text("All 300")


def test_a_canceled_tasks_row_says_that_its_change_is_in_the_folder(world, board, page):
    canceled_midway(world, "echo broken > hello.txt", title="Broke it")
    canceled_midway(world, "true", title="Touched nothing")
    page.goto(board.url())

    expect(page.locator(".row", has_text="Broke it")).to_contain_text("change is in your folder")
    expect(page.locator(".row", has_text="Touched nothing")).to_contain_text("no change")
    lines = world.script("bifrost", "ls").stdout.splitlines()
    assert ["Broke it" in line for line in lines if "in your folder" in line] == [True]


def test_a_search_covers_every_task_and_u_returns_to_the_same_row(world, board, page):
    world.repo()
    long = "Make the thing " * 6 + "by the zeppelin"
    asked = ("submit", "--agent", world.agent("exit 1"), "--repo", "app")
    world.script("bifrost", *asked, input=long)
    for title in ("Alpha one", "Alpha two", "Beta"):
        submit(world, "echo x >> hello.txt", "--verify", "true", title=title)
    world.drain()

    def open_the_second_and_return():
        address = page.url
        page.keyboard.type("jj")
        title = page.locator(":focus .title").inner_text()
        for key in ("Enter", "u"):
            with page.expect_navigation():
                page.keyboard.press(key)
        expect(page.locator(":focus .title")).to_have_text(title)
        assert page.url.partition("#")[0] == address

    page.goto(f"{board.url()}&show=accept")
    open_the_second_and_return()
    for words, count in (("zeppelin", 1), ("alpha", 2)):
        page.keyboard.press("/")
        page.locator("#search:focus").fill(words)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        expect(page.locator(".row")).to_have_count(count)
    page.keyboard.press("/")
    page.keyboard.press("Escape")
    open_the_second_and_return()


def test_rivals_stacks_and_retries_are_grouped_and_rivals_are_compared(world, board, page):
    with_identity(world)
    world.configure(findProof=True)
    world.repo("shop", PRICES)
    verify = ("--verify", *world.allow(UNITTEST))
    below = submit(
        world, cases.FIXES, "--isolation", "worktree", *verify, repo="shop", title="Base"
    )
    submit(world, "echo x > x.txt", "--from", below.id, *verify, repo="shop", title="On top")
    failed = submit(world, "exit 1", title="Twice")
    honest, cheat = rivals(world, "shop", "Race", honest=cases.FIXES, cheat=cases.CHEATS)
    world.script("bifrost", "retry", failed.id)
    page.goto(board.url())

    stack = page.locator(".family", has_text="A stack")
    expect(stack.locator(".title")).to_have_text(["Base", "On top stacked"])
    expect(stack).to_contain_text("Proof: a test went from red to green")
    expect(page.locator("#group-waiting .earlier")).to_contain_text("verdict fail")
    page.locator(".family", has_text="2 answers").get_by_role("link", name="Compare").click()

    columns = [page.locator(".rival", has_text=f"{name}:") for name in ("honest", "cheat")]
    expect(columns[0].locator(".added")).to_contain_text("100 - discount")
    expect(columns[1].locator(".added")).to_contain_text("skip")
    assert columns[0].bounding_box()["y"] == columns[1].bounding_box()["y"]
    columns[0].get_by_role("button", name="Accept", exact=True).click()

    expect(page.locator("#result")).to_contain_text("Accepted: commit")
    page.goto(board.url(cheat))
    expect(page.locator("#decision")).to_contain_text(f"Settled: {honest.id.split('_')[1]}")


def test_a_paused_agent_says_until_when(world, board, page):
    refusal = {"type": "turn.failed", "error": {"message": "Usage limit. Try again in 2 hours."}}
    program = executable(world.root / "codex", f"echo '{json.dumps(refusal)}'; exit 1")
    agents = {"codex": {"profile": "codex", "command": str(program)}}
    world.configure(agents=agents, pauseOnLimits=True)
    page.goto(board.url())

    world.repo()
    world.drop("codex")
    world.start("bifrost-watch")

    until_when = re.compile(r"paused by its usage limit until \d{4}-\d\d-\d\d \d\d:\d\d")
    expect(page.locator("#notice")).to_contain_text(until_when)
    expect(page.locator(".row", has_text="Waits for")).to_contain_text(until_when)
