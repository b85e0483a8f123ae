"""Starting another of Bifrost's own scripts. Nothing passes but the arguments."""

import importlib
import json
import os
import subprocess
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path
from typing import Protocol

from bifrost.base import interruption
from bifrost.base.system import processes, programs
from bifrost.base.system.files import open_for_appending
from bifrost.process import fate

_NOT_IN_CLI = {"keeper": "bifrost.process.keeper", "sign-in": "bifrost.work.sandbox.sign_in.relay"}


class _Process(Protocol):
    def poll(self) -> int | None: ...
    def wait(self) -> int: ...
    def kill(self) -> None: ...


class Child:
    def __init__(self, process: _Process, errors: fate.Errors) -> None:
        self.poll, self.wait, self.kill = process.poll, process.wait, process.kill
        self._errors = errors

    def fate(self) -> str:
        """How it ended, and why if it said so. The words go on from its name."""
        return self._errors.explain(self.wait())


def _module(script: str) -> str:
    return _NOT_IN_CLI.get(script, f"bifrost.cli.{script}")


def command_line(script: str) -> list[str]:
    """The script as another program would start it, whatever its folder and PATH."""
    # -P keeps a module in the current folder, which may be the agent's, from shadowing ours.
    return [sys.executable, *programs.PYTHON_OPTIONS, "-P", "-m", _module(script)]


def installed_command(script: str) -> list[str]:
    """The script as a person would start it, from any folder and for as long as it is installed."""
    name = "bifrost" if script == "main" else f"bifrost-{script}"
    # uvx keeps its environments in uv's cache, which may be emptied at any time.
    if Path(sys.prefix).resolve().parent.name.startswith("archive-v"):
        return [programs.find("uvx") or "uvx", "--from", _source(), name]
    console_script = programs.find(str(Path(sys.executable).with_name(name)))
    return [console_script] if console_script else command_line(script)


def _source() -> str:
    """Where this copy was installed from."""
    installed = distribution("bifrost-mcp")
    match json.loads(installed.read_text("direct_url.json") or "{}"):
        case {"url": url, "vcs_info": {"vcs": vcs, "commit_id": commit}}:
            return f"{vcs}+{url}@{commit}"
        case {"url": str(url)}:
            return url
    return f"{installed.name}=={installed.version}"


def preload(*scripts: str) -> None:
    """Import scripts once, so that each fork starts warm."""
    for script in scripts if processes.CAN_FORK else ():
        with suppress(Exception):  # The script meets it again, and its death is reported.
            importlib.import_module(_module(script))


def spawn(
    script: str,
    args: Sequence[str],
    *,
    keep_fds: Collection[int] = (),
    errors: Path | None = None,
    may_fork: bool = True,
) -> Child:
    """Start a script in a session of its own, so that it outlives us and our terminal.

    A fork takes a thirtieth of the time of a new interpreter, but is not always safe.
    """

    def main() -> int:
        return int(importlib.import_module(_module(script)).main(list(args)))

    said = fate.Errors(errors or os.devnull)
    with interruption.shielded():
        title = " ".join([f"bifrost-{script}", *args])
        forked = processes.fork(main, title, keep_fds, errors) if may_fork else None
        argv = [*command_line(script), *args]
        return Child(forked or start(argv, keep_fds=keep_fds, errors=errors), said)


def disown(
    script: str,
    args: Sequence[str],
    *,
    keep_fds: Collection[int] = (),
    errors: Path,
    note: Path | None = None,
) -> None:
    """Start a script that is no descendant of ours. If it fails, its fate is written to `note`.

    A client that leaves may end every descendant of its server, as opencode does.
    """
    attended = [sys.executable, "-I", "-S", fate.__file__, str(errors), str(note)] if note else []
    argv = [*processes.GO_BETWEEN, *attended, *command_line(script), *args]
    with interruption.shielded():
        child = start(argv, keep_fds=keep_fds, errors=errors)
    if processes.GO_BETWEEN:
        child.wait()


def start(
    argv: Sequence[str], *, keep_fds: Collection[int] = (), errors: Path | None
) -> subprocess.Popen[bytes]:
    """Start a program that is trusted to end by itself, detached like a script."""
    log = open_for_appending(errors) if errors else None
    try:
        return processes.start_detached(argv, keep_fds, log)
    finally:
        if log is not None:
            os.close(log)
