"""Starting another of Bifrost's own scripts. Nothing passes but the arguments."""

import importlib
import json
import os
import subprocess
import sys
from collections.abc import Collection, Sequence
from importlib.metadata import distribution
from pathlib import Path
from typing import Protocol

from bifrost.base import interruption
from bifrost.base.system import processes, programs
from bifrost.base.system.files import open_for_appending

_NOT_IN_CLI = {"keeper": "bifrost.process.keeper", "sign-in": "bifrost.work.sandbox.sign_in.relay"}


class Child(Protocol):
    def poll(self) -> int | None: ...
    def wait(self) -> int: ...
    def kill(self) -> None: ...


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
    for script in scripts:
        importlib.import_module(_module(script))


def spawn(
    script: str, args: Sequence[str], *, keep_fds: Collection[int] = (), errors: Path | None = None
) -> Child:
    """Start a script in a session of its own, so that it outlives us and our terminal.

    A fork takes a thirtieth of the time of a new interpreter, but is safe only without threads.
    """

    def main() -> int:
        return int(importlib.import_module(_module(script)).main(list(args)))

    with interruption.shielded():
        forked = processes.fork(main, " ".join([f"bifrost-{script}", *args]), keep_fds, errors)
        return forked or start([*command_line(script), *args], keep_fds=keep_fds, errors=errors)


def disown(
    script: str, args: Sequence[str], *, keep_fds: Collection[int] = (), errors: Path
) -> None:
    """Start a script that is no descendant of ours.

    A client that leaves may end every descendant of its server, as opencode does.
    """
    argv = [*processes.GO_BETWEEN, *command_line(script), *args]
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
