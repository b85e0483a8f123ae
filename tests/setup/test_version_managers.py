"""What is found outside the sandbox runs inside it, or else doctor says so."""

import json
import shutil
import socket
import tempfile
from pathlib import Path

import pytest

from cli.cases import submit
from setup.test_doctor import programs, troubles
from support.packages import PASSED, Developer, ending
from support.programs import require
from support.world import CHECKOUT, until, write

pytestmark = pytest.mark.slow


@pytest.fixture
def sandboxed(world):
    require("bwrap")
    world.configure(sandbox="required", startWatcher=True, httpPort=0)
    return world


def test_programs_behind_fnms_link_run_after_its_shell_has_closed(sandboxed):
    """The link is laid out as fnm does it."""
    world = sandboxed
    installed = world.home / ".local/share/fnm/node-versions/v22/installation"
    write(installed / "bin", dict.fromkeys(("codex", "my-tests"), "#!/bin/sh\necho ran\n"))
    for program in (installed / "bin").iterdir():
        program.chmod(0o755)
    shell = world.root / "run/fnm_multishells/12_34"
    shell.parent.mkdir(parents=True)
    shell.symlink_to(installed)
    world.env["PATH"] = f"{shell}/bin:{world.env['PATH']}"
    gate, waits = world.gate()

    fresh = world.root / "fresh.json"
    printed = world.script("bifrost", "init", "work", "--config", fresh).stdout
    task = submit(world, f"{waits}; my-tests > ran", "--verify", *world.allow("my-tests"))
    until(lambda: task.state == "running")
    shutil.rmtree(shell.parent)
    gate.touch()

    assert task.wait().result["verdict"] == "pass"
    assert json.loads(fresh.read_text())["agents"]["codex"]["command"] == f"{installed}/bin/codex"
    assert "fnm_multishells" not in printed


@pytest.mark.parametrize("sandbox", ["required", "off"])
def test_mise_chooses_in_a_worktree_and_its_copy_what_it_chooses_for_the_user(sandboxed, sandbox):
    """By a committed config, an ignored one, and one above the repo."""
    world, developer = sandboxed, Developer(sandboxed)
    world.configure(sandbox=sandbox, defaultIsolation="worktree", startWatcher=False)
    mise = Path(shutil.which("mise") or require(f"{CHECKOUT}/.cache/mise/bin/mise"))
    world.env["PATH"] = f"{world.home}/.local/share/mise/shims:{mise.parent}:{world.env['PATH']}"
    write(world.home, {".config/mise/config.toml": "[settings]\noffline = true\n"})
    write(world.home, {"v7/bin/zig": "#!/bin/sh\necho 7 $COMMITTED $IGNORED\n"})
    write(world.workspace, {".tool-versions": "zig 7.0.0\n"})
    check = "import subprocess\n\ndef test_zig():\n"
    check += "    assert subprocess.check_output('zig') == b'7 a b\\n'\n"
    files = {".gitignore": "*.local.toml\n", "test_zig.py": check}
    files |= {"mise.toml": "env.COMMITTED = 'a'\n", "mise.local.toml": "env.IGNORED = 'b'\n"}
    developer.start(files, "chmod +x ~/v7/bin/zig; mise trust; mise link zig@7.0.0 ~/v7; zig")
    # An edited test file is also run as it was, in a copy.
    script = "zig; sed -i s/test_zig/test_pin/ test_zig.py"

    task = world.run(script, verify=["python -m pytest"])

    assert task.text("stdout.log") == developer.run("zig") == "7 a b\n"
    assert task.changed == {"test_zig.py": "modified"}
    assert task.load("verify")["original_tests"]["status"] == "passed"
    assert ending(task) == PASSED


def test_a_folder_of_programs_under_run_is_shown_and_a_socket_there_is_not(sandboxed):
    # The one folder there that any user may write.
    with tempfile.TemporaryDirectory(dir="/run/lock") as run, socket.socket(socket.AF_UNIX) as ours:
        write(Path(run), {"bin/my-tests": "#!/bin/sh\necho ran\n", "service/pid": ""})
        Path(run, "bin/my-tests").chmod(0o755)
        ours.bind(f"{run}/service/socket")
        sandboxed.env["PATH"] += f":{run}/bin:{run}/service:{run}"

        task = sandboxed.run(
            f"test ! -S {run}/service/socket || echo socket; my-tests > ran", verify=["my-tests"]
        )

    assert ending(task) == PASSED
    assert task.text("stdout.log") == ""


def test_doctor_names_an_agent_that_starts_only_outside_the_sandbox(sandboxed):
    world = sandboxed
    programs(world, codex='test -n "$MY_TOOLS" || { echo MY_TOOLS is not set >&2; exit 1; }')
    world.configure(agents={"codex": {"profile": "codex"}}, repos={"gone": {"verify": "true"}})

    found = troubles(world, MY_TOOLS="/opt")

    assert found.keys() == {"agent codex", "repo gone"}
    assert "MY_TOOLS is not set" in found["agent codex"] and "sandboxAllow" in found["agent codex"]
    world.configure(sandboxAllow={"env": ["MY_TOOLS"]})
    assert troubles(world, MY_TOOLS="/opt").keys() == {"repo gone"}
