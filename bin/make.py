"""`make setup`, `make demo` and `make test`, for a machine without make."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
VENV = CHECKOUT / ".venv"
ON_WINDOWS = os.name == "nt"
PYTHON = VENV / ("Scripts/python.exe" if ON_WINDOWS else "bin/python")
# The rest of the suite has shell scripts for agents.
WINDOWS_TESTS = ["tests/windows"]


def run(*argv, **variables):
    env = {**os.environ, **variables}
    if status := subprocess.call([str(word) for word in argv], cwd=CHECKOUT, env=env):
        sys.exit(status)


def set_up():
    ready = VENV / ".ready"
    newest = max((CHECKOUT / n).stat().st_mtime for n in ("requirements.lock", "pyproject.toml"))
    if ready.exists() and ready.stat().st_mtime >= newest:
        return
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Bifrost needs Python 3.11 or later.")
    print(f"Setting up {VENV}", flush=True)
    install = (
        PYTHON,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--disable-pip-version-check",
        "--no-deps",
    )
    if not PYTHON.exists():
        run(sys.executable, "-m", "venv", VENV)
    run(*install, "--requirement", "requirements.lock")
    run(*install, "--no-build-isolation", "--editable", ".")
    run(PYTHON, "-m", "compileall", "-q", "lib")
    ready.touch()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=["setup", "demo", "test"])
    parser.add_argument("more", nargs=argparse.REMAINDER, help="for the demo, or for pytest")
    args = parser.parse_args()
    set_up()
    if args.target == "demo":
        run(PYTHON, "-X", "utf8", "-m", "demo.demo", *args.more, PYTHONPATH="tests")
    elif args.target == "test":
        default = WINDOWS_TESTS if ON_WINDOWS else ["-n", "4", "-m", "not slow"]
        run(PYTHON, "-X", "utf8", "-m", "pytest", "-q", *(args.more or default))


if __name__ == "__main__":
    main()
