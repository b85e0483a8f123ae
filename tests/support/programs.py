"""Programs that a test needs and a developer's machine may lack."""

import os
import shutil
import sys
from pathlib import Path

import pytest


def unavailable(what):
    """Skip the test, except in CI, where a gap must not pass for a success."""
    # Only Linux can have them all: bubblewrap, systemd and others exist nowhere else.
    if os.environ.get("CI") and sys.platform == "linux":
        pytest.fail(f"{what}, and CI needs it")
    pytest.skip(what)


def require(program):
    """The path of a program, or of a folder that a package installs."""
    if os.path.isabs(program) and os.path.isdir(program):
        return program
    return shutil.which(program) or unavailable(f"{program} is not installed")


def javascript_runners():
    """The folder with jest and vitest, for a PATH."""
    require("npm")
    folder = Path(__file__).resolve().parents[2] / ".cache/runners/node_modules/.bin"
    return folder.resolve() if folder.is_dir() else unavailable(f"{folder} is not there")


def use_srt(world):
    """Choose the real srt, which `.ci/run` installs beside Node 22. Returns that folder."""
    for program in ("bwrap", "socat", "rg"):
        require(program)
    folder = Path(require(str(Path(__file__).resolve().parents[2] / ".cache/srt/bin"))).resolve()
    world.env["PATH"] += f"{os.pathsep}{folder}"
    world.configure(sandboxBackend="srt")
    return folder
