import json
import subprocess
from pathlib import Path

import pytest

from bifrost.base.system import programs
from support.programs import require
from support.world import write

HOSTILE = 'Say "hi" & echo pwned > pwned.txt & rem %PATH% !PATH! ^| 中文\nsecond line\\'
ECHO = "console.log(JSON.stringify(process.argv.slice(2)))"


def batch_file(world, source):
    """A batch file that hands its arguments to a Python script, as most do."""
    python, script = world.python(source)
    path = Path(script).with_suffix(".cmd")
    # Found by its own name, since cmd.exe reads a batch file in the console's code page.
    path.write_text(f'@"{python}" "%~dpn0.py" %*\n')
    return str(path)


@pytest.fixture
def shim(world):
    """What `npm install` makes of a package's command, by npm's own code."""
    node = require("node")
    write(world.home, {"node_modules/echo/cli.js": f"#!/usr/bin/env node\n{ECHO}"})
    maker = Path(node).parent / "node_modules" / "npm" / "node_modules" / "cmd-shim"
    make = "require(process.argv[1])('node_modules/echo/cli.js', 'my-agent')"
    subprocess.run([node, "-e", make, maker], cwd=world.home, check=True, capture_output=True)
    return world.home / "my-agent"


def test_an_npm_command_gets_any_text_unchanged_because_cmd_is_passed_over(world, shim):
    path = f"{shim.parent};{world.env['PATH']}"
    assert programs.takes_argument(programs.find("my-agent", path), HOSTILE)

    ended, output = world.keep(["my-agent", HOSTILE, ""], env={"PATH": path})

    assert (ended.code, json.loads(output)) == (0, [HOSTILE, ""])
    assert not any(world.workspace.iterdir())


def test_another_batch_file_gets_ordinary_arguments_and_gives_its_exit_code(world):
    program = batch_file(world, "print(json.dumps(sys.argv[1:])); sys.exit(3)")
    arguments = ["plain", "two words", "a&b|c<d>e", "--key=(value)", "C:\\a folder\\", "", "中文"]

    ended, output = world.keep([program, *arguments])

    assert (ended.code, json.loads(output)) == (3, arguments)


@pytest.mark.parametrize("argument", ['" & echo pwned > pwned.txt & "', "%PATH%", "a\nb"])
def test_a_batch_file_is_not_started_with_an_argument_that_cmd_would_act_on(world, argument):
    ended, _ = world.keep([batch_file(world, "open('ran', 'w')"), argument])

    assert ended.code is None and "cmd.exe" in ended.start_error
    assert not any(world.workspace.iterdir())


def test_a_batch_agent_is_pointed_at_its_prompt(world):
    source = "Path('got.md').write_bytes(Path(sys.argv[1].partition('says: ')[2]).read_bytes())"
    agent = world.agent("", command=batch_file(world, source), args=["{prompt}"])

    task = world.run(agent, plan=HOSTILE)

    assert task.changed == {"got.md": "added"}
    assert HOSTILE in (world.workspace / "app" / "got.md").read_text("utf-8")


def test_a_prompt_too_long_for_a_command_line_is_not_put_on_one():
    assert programs.takes_argument("agent.exe", "x" * 29_000)
    assert not programs.takes_argument("agent.exe", "x" * 33_000)
    assert not programs.takes_argument("agent.exe", '"' * 17_000)


def test_a_bare_name_is_never_found_in_the_current_folder(world, monkeypatch):
    write(world.workspace, {"planted.cmd": "@echo planted"})
    monkeypatch.chdir(world.workspace)

    assert world.keep(["planted"], env={"PATH": f".;;{world.env['PATH']}"})[0].start_error
    assert world.keep(["./planted"])[1].strip() == b"planted"
