"""The config's notifyCommand, run in a process of its own once a task has been filed."""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

from bifrost.base import clock
from bifrost.base.config import Config, load_config
from bifrost.base.errors import BifrostError
from bifrost.base.text import printable, tail_of
from bifrost.process.command import Command, Exit, Stop, run
from bifrost.work import views
from bifrost.work.outgoing import redacted, redactor_for
from bifrost.work.site import BRIDGE_SECRETS

LIMIT_SECONDS = 30


def deliver(config: Config, task_id: str, limit_seconds: float = LIMIT_SECONDS) -> str | None:
    """Run the command with the task's summary as its input. Returns what went wrong, if any."""
    summary = redacted(views.summary(config, task_id), redactor_for(config))
    withheld = {*BRIDGE_SECRETS, config.owner_token_variable}
    env = {name: value for name, value in os.environ.items() if name not in withheld}
    deadline = time.monotonic() + limit_seconds
    with tempfile.TemporaryDirectory(dir=config.spool_dir / "tmp") as folder:
        stdin, stdout, stderr = (Path(folder, name) for name in ("summary.json", "out", "err"))
        stdin.write_text(json.dumps(summary) + "\n")
        ended = run(
            # In the config's folder, so that a relative path means the same for every task.
            Command(config.notify_command, config.path.parent, env, stdout, stderr, stdin),
            lambda: Stop.TIMEOUT if time.monotonic() >= deadline else None,
        )
        trouble = _trouble(ended, limit_seconds)
        return trouble and f"{trouble} {tail_of(stderr, 1000)}".strip()


def _trouble(ended: Exit, limit_seconds: float) -> str | None:
    if ended.start_error:
        return f"It could not start: {ended.start_error}"
    if ended.stop is Stop.TIMEOUT:
        return f"It was stopped after {limit_seconds:g} s."
    return None if ended.code == 0 else f"It exited with {ended.code}."


def main(argv: list[str]) -> int:
    task_id, config_path = argv
    config = None
    try:
        config = load_config(config_path)
        trouble = deliver(config, task_id) if config.notify_command else None
    except (BifrostError, OSError) as error:
        trouble = str(error)
    if trouble:
        line = f"{clock.now()} notifyCommand failed for {task_id}. {trouble}"
        os.write(2, f"{printable(redacted(line, redactor_for(config)))}\n".encode())
    return int(bool(trouble))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
