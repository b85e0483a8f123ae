"""Finding programs, and what they can be given."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence

if sys.platform == "win32":
    from bifrost.base.system.windows import programs as _native

    # Or what a script prints to a log would be in the local code page.
    PYTHON_OPTIONS: tuple[str, ...] = ("-X", "utf8")
    # Where a virtual environment keeps its programs, and what Python is called outside one.
    VENV_PROGRAMS, PYTHON = "Scripts", "python"
    # What a program needs, even when it is to have nothing else of our environment.
    _ESSENTIAL: tuple[str, ...] = ("SYSTEMROOT", "TEMP", "TMP")

    find = _native.find
    takes_argument = _native.takes_argument

    def executable(name: str) -> str:
        return _native.require(f"{name}.exe", os.environ, called=name)

    def name_of(program: str) -> str:
        return os.path.splitext(os.path.basename(program))[0].lower()

    def spelled(argv: Sequence[str]) -> str:
        return subprocess.list2cmdline(argv)

else:
    PYTHON_OPTIONS: tuple[str, ...] = ()
    VENV_PROGRAMS, PYTHON = "bin", "python3"
    _ESSENTIAL: tuple[str, ...] = ()
    # Linux takes 131,072 bytes in one argument, its final NUL included.
    _MAX_ARGUMENT_BYTES = 130_000

    def find(name: str, search_path: str | None = None) -> str | None:
        found = shutil.which(name, path=search_path)
        return found and os.path.abspath(found)

    def takes_argument(program: str, text: str) -> bool:
        """Whether any text of this size reaches the program as one argument, unchanged."""
        try:
            return "\0" not in text and len(os.fsencode(text)) <= _MAX_ARGUMENT_BYTES
        except UnicodeEncodeError:
            return False

    def executable(name: str) -> str:
        """What to give subprocess so that it takes a program from the PATH and nowhere else."""
        return name

    def name_of(program: str) -> str:
        """What a person types for the program at this path."""
        return os.path.basename(program)

    def spelled(argv: Sequence[str]) -> str:
        """A command as a person would type it."""
        return shlex.join(argv)


def bare_environment() -> dict[str, str]:
    essential = {name: os.environ[name] for name in _ESSENTIAL if name in os.environ}
    return {"PATH": os.environ.get("PATH", os.defpath), **essential}
