"""The programs that Bifrost itself needs."""

import os
import platform
import tempfile
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from bifrost import __version__
from bifrost.base.clock import Countdown
from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.system.programs import find
from bifrost.evidence.git import supported_version
from bifrost.process.spawn import preload, spawn
from bifrost.setup.doctor.check import Check, fail, ok, warn
from bifrost.spool import stalls
from bifrost.spool.layout import Spool
from bifrost.work.queue import presence

# Those that are imported late. Without any other, or on too old a Python, this would not run.
_PACKAGES = ("mcp", "starlette", "uvicorn", "jinja2")
_START_SECONDS = 60
REINSTALL = "Install Bifrost again. In a checkout, delete .venv and run `make setup`."


def installation() -> Iterator[Check]:
    if missing := [name for name in _PACKAGES if find_spec(name) is None]:
        yield warn("install", f"Packages are missing: {', '.join(missing)}.", REINSTALL)
    else:
        yield ok("install", f"Bifrost {__version__} on Python {platform.python_version()}")


def scripts(config: Config) -> Iterator[Check]:
    """Start each of the scripts that a task needs, in the way that it is really started."""
    spool = Spool(config.spool_dir)
    for why, task_id in stalls.current(spool).items():
        command = presence.command(config, "--once")
        fix = f"Mend that. Then run `{command}`, unless a watcher is running."
        yield fail("queue", f"{task_id} is stalled. {why}", fix)
    with tempfile.TemporaryDirectory(prefix="bifrost-") as folder:
        logs = {name: Path(folder, name) for name in ("watch", "run", "verify", "audit")}
        preload(*logs)
        started = {
            # Only the watcher is never a fork.
            name: spawn(name, ["--version"], errors=log, may_fork=name != "watch")
            for name, log in logs.items()
        }
        patience = Countdown(_START_SECONDS)
        for name, child in started.items():
            while child.poll() is None and not patience.is_over:
                time.sleep(0.01)
            fate = f"did not start within {_START_SECONDS} s" if child.poll() is None else None
            child.kill()
            if child.wait():
                yield fail("scripts", f"bifrost-{name} {fate or child.fate()}.", REINSTALL)


def git() -> Check:
    try:
        return ok("git", supported_version())
    except BifrostError as error:
        return fail("git", error.message, error.remedy or "Install git again.")
    except OSError as error:
        return fail("git", f"git cannot be started: {error.strerror}.", "Install git again.")


def helpers(config: Config) -> Iterator[Check]:
    # Every task goes through the launcher.
    for key, argv, problem in (
        ("launcher", config.launcher, fail),
        ("notifyCommand", config.notify_command, warn),
    ):
        if not argv:
            continue
        if found := find(os.path.expanduser(argv[0])):
            yield ok(key, found)
        else:
            fix = f"Install it, or correct {key} in {config.path.name}."
            yield problem(key, f"The program {argv[0]!r} was not found.", fix)
