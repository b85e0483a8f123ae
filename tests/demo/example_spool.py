"""Make spool.example by running the product, in namespaces where paths and names are neutral."""

import argparse
import lzma
import os
import shutil
import socket
import subprocess
import sys
import tarfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from demo.demo import HERE, TEST_COMMAND, lay_out, queue
from support.client import connect
from support.forge import GitHub, Issue
from support.world import BIN, CHECKOUT, STATES, git, until

ROOT = Path("/srv/example")
SLOW_AGENT = {
    "command": "sh",
    "args": ["-c", "echo half > notes.txt; echo Reading prices.py; sleep 600"],
}


def make(keep, for_an_archive):
    """Call `keep` at a moment when the spool has a task in each state."""
    subprocess.run(["mount", "-t", "tmpfs", "example", ROOT.parent], check=True)
    socket.sethostname("example")
    agents = {"patch": {"profile": "patch"}, "slow": SLOW_AGENT}
    repos = ["shop", "till", "cart", "stock"]
    if for_an_archive:
        agents["stand-in"] = {
            "command": "python3",
            "args": [f"{ROOT}/stand_in.py", "{prompt_file}"],
        }
        config = lay_out(ROOT, [*repos, "cafe"], agents=agents, sandbox="auto")
    else:
        config = lay_out(ROOT, repos, agents=agents, sandbox="off")
    env = {"PATH": "/usr/bin:/bin", "HOME": str(ROOT), "BIFROST_CONFIG": str(config)}
    with connect([BIN / "bifrost-mcp"], env) as client:
        watcher = subprocess.Popen([BIN / "bifrost-watch"], env=env)
        client.wait(queue(client, "fix.md", "shop", baseline=True, idempotency_key="first"))
        client.wait(queue(client, "cheat.md", "till"))
        # The fix is in already, so this patch no longer applies.
        client.wait(queue(client, "fix.md", "shop"))
        client.wait(queue(client, "fix.md", "stock", isolation="worktree"))
        if for_an_archive:
            decide_some(env)
            answer_an_issue(env)
        running = queue(client, "fix.md", "cart", agent="slow", isolation="none")
        pending = queue(client, "fix.md", "cart", isolation="none")
        until(
            lambda: "Reading" in client.call("get_task_stdout_tail", task_id=running)["stdout_tail"]
        )
        keep()
        for task_id in (pending, running):
            client.call("kill_task", task_id=task_id)
            client.wait(task_id)
        watcher.terminate()
        watcher.wait()


def copy_the_tasks():
    target = CHECKOUT / "spool.example"
    shutil.rmtree(target, ignore_errors=True)
    for name in ("plans", *STATES):
        shutil.copytree(ROOT / "spool" / name, target / name)


def run_bifrost(env, *words):
    done = subprocess.run([BIN / "bifrost", *words], env=env, capture_output=True, text=True)
    assert not done.returncode or words[0] == "submit", done.stdout + done.stderr


def decide_some(env):
    """What only an archive keeps: a held-back test, each kind of decision, and an undo."""
    bifrost = partial(run_bifrost, env)
    options = ("--agent", "patch", "--repo", "stock", "--isolation", "worktree", "--wait")
    tests = shutil.copytree(HERE / "held_back", ROOT / "held_back")
    for plan in ("fix.md", "near_miss.md"):
        bifrost("submit", HERE / plan, *options, "--verify", TEST_COMMAND, "--held-back", tests)
    done, failed = (sorted(os.listdir(ROOT / "spool" / state)) for state in ("done", "failed"))
    bifrost("accept", done[-1], "--branch", "taken")
    bifrost("reject", failed[-1], "--reason", "It fits one example.")
    bifrost("undo", done[0], "--yes")


def answer_an_issue(env):
    """With the keys that `init` writes: a checker, a repair, a pull request and a sound trial."""
    user = SimpleNamespace(root=ROOT, home=ROOT, env=dict(env))
    bifrost = partial(run_bifrost, user.env)
    shutil.copy(HERE / "stand_in.py", ROOT)
    bifrost("init", "--update")
    with GitHub(user, ROOT / "projects/cafe") as forge:
        heading, _, text = (HERE / "prose.md").read_text().partition("\n\n")
        forge.issues[12] = Issue(heading.removeprefix("# "), text)
        agents = ("--agent", "stand-in", "--checker", "stand-in")
        bifrost("submit", "--issue", "12", "--repo", "cafe", *agents, "--wait")
        bifrost("accept", "last", "--pr", "--yes")
        git(forge.repo, "merge", "-q", forge.pulls[0].head)
    run_bifrost(env, "try", "cafe")


def archive_everything(path):
    def wanted(entry):
        bulk = (".sample", "__pycache__", "tmp/reserve", ".config", ".cache")
        return None if entry.isfifo() or entry.name.endswith(bulk) else entry

    with tarfile.open(path, "w:xz") as archive:
        archive.add(ROOT, ".", filter=wanted)
    assert bytes(CHECKOUT) not in lzma.decompress(Path(path).read_bytes()), "It names this checkout"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--archive", help="keep config, projects and whole spool as a .tar.xz")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.inside:
        keep = partial(archive_everything, args.archive) if args.archive else copy_the_tasks
        make(keep, for_an_archive=bool(args.archive))
    else:
        inside = [sys.executable, "-m", "demo.example_spool", "--inside", *sys.argv[1:]]
        sys.exit(subprocess.run(["unshare", "-rmu", *inside]).returncode)
