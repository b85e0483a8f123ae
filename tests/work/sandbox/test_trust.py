"""A backend runs tasks only after it has passed its trial on this machine."""

import json

import pytest

from support.world import write

pytestmark = pytest.mark.slow

# Stand-ins that confine nothing.
HOLLOW_BWRAP = """#!/bin/sh
while [ "$1" != -- ]; do [ "$1" != --chdir ] || cd "$2"; shift; done; shift
case "$*" in *entry.py*) shift 5;; esac; exec env -u http_proxy "$@"
"""
HOLLOW_SRT = """const [settings, line] = [process.argv[3], process.argv[5]];
const port = JSON.parse(require("fs").readFileSync(settings)).network.httpProxyPort;
process.env.HTTP_PROXY = `http://localhost:${port}`;
process.exit(require("child_process").spawnSync("sh", ["-c", line], {stdio: "inherit"}).status);
"""
PINNED = {"name": "@anthropic-ai/sandbox-runtime", "version": "0.0.84"}


def first_on_the_path(world, files):
    write(folder := world.root / "other", files)
    for name in files:
        (folder / name).chmod(0o755)
    world.env["PATH"] = f"{folder}/bin:{world.env['PATH']}"


def another_srt(world, node="v22.12.0", **package):
    files = {"bin/srt": HOLLOW_SRT, "package.json": json.dumps(PINNED | package)}
    files["bin/node"] = f"""#!/bin/sh
        [ "$1" != --version ] || exec echo {node}
        PATH='{world.env["PATH"]}' exec node "$@"\n"""
    first_on_the_path(world, files)


def refusal(world):
    world.configure(sandbox="auto")
    result = world.run("touch new").result
    assert result["failure_reason"] == "sandbox_unavailable"
    assert not (world.workspace / "app/new").exists()
    return result["errors"][0]


def test_one_that_lets_a_program_out_runs_no_task_and_doctor_says_why(world, backend):
    if backend == "srt":
        another_srt(world)
    else:
        first_on_the_path(world, {"bin/bwrap": HOLLOW_BWRAP})
    cause = f"{backend} failed its trial on this machine: a program in it could read a file in your"
    cause += " home, read a hidden file, write outside, reach a closed port."

    assert cause in refusal(world)
    assert cause in " ".join(world.script("bifrost", "doctor", status=1).stdout.split())
    assert not [*world.home.glob(".bifrost-trial-*")]


@pytest.mark.bubblewrap_only
def test_it_is_tried_once_and_again_when_it_has_changed_or_doctor_asks(world, backend):
    log, broken = world.root / "trials", world.root / "broken"
    counting = f"""#!/bin/sh
        case "$*" in *bifrost-trial*) echo tried >> {log}; [ ! -e {broken} ] || exit 1;; esac
        PATH='{world.env["PATH"]}' exec bwrap "$@"\n"""
    world.env["TMPDIR"] = str(world.root)
    world.configure(sandbox="auto")

    for count in (1, 2):
        first_on_the_path(world, {"bin/bwrap": counting + "#" * count})
        assert [world.run("true").status for _ in range(2)] == ["done"] * 2
        assert len(log.read_text().split()) == count

    broken.touch()
    world.script("bifrost", "doctor", status=1)
    assert "a program did not work in it" in refusal(world)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"version": "0.0.78"}, "sandbox-runtime@0.0.78, and Bifrost needs srt 0.0.84"),
        ({"node": "v20.20.2"}, "srt needs a newer Node"),
        (None, "srt is not on the PATH"),
    ],
)
def test_another_version_of_srt_or_node_is_refused_with_the_command_to_run(world, other, cause):
    world.configure(sandboxBackend="srt")
    if other:
        another_srt(world, **other)
    else:
        world.env["PATH"] = "/usr/bin:/bin"

    said = refusal(world)

    assert cause in said and "`npm install -g @anthropic-ai/sandbox-runtime@0.0.84`" in said
