"""Telling whether this process was started, at whatever remove, by a task."""

import os
from contextlib import suppress

import psutil

TASK_VARIABLE = "BIFROST_TASK_ID"


def enclosing_task() -> str | None:
    if task_id := os.environ.get(TASK_VARIABLE):
        return task_id
    # codex gives its MCP servers only a few variables, but it still has the marker itself.
    with suppress(psutil.Error):
        for ancestor in psutil.Process().parents():
            with suppress(psutil.Error, OSError):
                env = ancestor.environ()
                # With a home of its own, this is a Bifrost under test, not the user's.
                if env.get(TASK_VARIABLE) and os.environ.get("HOME") in (env.get("HOME"), None):
                    return env[TASK_VARIABLE]
    return None
