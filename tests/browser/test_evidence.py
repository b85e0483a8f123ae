import re
from pathlib import Path

from playwright.sync_api import expect

from bifrost.process import sandbox as backend
from browser.night import FITS, HELD_BACK
from cli import cases
from cli.cases import PRICES, SECRET, UNITTEST, submit
from herdr.scene import executable
from support.programs import unavailable
from support.world import CHECKOUT, until, write

MANY_TESTS = """import os, unittest
from rate import RATE

class T(unittest.TestCase):
    def test_old(self):
        self.fail("never worked")

    def test_flaky(self):
        seen = os.path.exists(MARK)
        open(MARK, "w").close()
        self.assertTrue(seen, "cold start")

MARK = {mark!r}
for n in range(9):
    setattr(T, f"test_a{{n}}", lambda t, n=n: t.assertEqual(RATE, 1, f"case {{n}} " + "x " * 300))
for n in range(80):
    setattr(T, f"test_z{{n}}", lambda t, n=n: print("passed", n, "." * 80))
"""


def test_each_failure_has_its_message_and_whose_it_is_and_the_log_is_whole(world, board, page):
    tests = MANY_TESTS.format(mark=str(world.root / "seen"))
    world.repo("app", {"rate.py": "RATE = 1\n", "test_many.py": tests})
    task = world.run("echo 'RATE = 20' > rate.py", verify=[UNITTEST])
    page.goto(board.url(task))

    failures, printed = (
        page.locator("#failures li"),
        world.script("bifrost", "show", task.id).stdout,
    )
    for number in range(9):
        expect(failures.filter(has_text=f"test_a{number}")).to_contain_text(f"1 : case {number}")
        assert f"case {number}" in printed
    expect(failures.filter(has_text="never worked").locator(".tag")).to_have_text("old")
    expect(failures.filter(has_text="cold start").locator(".tag")).to_have_text("flaky")
    assert str(task.path / "test.log") in printed

    page.locator("#tests").get_by_role("link", name="The whole log").click()
    expect(page.locator("#text")).to_have_text(task.text("test.log"))


def test_a_held_back_tests_failing_example_comes_first(world, board, page):
    world.repo("shop", PRICES)
    write(world.root, {"held/test_discounts.py": HELD_BACK})
    options = ("--held-back", world.root / "held", "--verify", *world.allow(UNITTEST))
    task = submit(world, FITS, *options, "--isolation", "worktree", repo="shop")
    world.drain()
    page.goto(board.url(task))

    first = page.locator("#verdict ~ .group").first
    expect(first).to_contain_text("Held-back tests")
    expect(first).to_contain_text(re.compile("discount_percent=25.*360 != 300", re.S))


def test_figures_agree_and_a_cheat_gets_no_green_tick(world, board, page):
    texts = {f"{name}.txt": f"{name}\n" * 20 for name in "abc"}
    world.repo("shop", PRICES | texts)
    moves = "mv a.txt x.txt; mv b.txt y.txt; rm c.txt; ln -s x.txt c.txt"
    options = ("--verify", *world.allow(UNITTEST), "--baseline")
    task = submit(world, f"{moves}; {cases.CHEATS}", *options, repo="shop")
    world.drain()
    page.goto(board.url(task))

    for text in (
        page.locator("main").inner_text(),
        world.script("bifrost", "show", task.id).stdout,
    ):
        assert set(re.findall(r"\b(\d+) files", text)) == {"4"}
        assert "0 were failing" not in text and "1 failed" in text
    expect(page.locator(".patch")).to_have_count(4)
    expect(page.locator("#claims")).to_contain_text("All tests pass")
    expect(page.locator("#claims .icon.confirmed")).to_have_count(0)


def test_a_token_in_colour_or_in_a_title_is_hidden_everywhere(world, board, page):
    task = submit(
        world, f"echo {SECRET} | grep --color=always {SECRET[8:14]}", title=f"Use {SECRET}"
    )
    world.drain()

    seen = [task.id, *(world.script("bifrost", *c).stdout for c in (["ls"], ["show", "last"]))]
    for address in (board.url(), board.url(task), board.url(task, "/logs/stdout.log")):
        page.goto(address)
        seen.append(page.content())
        assert "[REDACTED]" in seen[-1]
    assert [text for text in seen if SECRET[16:36] in text] == []


def test_a_real_clis_events_become_steps_with_tokens_and_cost(world, board, page):
    """The events were recorded from claude, and a script plays them back."""
    events, (gate, waits) = CHECKOUT / "tests/work/agents/recorded/claude.jsonl", world.gate()
    script = f"head -n 5 {events}; {waits}; echo hi > new.txt; tail -n +6 {events}"
    program = executable(Path(world.root, "bin", "claude"), script)
    world.configure(agents={"claude": {"profile": "claude", "command": str(program)}})
    world.repo()
    title = world.drop("claude")
    world.start("bifrost-watch", "--once")
    page.goto(board.url(world.titled(title)))

    expect(page.locator("#log-stdout")).to_have_text("edits: new.txt runs: make test")
    gate.touch()

    expect(page.locator("#facts")).to_contain_text(re.compile(r"300 in, 30 out\s*Cost\s*\$0.30"))
    expect(page.locator("#heading")).to_contain_text("$0.30")
    page.keyboard.press("u")
    expect(page.locator("#totals td")).to_contain_text(["300", "30", "$0.30"])


def test_several_opinions_arrive_on_a_page_that_is_open(world, board, page):
    if obstacle := backend.obstacle():
        unavailable(obstacle)
    task = world.run("echo more >> hello.txt", verify=["true"])
    page.goto(board.url(task))
    opinions = page.locator("section[id^=opinion-]")

    with world.serving() as client:
        for count, name in enumerate(("first", "second", "third"), 1):
            reviewer = world.agent(f"echo The {name} remark.", name)
            asked = {"reviewer": reviewer, "external_disclosure_acknowledged": True}
            client.call("audit_task", task_id=task.id, **asked)
            expect(opinions).to_have_count(count)
            until(lambda: not world.tasks("pending", "running"), "the opinion")

    expect(opinions.locator("pre")).to_have_text(
        ["The third remark.", "The second remark.", "The first remark."]
    )
    page.keyboard.press("u")
    expect(page.locator(".row")).to_have_count(1)
