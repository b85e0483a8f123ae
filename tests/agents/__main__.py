"""Fetch what the tests need, then run them cut off from the network. Arguments go to pytest."""

import os
import sys

from agents import install, offline, project
from support.world import CHECKOUT

install.install()
project.released()
# Not under /tmp, which the CLIs' own sandboxes leave writable.
worlds = CHECKOUT / ".cache" / "agent-worlds"
worlds.mkdir(exist_ok=True)
arguments = sys.argv[1:] or ["-n", "2", "tests/agents"]
argv = offline.command(sys.executable, "-m", "pytest", "-q", *arguments)
env = os.environ | {"PATH": install.search_path(), "PYTEST_DEBUG_TEMPROOT": str(worlds)}
os.execvpe(argv[0], argv, env)
