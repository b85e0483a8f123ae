"""The Chromium on PATH, driven by Playwright, with its own traffic switched off."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from support.programs import require

_QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--disable-lcd-text",  # Grey text makes a screenshot smaller.
]


@contextmanager
def chromium():
    program = require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)
