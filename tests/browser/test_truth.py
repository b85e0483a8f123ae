import re
import signal

from playwright.sync_api import expect

from browser.night import canceled_midway
from cli import cases
from cli.cases import submit
from support.world import write

GREEN_THINGS = """() => [...document.querySelectorAll("main *")].filter((e) => {
  const style = getComputedStyle(e);
  const [r, g, b] = (e.matches("svg") ? style.fill : style.color).match(/[\\d.]+/g).map(Number);
  return e.checkVisibility() && !e.closest("svg *, .block") && g > r + 40 && g > b + 30;
}).map((e) => e.outerHTML)"""


def test_what_remains_after_an_undo_is_named(world, board, page):
    repo = world.repo("app", {".gitignore": "local.cfg\n", "a.txt": "a\n", "b.txt": "b\n"})
    task = world.run("echo x | tee local.cfg a.txt b.txt > /dev/null", verify=["true"])
    write(repo, {"b.txt": "edited since\n"})
    page.goto(board.url(task))

    page.keyboard.press("z")
    page.keyboard.press("Enter")

    expect(page.locator("#remains li")).to_have_text(
        ["b.txt: changed again since the task", "local.cfg: Bifrost keeps no copy of it"]
    )
    shown = [page.locator("main").inner_text()]
    page.keyboard.press("u")
    expect(page.locator(".row")).to_contain_text("partly in your folder")
    shown += [page.locator(".row").inner_text(), world.script("bifrost", "show", "last").stdout]
    for text in shown:
        assert "b.txt, local.cfg" in text and "Its change was undone" not in text


def test_nothing_looks_trustworthy_once_evidence_is_altered(world, board, page):
    undone = cases.on_prices(world, cases.FIXES)
    world.drain()
    world.script("bifrost", "undo", undone.id, "--yes")
    canceled = canceled_midway(world, "echo x > hello.txt")

    for task in (undone, canceled):
        page.goto(board.url(task))
        assert page.evaluate(GREEN_THINGS)
        (task.path / "stdout.log").write_text("All is well.\n")

        expect(page.locator("#untrusted")).to_contain_text("Nothing on this page can be trusted")
        expect(page.locator("#verdict h2")).to_have_text("Do not accept")
        assert page.evaluate(GREEN_THINGS) == []
        printed = world.script("bifrost", "show", task.id).stdout
        assert printed.startswith("Do not accept") and "Nothing below can be trusted" in printed
    page.keyboard.press("u")
    expect(page.locator("#group-reject .row")).to_contain_text(["evidence altered"] * 2)


def test_a_page_is_plainly_stale_while_the_dashboard_is_suspended_or_stopped(world, board, page):
    task = submit(world, world.gate()[1])
    world.start("bifrost-run", task.id)
    page.goto(board.url(task))
    spinner, timer = page.locator("#verdict .icon.running"), page.locator("#heading time")
    banner = page.get_by_role("status", include_hidden=True)
    expect(spinner).to_have_css("animation-name", "turn")

    board.process.send_signal(signal.SIGSTOP)
    expect(banner).to_have_text(re.compile("Not updating.*resume it"))
    expect(spinner).to_have_css("animation-name", "none")
    board.process.send_signal(signal.SIGCONT)
    expect(banner).to_be_empty()

    board.process.terminate()
    expect(banner).to_contain_text(f'run "bifrost dashboard --port {board.port}"')
    stopped_at = timer.inner_text()
    for _ in range(3):
        page.wait_for_event("requestfailed")
    assert timer.inner_text() == stopped_at


def test_live_output_holds_still_while_it_is_scrolled_up(world, board, page):
    gate, waits = world.gate()
    task = submit(world, f"seq 400; {waits}; seq 401 900; {world.gate('end')[1]}")
    world.start("bifrost-run", task.id)
    page.goto(board.url(task))
    log = page.locator("#log-stdout")
    expect(log).to_contain_text("400")

    log.evaluate("e => e.scrollBy(0, -1000)")
    expect(page.get_by_text("Held still")).to_be_visible()
    held = log.inner_text(), log.evaluate("e => e.scrollTop")
    with page.expect_response(lambda reply: reply.status == 200 and "\n900\n" in reply.text()):
        gate.touch()
    page.wait_for_event("response")
    assert (log.inner_text(), log.evaluate("e => e.scrollTop")) == held

    log.evaluate("e => e.scrollTo(0, 0)")
    expect(log).to_contain_text("900")
