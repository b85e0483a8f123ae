"""A real CLI's events in a real browser: tokens, cost, a checker and a resumed conversation."""

from playwright.sync_api import expect

from agents import clis
from agents.model.server import serving
from browser.conftest import board, browser, page  # noqa: F401
from browser.night import with_identity
from cli.cases import PRICES, UNITTEST
from support.world import write

CHECKS = """import unittest

from prices import total


class Checks(unittest.TestCase):
    def test_a_quarter_off(self):
        self.assertEqual(total([400], discount_percent=25), 300)
"""
QUESTION = "Should a discount over 100% be refused?"


def spent(task):
    reports = task.load("agent"), task.load("checker")
    keys = ("input_tokens", "output_tokens", "cost_usd")
    return [sum(report[key] or 0 for report in reports) for key in keys]


def test_a_task_its_checker_and_its_follow_up_are_read_in_the_morning(
    cli,
    model,
    world,
    board,  # noqa: F811
    page,  # noqa: F811
):
    cli("claude")
    cli("codex")
    with_identity(world)
    world.repo("shop", PRICES)
    fix = {"shell": "sed -i 's/100 + disc/100 - disc/' prices.py"}
    model.follow(fix, {"say": f"I fixed prices.py. {QUESTION}"})
    with serving() as checkers:
        setup = clis.codex(checkers.url)
        write(world.home, {setup.settings_file: setup.settings})
        checkers.follow({"write": "test_checks.py", "content": CHECKS}, {"say": "Written."})
        first = world.run(
            "claude", "shop", verify=[UNITTEST], isolation="worktree", checker="codex"
        )

    sent, received, cost = spent(first)
    assert first.load("checker")["input_tokens"] > 0 and cost > 0
    page.goto(board.url())
    expect(page.locator("#night")).to_contain_text(f"{sent + received:,} tokens and ${cost:.4f}")
    page.locator(".row", has_text=f"The agent asks: {QUESTION}").click()
    expect(page.locator("#proof")).to_contain_text("the checker's tests")
    expect(page.locator("#facts")).to_contain_text(f"{sent:,} in, {received:,} out")
    expect(page.locator("#log-stdout")).to_contain_text("sed -i")

    model.follow({"shell": "echo '# No limit.' >> prices.py"}, {"say": "I left a comment."})
    page.wait_for_load_state()
    page.keyboard.type("fNo, only say so.")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#verdict h2")).to_have_text("Waiting")
    world.drain()

    second = world.tasks()[-1]
    assert second.load("agent")["session_id"] == first.load("agent")["session_id"]
    expect(page.locator("#since-diff .added")).to_have_text(["# No limit."])
    expect(page.locator("#diff .added")).to_have_count(2)
    # claude counts its cost from the start of the conversation, and the checker is not paid twice.
    expect(page.locator("#facts")).to_contain_text(f"${cost:.4f}")
    expect(page.locator("#question")).to_have_count(0)
