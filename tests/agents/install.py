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
_OLDEST_NODE = 20
# Their install scripts put a native program in place, and may run it.
_WITH_SCRIPTS = ("opencode-ai", "@anthropic-ai/claude-code", "@xai-official/grok")


def install():
    _require_node()
    if _INSTALLED.exists() and _INSTALLED.read_bytes() == _PINS.read_bytes():
        return
    print(f"Installing the agent CLIs (1.8 GB) into {PREFIX}", flush=True)
    PREFIX.mkdir(parents=True, exist_ok=True)
    shutil.copy(_PINS, PREFIX)
    quietly = ("--prefix", PREFIX, "--no-audit", "--no-fund", "--loglevel=error")
    subprocess.run(["npm", "install", "--ignore-scripts", *quietly], check=True)
    with tempfile.TemporaryDirectory() as home:
        rebuild = offline.command("npm", "rebuild", "--offline", *quietly, *_WITH_SCRIPTS)
        subprocess.run(rebuild, env={"PATH": search_path(), "HOME": home}, check=True)
    shutil.copy(_PINS, _INSTALLED)


def _require_node():
    found = shutil.which("node") and subprocess.check_output(["node", "-v"], text=True).strip()
    if not found or int(found[1:].partition(".")[0]) < _OLDEST_NODE:
        raise SystemExit(
            f"gemini and grok need Node {_OLDEST_NODE} or later, and PATH has {found or 'none'}. "
            "Install one, and put it first on PATH."
        )


def search_path():
    """PATH with Node itself in front, since a version manager's shim needs the real home."""
    node = subprocess.check_output(["node", "-p", "process.execPath"], text=True).strip()
    return os.pathsep.join([os.path.dirname(node), os.environ["PATH"]])
