"""These tests need a Windows Python: `python bin\\make.py test`, or `make test-windows`."""

import os
import subprocess
import sys
import textwrap
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from bifrost.process.command import Command, run
from support.world import BIN, MARK, World


class WindowsWorld(World):
    """Its agents are Python scripts, and it starts Bifrost by the .cmd files."""

    def __init__(self, root):
        super().__init__(root)
        theirs = {n: v for n, v in os.environ.items() if "BIFROST" not in n}
        self.env = theirs | {n: self.env[n] for n in ("PATH", "BIFROST_CONFIG", MARK)}

    def python(self, source):
        path = self.root / "agents" / f"script{next(self._numbers)}.py"
        imports = "import json, os, signal, subprocess, sys, time\nfrom pathlib import Path\n"
        path.write_text(imports + textwrap.dedent(source), encoding="utf-8")
        return [sys.executable, str(path)]

    def agent(self, script, name=None, **entry):
        command, path = self.python(script)
        name = name or Path(path).stem
        entry = {"command": command, "args": [path, "{prompt}"], **entry}
        self.configure(agents=self.settings["agents"] | {name: entry})
        return name

    def script(self, name, *args, **options):
        return super().script(f"{name}.cmd", *args, **options)

    def start(self, name, *args, **options):
        return super().start(f"{name}.cmd", *args, **options)

    def background(self, argv):
        process = subprocess.Popen(argv, env=self.env, cwd=self.root, stdin=subprocess.PIPE)
        self._started.append(process)
        return process

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.environ().get(MARK) == str(self.home):
                    found.append(process)
        return found

    def watcher(self):
        return self.background([sys.executable, BIN / "bifrost-watch"])

    def keep(self, argv, should_stop=lambda: None, env=(), **options):
        """Run a program under a keeper. Returns how it ended, and what it printed."""
        logs = (self.root / "stdout", self.root / "stderr")
        command = Command(argv, self.workspace, self.env | dict(env), *logs)
        return run(command, should_stop, **options), logs[0].read_bytes()


@pytest.fixture
def world(tmp_path):
    assert sys.platform == "win32", __doc__
    made = WindowsWorld(tmp_path.resolve() / "Zoë's (own) & 文件")
    yield made
    made.close()
