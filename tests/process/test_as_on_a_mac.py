"""Processes started as on macOS, through the stand-in in fixtures/as_on_a_mac. No Mac is used."""

import socket
import sys

import pytest

from support.world import CHECKOUT, git, until

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="The stand-in is for Linux."),
]

CALC = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "test_calc.py": "import unittest\nfrom calc import add\n\n\nclass T(unittest.TestCase):\n"
    "    def test_add(self):\n        self.assertEqual(add(1, 2), 3)\n",
    ".gitignore": "__pycache__/\n",
}
# Each is found by one sign alone: its session, a descriptor, its environment, its parent.
LEAVERS = """
python3 -I -c 'import subprocess; subprocess.Popen(["sleep", "600"], process_group=0)'
(setsid sleep 601 &)
python3 -I -c 'import subprocess; subprocess.Popen(["tail", "-F", "none"], start_new_session=1)'
python3 -I -c 'import subprocess; subprocess.run(["sleep", "602"], start_new_session=1)' &
"""


@pytest.fixture
def mac(world):
    """The stand-in's log. As there, the temporary folder is reached through a link."""
    (world.root / "private").mkdir()
    (world.root / "var").symlink_to("private")
    world.env |= {
        "PYTHONPATH": str(CHECKOUT / "tests/fixtures/as_on_a_mac"),
        "MAC_LOG": str(world.root / "mac.log"),
        "TMPDIR": str(world.root / "var"),
    }
    return world.root / "mac.log"


def test_a_plan_goes_from_submit_to_accept_and_leaves_no_process(world, mac):
    repo = world.repo(files=CALC)
    git(repo, "config", "user.name", "Owner")
    git(repo, "config", "user.email", "owner@example.invalid")
    gate, wait = world.gate()
    agent = world.agent(f"sed -i 's/a - b/a + b/' calc.py{LEAVERS}{wait}")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve = ["python3", "-I", "-m", "http.server", "-b", "127.0.0.1", str(port)]
    server = {"command": serve, "port": port}
    recipe = {"verify": "python3 -m unittest", "services": {"web": server}}
    world.configure(
        startWatcher=True, defaultIsolation="worktree", findProof=True, repos={"app": recipe}
    )
    assert "Tasks can run" in world.script("bifrost", "doctor").stdout

    world.script("bifrost", "submit", "--agent", agent, "--repo", "app", "-m", "Mend add.")
    until(lambda: any(p.seen["cmdline"] == ["sleep", "602"] for p in world.processes()), "sleep")
    gate.touch()
    (task,) = world.tasks()

    assert (task.wait().result["verdict"], task.result["proof"]) == ("pass", "red_to_green")
    until(lambda: not world.processes(), "every process to end")
    world.script("bifrost", "accept", task.id, "--into", "main")
    assert "a + b" in git(repo, "show", "main:calc.py")
    assert "without an exec" not in mac.read_text()
    assert f"F_FULLFSYNC {world.spool / 'done'}\n" in mac.read_text()
    assert f"F_FULLFSYNC {world.spool / 'running' / task.id}/.partial-" in mac.read_text()


def test_a_cancel_asks_a_process_that_left_its_group_to_end_and_then_kills_it(world, mac):
    repo = world.repo()
    polite = "trap 'touch asked' TERM; touch ready; while :; do sleep 0.1; done"
    title = world.drop(world.agent(f'(setsid sh -c "{polite}" &); sleep 600'))
    world.start("bifrost-watch", "--once")
    until((repo / "ready").exists, "the agent")

    world.script("bifrost", "cancel", world.titled(title).id)

    assert world.titled(title).wait().status == "canceled"
    assert (repo / "asked").exists()
    until(lambda: not world.processes(), "every process to end")
