"""Installing the pinned CLIs into .cache/, once."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from agents import offline
from support.world import CHECKOUT

PREFIX = CHECKOUT / ".cache" / "agents"
PROGRAMS = PREFIX / "node_modules" / ".bin"
_PINS = Path(__file__).with_name("package.json")
_INSTALLED = PREFIX / "installed.json"
# Their install scripts put a native program in place, and may run it.
_WITH_SCRIPTS = ("opencode-ai", "@anthropic-ai/claude-code", "@xai-official/grok")


def install():
    if _INSTALLED.exists() and _INSTALLED.read_bytes() == _PINS.read_bytes():
        return
    print(f"Installing the agent CLIs (1.5 GB) into {PREFIX}", flush=True)
    PREFIX.mkdir(parents=True, exist_ok=True)
    shutil.copy(_PINS, PREFIX)
    quietly = ("--prefix", PREFIX, "--no-audit", "--no-fund", "--loglevel=error")
    subprocess.run(["npm", "install", "--ignore-scripts", *quietly], check=True)
    with tempfile.TemporaryDirectory() as home:
        rebuild = offline.command("npm", "rebuild", "--offline", *quietly, *_WITH_SCRIPTS)
        subprocess.run(rebuild, env={"PATH": search_path(), "HOME": home}, check=True)
    shutil.copy(_PINS, _INSTALLED)


def search_path():
    """PATH with Node itself in front, since a version manager's shim needs the real home."""
    node = subprocess.check_output(["node", "-p", "process.execPath"], text=True).strip()
    return os.pathsep.join([os.path.dirname(node), os.environ["PATH"]])
