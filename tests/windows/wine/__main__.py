"""Fetch what is needed. Then, cut off from the network, do what the README tells Windows users.

Arguments go to bin/make.py. With none, it runs the demo and then the tests.
"""

import os
import subprocess
import sys

from agents import offline
from windows.wine import git_relay, install
from windows.wine.install import DRIVE

_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "HOME": str(install.CACHE),
    "LANG": "C.UTF-8",
    "CI": os.environ.get("CI", ""),
    "WINEPREFIX": str(install.PREFIX),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
    "WINEPATH": r"C:\Python;C:\Python\Library\bin;C:\Node;C:\Git",
    "PIP_NO_INDEX": "1",
    "PIP_FIND_LINKS": r"C:\wheels",
    "PIP_NO_COMPILE": "0",  # pip reads this one backwards.
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}


def wine(*argv, cwd=DRIVE):
    # Through a pipe: Python under Wine cannot start with a Unix file for its output.
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(["wine", *argv], cwd=cwd, env=_ENVIRONMENT, **streams) as process:
        relay = subprocess.Popen(["cat"], stdin=process.stdout)
        process.wait()
        # Wine's own services have the pipe too. This ends only those of our prefix.
        subprocess.run(["wineserver", "--kill"], env=_ENVIRONMENT)
        subprocess.run(["wineserver", "--wait"], env=_ENVIRONMENT)
        relay.wait()
    if process.returncode:
        sys.exit(process.returncode)


def main():
    if not os.environ.get("BIFROST_WINE_FETCHED"):
        install.fetch()
        argv = offline.command(sys.executable, "-m", "windows.wine", *sys.argv[1:])
        os.execvpe(argv[0], argv, os.environ | {"BIFROST_WINE_FETCHED": "1"})
    if not (install.PREFIX / "system.reg").exists():
        wine("winecfg", "-v", "win10")
    install.add_random_numbers()
    checkout = DRIVE / "My Bifrost"
    install.copy_checkout(checkout)
    (DRIVE / "Git").mkdir(exist_ok=True)
    with git_relay.serving(DRIVE, DRIVE / "Git" / "git.exe", r"C:\Python\python.exe"):
        for arguments in [sys.argv[1:]] if sys.argv[1:] else [["demo"], ["test"]]:
            wine(r"C:\Python\python.exe", r"bin\make.py", *arguments, cwd=checkout)


main()
