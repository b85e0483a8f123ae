"""Take the manual's pictures. Given a folder, take every state in light, dark and at 390 px."""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

from bench.overhead.measuring import start_watcher
from browser.chromium import chromium
from browser.night import night, pages
from server.dashboard.served import Dashboard
from support.world import CHECKOUT, World

WIDTH = 1200
LOOKS = {"light": ("light", WIDTH), "dark": ("dark", 1600), "phone": ("light", 390)}


def settled(page, address):
    page.goto(address)
    page.wait_for_function("() => !document.querySelector('[data-block]:not(.coloured)')")


def for_the_manual(page, addresses):
    for name, picture, last in (
        ("cheat", "caught-cheat", "#diff"),
        ("inbox", "inbox", "#group-accept"),
    ):
        page.set_viewport_size({"width": WIDTH, "height": 2000})
        settled(page, addresses[name])
        box = page.locator(last).bounding_box()
        room_for_buttons = 90 if name == "cheat" else 16
        height = round(box["y"] + box["height"]) + room_for_buttons
        page.set_viewport_size({"width": WIDTH, "height": height})
        page.screenshot(path=CHECKOUT / f"docs/images/{picture}.png")


def of_every_state(page, addresses, folder):
    for look, (scheme, width) in LOOKS.items():
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 3000})
        for name, address in addresses.items():
            settled(page, address)
            box = page.locator("main").bounding_box()
            clip = {"x": 0, "y": 0, "width": width, "height": box["y"] + box["height"] + 40}
            page.screenshot(path=folder / f"{name}-{look}.png", clip=clip)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root, closing(World(Path(root).resolve())) as world:
        world.configure(sandbox="required")
        states = night(world)
        if not sys.argv[1:]:
            # Or the inbox would say how to start one, with the paths of this run.
            world.configure(maxParallelTasks=1)
            start_watcher(world)
        with chromium() as browser:
            shown = browser.new_page(), pages(Dashboard(world), states)
            of_every_state(*shown, Path(sys.argv[1])) if sys.argv[1:] else for_the_manual(*shown)
