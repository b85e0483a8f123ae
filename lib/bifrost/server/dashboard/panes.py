"""Herdr's panes, fetched aside, so that a slow SSH link never holds a page up."""

import threading
import time
from typing import TypedDict

from bifrost import herdr
from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.herdr.records import Pane

_FRESH_SECONDS = 5


class LatestPanes(TypedDict):
    panes: list[Pane] | None
    error: str | None


class Panes:
    def __init__(self) -> None:
        self._latest: LatestPanes = {"panes": None, "error": None}
        self._due = 0.0
        self._asking = threading.Lock()

    def latest(self, config: Config) -> LatestPanes | None:
        """None without a Herdr. It is asked only while someone is looking."""
        if not herdr.is_configured(config):
            return None
        if time.monotonic() >= self._due and self._asking.acquire(blocking=False):
            threading.Thread(target=self._ask, args=[config], daemon=True).start()
        return self._latest

    def _ask(self, config: Config) -> None:
        try:
            self._latest = {"panes": herdr.panes(config), "error": None}
        except (BifrostError, OSError) as error:
            self._latest = {"panes": None, "error": str(error)}
        finally:
            self._due = time.monotonic() + _FRESH_SECONDS
            self._asking.release()
