"""The config's notifyCommand, run in a process of its own once a task has been filed."""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path

from bifrost.base.config import Config, inherited
from bifrost.base.text import tail_of
from bifrost.process.command import Command, Exit, Stop, run_within
from bifrost.work.outgoing import redacted, redactor_for

LIMIT_SECONDS = 30


def deliver(
    config: Config, summary: Mapping[str, object], limit_seconds: float = LIMIT_SECONDS
) -> str | None:
    """Run the command with the task's summary as its input. Returns what went wrong, if any."""
    env = inherited(config)
    with tempfile.TemporaryDirectory(dir=config.spool_dir / "tmp") as folder:
        stdin, stdout, stderr = (Path(folder, name) for name in ("summary.json", "out", "err"))
        stdin.write_text(json.dumps(redacted(summary, redactor_for(config))) + "\n")
        # In the config's folder, so that a relative path means the same for every task.
        command = Command(config.notify_command, config.path.parent, env, stdout, stderr, stdin)
        failure = _failure(run_within(command, limit_seconds), limit_seconds)
        return failure and f"{failure} {tail_of(stderr, 1000)}".strip()


def _failure(ended: Exit, limit_seconds: float) -> str | None:
    if ended.start_error:
        return f"It could not start: {ended.start_error}"
    if ended.stop is Stop.TIMEOUT:
        return f"It was stopped after {limit_seconds:g} s."
    return None if ended.code == 0 else f"It exited with {ended.code}."
