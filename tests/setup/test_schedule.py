import plistlib
import re
import shlex
import subprocess

import pytest

from setup.scheduling import assert_done, awkward, entry
from support.world import MARK, write


@pytest.fixture
def bare(world):
    awkward(world)
    return {"HOME": str(world.home), MARK: str(world.home)}


def test_the_cron_line_needs_nothing_of_the_shell_even_when_path_is_too_long(world, bare):
    clutter = [world.root / f"{'long' * 20}{number}" for number in range(20)]
    for folder in clutter:
        folder.mkdir()
    world.env["PATH"] += "".join(f":{folder}" for folder in clutter)
    line = entry(world, "cron")
    assert line.startswith("* * * * * ") and len(line) < 1000
    assert not re.search(r"(?<!\\)%", line)
    title = world.drop("scripted")

    subprocess.run(["/bin/sh", "-c", line[10:].replace(r"\%", "%")], env=bare, cwd="/", check=True)

    assert_done(world, title)
    assert "ended" in (world.spool / "watcher.log").read_text()


def test_the_launchd_entry_starts_a_watcher(world, bare):
    job = plistlib.loads(entry(world, "launchd").encode())
    assert job["ProcessType"] == "Interactive"
    assert "." not in job["EnvironmentVariables"]["PATH"].split(":")
    title = world.drop("scripted")
    env = bare | job["EnvironmentVariables"]
    with subprocess.Popen(job["ProgramArguments"], env=env, cwd="/") as watcher:
        try:
            assert_done(world, title)
        finally:
            watcher.terminate()


def test_the_action_of_the_windows_entry_sets_its_own_variables_and_keeps_a_log(world, bare):
    action, _, settings, _ = entry(world, "windows").splitlines()
    assert " -Priority 4 " in settings
    quoted = re.findall(r"'((?:[^']|'')*)'", action)
    program, arguments = (text.replace("''", "'") for text in quoted)
    words = shlex.shlex(arguments, posix=True)
    words.quotes, words.whitespace_split = '"', True
    title = world.drop("scripted")

    subprocess.run([program, *words], env=bare, cwd="/", check=True)

    assert_done(world, title)
    assert "ended" in (world.spool / "watcher.log").read_text()


def test_a_key_of_the_shell_stays_out_of_the_entry_and_is_warned_of(world):
    world.configure(agents={"codex": {"profile": "codex", "command": "no-such-codex"}})
    env = world.env | {"OPENAI_API_KEY": "plainwordsnobodyspots"}
    done = world.script("bifrost", "schedule", "systemd", env=env)
    assert "plainwords" not in done.stdout + done.stderr
    assert "will not get OPENAI_API_KEY" in done.stderr
    assert "'no-such-codex' of the agent 'codex' was not found" in done.stderr


def test_a_line_break_in_a_path_is_refused(world):
    world.configure(spoolDir=str(world.root / "two\nlines"))
    done = world.script("bifrost", "schedule", "cron", status=2)
    assert (done.stdout, "Rename it" in done.stderr) == ("", True)


def test_installing_the_cron_line_again_replaces_the_old_one(world, bare):
    # A stand-in, so that the real table of whoever runs the tests is left alone.
    stand_in = '#!/bin/sh\ncd; if [ "$1" = -l ]; then cat table; else cat >new; mv new table; fi'
    write(world.home, {"table": "@daily mine\n", "bin/crontab": stand_in})
    (world.home / "bin/crontab").chmod(0o755)
    env = world.env | {"PATH": f"{world.home}/bin:{world.env['PATH']}"}
    advice = world.script("bifrost", "schedule", "cron").stderr
    (install,) = (line for line in advice.splitlines() if "crontab -l" in line)

    for _ in range(2):
        subprocess.run(["sh", "-c", install], env=env, check=True, capture_output=True)

    mine, ours = (world.home / "table").read_text().splitlines()
    assert mine == "@daily mine" and "--once" in ours


def test_a_proxy_and_certificates_are_kept_unless_they_hold_a_password(world):
    world.configure(agents={"codex": {"profile": "codex"}})
    kept = {"HTTPS_PROXY": "http://127.0.0.1:9", "NODE_EXTRA_CA_CERTS": "/etc/ours.pem"}
    env = world.env | kept | {"http_proxy": "http://me:plainwords@127.0.0.1:9"}

    done = world.script("bifrost", "schedule", "systemd", env=env)

    assert all(f"{name}={value}" in done.stdout for name, value in kept.items())
    assert "plainwords" not in done.stdout + done.stderr
    assert "will not get http_proxy from" in done.stderr
