"""The programs that Bifrost itself needs."""

import os
import platform
from collections.abc import Iterator
from importlib.util import find_spec

from bifrost import __version__
from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.system.programs import find
from bifrost.evidence.git import supported_version
from bifrost.setup.doctor.check import Check, fail, ok, warn

# Those that are imported late. Without any other, or on too old a Python, this would not run.
_PACKAGES = ("mcp", "starlette", "uvicorn", "jinja2")
REINSTALL = "Install Bifrost again. In a checkout, delete .venv and run `make setup`."


def installation() -> Iterator[Check]:
    if missing := [name for name in _PACKAGES if find_spec(name) is None]:
        yield warn("install", f"Packages are missing: {', '.join(missing)}.", REINSTALL)
    else:
        yield ok("install", f"Bifrost {__version__} on Python {platform.python_version()}")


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
