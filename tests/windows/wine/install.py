"""Fetching a Windows Python, Node and the wheels of the lock file, into Wine's drive C."""

import shutil
import subprocess
import sys

from packaging.requirements import Requirement

from support.world import CHECKOUT

# Resolved, since git prints real paths and the relay must know them.
CACHE = (CHECKOUT / ".cache" / "wine").resolve()
PREFIX = CACHE / "prefix"
DRIVE = PREFIX / "drive_c"
# Python 3.12 crashes under Wine 8.
_PACKAGES = {"Python": "python=3.11", "Node": "nodejs=20"}
_WINDOWS = {"sys_platform": "win32", "os_name": "nt", "python_full_version": "3.11.0"}


def fetch():
    for program in ("wine", "micromamba", "ld"):
        if not shutil.which(program):
            sys.exit(f"{program} is not installed. docs/windows.md lists what this needs.")
    DRIVE.mkdir(parents=True, exist_ok=True)
    for name, package in _PACKAGES.items():
        if not (DRIVE / name).exists():
            _conda(name, package)
    _wheels()


def _conda(name, package):
    partial = CACHE / "partial"
    shutil.rmtree(partial, ignore_errors=True)
    where = ("--platform", "win-64", "--override-channels", "--channel", "conda-forge")
    subprocess.run(["micromamba", "create", "-qy", "-p", partial, *where, package], check=True)
    # Where it puts pip, as if for Linux. Windows could not tell it from Lib.
    shutil.rmtree(partial / "lib", ignore_errors=True)
    partial.rename(DRIVE / name)


def _wheels():
    # pip would judge the markers by this machine.
    pins = map(Requirement, (CHECKOUT / "requirements.lock").read_text().splitlines())
    wanted = [f"{p.name}{p.specifier}" for p in pins if not p.marker or p.marker.evaluate(_WINDOWS)]
    note = CACHE / "wheels.txt"
    if not note.exists() or note.read_text().split() != wanted:
        target = ("--platform", "win_amd64", "--python-version", "3.11", "--only-binary", ":all:")
        download = (sys.executable, "-m", "pip", "download", "-qq", "--no-deps", *target)
        subprocess.run([*download, "--dest", DRIVE / "wheels", *wanted], check=True)
        note.write_text("\n".join(wanted))


def add_random_numbers():
    """Rust, and so jsonschema and mcp, needs a library that Wine 8 lacks. Its elder twin does."""
    library = DRIVE / "windows" / "system32" / "bcryptprimitives.dll"
    if not library.exists():
        exports = CACHE / "bcryptprimitives.def"
        exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
        link = ("ld", "-m", "i386pep", "--shared", "--entry", "0")
        subprocess.run([*link, "-o", library, exports], check=True)


def copy_checkout(target):
    """All but the .venv that an earlier run made there."""
    for name in ("bin", "docs", "lib", "schemas", "tests"):
        shutil.rmtree(target / name, ignore_errors=True)
        shutil.copytree(CHECKOUT / name, target / name, ignore=shutil.ignore_patterns("*.pyc"))
    for name in ("pyproject.toml", "requirements.lock", "README.md", "LICENSE"):
        shutil.copy2(CHECKOUT / name, target / name)
