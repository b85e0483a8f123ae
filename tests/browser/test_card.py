"""The card in a chat: the official AppBridge in Chromium, in front of a real server."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from mcp.client.extension import advertise
from playwright.sync_api import expect

from browser.night import FITS, HELD_BACK, with_identity
from browser.test_looks import DAMAGED_TEXT, WORST_CONTRAST
from cli import cases
from support.client import connect
from support.programs import unavailable
from support.world import BIN, CHECKOUT, Task, git, until, write

APPS = advertise("io.modelcontextprotocol/ui", {"mimeTypes": ["text/html;profile=mcp-app"]})
MARKUP = "<img src=x onerror=alert(1)></pre></script><button data-tool=accept_task id=planted>"


@pytest.fixture(scope="session")
def host_script():
    packages = CHECKOUT / ".cache/browser/node_modules"
    if not packages.is_dir():
        unavailable(f"{packages} is not there")
    argv = [packages / ".bin/esbuild", "--bundle", Path(__file__).with_name("host.js")]
    return subprocess.check_output(argv, env=os.environ | {"NODE_PATH": str(packages)}, text=True)


class Chat:
    def __init__(self, tab, server):
        self.tab, self.server, self.card = tab, server, tab.frame_locator("iframe")

    def result(self, tool, arguments):
        result = self.server.portal.call(self.server.client.call_tool, tool, arguments)
        return result.model_dump(mode="json", by_alias=True, exclude_none=True)

    def show(self, tool, **arguments):
        """As when the model calls a tool. Returns what the model is given."""
        (listed,) = (each for each in self.server.tools() if each.name == tool)
        read = self.server.client.read_resource
        (page,) = self.server.portal.call(read, listed.meta["ui"]["resourceUri"]).contents
        result = self.result(tool, arguments)
        self.tab.evaluate("given => showCard(...given)", [page.text, arguments, result])
        return json.loads(result["content"][0]["text"])

    def check_looks(self, name):
        """With SCREENSHOTS set to a folder, it leaves them there."""
        frame, backgrounds = self.tab.frames[-1], set()
        for theme, width in (("dark", 760), ("light", 760), ("light", 340)):
            self.tab.set_viewport_size({"width": width, "height": 1800})
            self.tab.evaluate("theme => bridge.setHostContext({theme})", theme)
            expect(self.card.locator("html")).to_have_css("color-scheme", theme)
            fits = "Math.abs(innerHeight - document.documentElement.offsetHeight) <= 1"
            until(lambda: frame.evaluate(f"innerWidth == {width} && {fits}"))  # noqa: B023
            assert frame.evaluate("document.documentElement.scrollWidth") <= width, name
            assert frame.evaluate(DAMAGED_TEXT) == [], name
            ratio, element = frame.evaluate(WORST_CONTRAST)
            assert ratio >= 4.5, (name, theme, element)
            backgrounds.add(frame.evaluate("getComputedStyle(document.body).backgroundColor"))
            if folder := os.environ.get("SCREENSHOTS"):
                self.tab.locator("iframe").screenshot(path=f"{folder}/{name}-{theme}-{width}.png")
        assert len(backgrounds) == 2


@pytest.fixture
def chat(browser, world, host_script):
    """Any script error, policy violation, dialog or request fails the test."""
    with_identity(world)
    world.repo("shop", cases.PRICES)
    world.configure(enableDecisionTools=True, defaultIsolation="worktree", findProof=True)
    tab, faults = browser.new_page(), []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("dialog", lambda dialog: faults.append(dialog.dismiss() or dialog.message))
    tab.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    tab.on("request", lambda request: faults.append(request.url))
    with connect([BIN / "bifrost-mcp"], world.env, extensions=[APPS]) as server:
        made = Chat(tab, server)
        tab.expose_function("callTool", made.result)
        tab.add_script_tag(content=host_script)
        yield made
        tab.close()
    assert faults == []


def test_a_card_follows_its_task_through_feedback_to_an_accept(world, chat):
    gate, wait = world.gate()
    agent = world.agent(f"echo reading prices.py; {wait}; {cases.FIXES}", "codex")
    plan_id = chat.server.call("save_plan", title="Subtract the discount", content="Do.")["plan_id"]
    request = {"plan_id": plan_id, "agent": agent, "repo_path": "shop"}
    card, verify = chat.card, world.allow(cases.UNITTEST)

    first = chat.show("create_task", **request, verify_commands=verify)["task_id"]
    expect(card.locator("#notice")).to_contain_text("watcher")
    world.start("bifrost-watch")
    expect(card.locator("#output")).to_contain_text("reading prices.py")
    chat.check_looks("running")
    gate.touch()
    expect(card.locator("#diff .added")).to_contain_text("100 - discount_percent")
    expect(card.locator("#proof")).to_be_visible()
    chat.check_looks("passed")
    card.locator("#more summary").click()
    expect(card.locator("#claims")).to_be_visible()

    card.locator("#retry").click()
    expect(card.locator("#trouble")).to_contain_text("Write what")
    card.locator("#feedback").fill("Keep the cents.")
    card.locator("#retry").click()
    second = Task(
        world, chat.tab.wait_for_function("told[0]?.match(/as (task_\\w+)/)[1]").json_value()
    )
    expect(card.locator(".heading")).to_contain_text(second.id.split("_")[1])
    card.locator("#accept").dblclick()

    expect(card.locator("#decision")).to_contain_text("bifrost/")
    expect(card.locator("[data-tool], #trouble:visible")).to_have_count(0)
    assert (second.load("task")["retry_of"], second.load("task")["feedback"]) == (
        *(first, "Keep the cents."),
    )
    assert "bifrost/" in git(world.workspace / "shop", "branch")
    assert [second.id in text and "accepted" in text for text in chat.tab.evaluate("told")] == [
        *(False, True)
    ]


def test_a_failure_shows_its_example_keeps_markup_as_text_and_cannot_be_accepted(world, chat):
    write(world.root, {"held/test_discounts.py": HELD_BACK})
    script = f"{FITS}; echo '# {MARKUP} {cases.SECRET}' >> prices.py; echo 'I fixed {MARKUP}'"
    options = ("--held-back", world.root / "held", "--verify", *world.allow(cases.UNITTEST))
    task, card = cases.submit(world, script, *options, repo="shop", title=MARKUP), chat.card
    world.drain()
    world.configure(enableDecisionTools=False)

    heard = chat.show("get_task_summary", task_id=task.id)

    expect(card.locator("#held-back")).to_contain_text("discount_percent=25")
    expect(card.locator("#diff")).to_contain_text(MARKUP)
    expect(card.locator("h1")).to_have_text(MARKUP)
    expect(card.locator("img, #planted, [data-tool]")).to_have_count(0)
    assert cases.SECRET not in chat.tab.frames[-1].content()
    assert "min(discount_percent" not in json.dumps(heard)
    card.locator("a.place").first.click()

    world.configure(enableDecisionTools=True)
    chat.show("get_task_summary", task_id=task.id)
    expect(card.locator("[data-tool]")).to_have_text(["Retry", "Reject"])
    chat.check_looks("failed")
    card.locator("#feedback").fill("It is fitted to the test.")
    card.locator("#reject").click()
    expect(card.locator("#decision")).to_contain_text("It is fitted to the test.")


def test_a_huge_diff_is_cut_a_refusal_is_shown_and_a_call_with_no_task_shows_nothing(world, chat):
    task = world.run("seq 300000 > numbers.txt", repo="shop", verify=["true"])
    card = chat.card

    chat.show("get_task_summary", task_id=task.id)

    expect(card.locator("#diff .notice")).to_contain_text("only its start")
    assert len(json.dumps(chat.result("show_task", {"task_id": task.id}))) < 500_000
    expect(card.locator("#accept")).to_be_visible()
    world.configure(enableDecisionTools=False)
    card.locator("#accept").dispatch_event("click")
    expect(card.locator("#trouble")).to_contain_text("accept_task")
    chat.show("get_task_summary", task_id="task_1")
    expect(chat.tab.locator("iframe")).to_have_css("height", "0px")
