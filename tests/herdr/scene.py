"""A Herdr for one test: the stand-in's state, and the .env that points the server at it."""

import json
import shlex
import sys
from contextlib import suppress
from pathlib import Path

import psutil

STAND_IN = Path(__file__).with_name("stand_in.py")


def executable(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def processes_naming(word):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if any(str(word) in argument for argument in process.cmdline()):
                found.append(process)
    return found


class Scene:
    def __init__(self, folder, env_file):
        self.folder, self._env_file = folder, env_file
        self._state = {"version": "0.8.2", "server": "running", "errors": {}, "panes": {}}
        self._variables = {}
        start = shlex.join([sys.executable, "-ISXutf8", str(STAND_IN), str(folder)])
        self.program = executable(folder / "bin" / "herdr", f'exec {start} "$@"')
        self.set()
        self.configure(HERDR_BIN=self.program)

    def set(self, **state):
        self._state |= state
        (self.folder / "scene.json").write_text(json.dumps(self._state))

    def configure(self, **suffixes):
        self.export(**{f"HERDR_BRIDGE_{suffix}": value for suffix, value in suffixes.items()})

    def export(self, **variables):
        self._variables |= variables
        lines = (f"{name}={json.dumps(str(value))}\n" for name, value in self._variables.items())
        self._env_file.write_text("".join(lines))

    def agent(self, pane_id="w1:p1", status="idle", text="Ready.\n", **optional):
        workspace = pane_id.partition(":")[0]
        agent = {
            "pane_id": pane_id,
            "workspace_id": workspace,
            "tab_id": f"{workspace}:t1",
            "terminal_id": "term_65a1c2e3f4b5d1",
            "agent_status": status,
            "focused": False,
            "revision": 3,
            **optional,
        }
        self.set(panes=self._state["panes"] | {pane_id: {"agent": agent, "text": text}})

    def shell(self, pane_id, text):
        self.set(panes=self._state["panes"] | {pane_id: {"agent": None, "text": text}})

    def replace_with(self, script):
        """Put something that is not Herdr in its place."""
        executable(self.program, script)

    def _log(self, name):
        path = self.folder / name
        return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []

    @property
    def calls(self):
        return [" ".join(call) for call in self._log("calls")]

    @property
    def input(self):
        return self._log("input")

    def close(self):
        # This also releases a stand-in that hangs.
        (self.folder / "scene.json").unlink()
