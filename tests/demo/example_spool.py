"""Make spool.example by running the product, in namespaces where paths and names are neutral."""

import shutil
import socket
import subprocess
import sys
from pathlib import Path

from demo.demo import lay_out, queue
from support.client import connect
from support.world import BIN, CHECKOUT, STATES, until

ROOT = Path("/srv/example")
SLOW_AGENT = {"command": "sh", "args": ["-c", "echo Reading prices.py; sleep 600"]}


def make(target, folders):
    subprocess.run(["mount", "-t", "tmpfs", "example", ROOT.parent], check=True)
    socket.sethostname("example")
    agents = {"patch": {"profile": "patch"}, "slow": SLOW_AGENT}
    config = lay_out(ROOT, ["shop", "till", "cart"], agents=agents, sandbox="off")
    env = {"PATH": "/usr/bin:/bin", "HOME": str(ROOT), "BIFROST_CONFIG": str(config)}
    with connect([BIN / "bifrost-mcp"], env) as client:
        watcher = subprocess.Popen([BIN / "bifrost-watch"], env=env)
        client.wait(queue(client, "fix.md", "shop", baseline=True))
        client.wait(queue(client, "cheat.md", "till"))
        # The fix is in already, so this patch no longer applies.
        client.wait(queue(client, "fix.md", "shop"))
        running = queue(client, "fix.md", "cart", agent="slow")
        pending = queue(client, "fix.md", "cart")
        until(
            lambda: "Reading" in client.call("get_task_stdout_tail", task_id=running)["stdout_tail"]
        )
        shutil.rmtree(target, ignore_errors=True)
        for name in folders:
            shutil.copytree(ROOT / "spool" / name, target / name)
        for task_id in (pending, running):
            client.call("kill_task", task_id=task_id)
            client.wait(task_id)
        watcher.terminate()
        watcher.wait()


if __name__ == "__main__":
    if sys.argv[1:] == ["--inside"]:
        make(CHECKOUT / "spool.example", ("plans", *STATES))
    else:
        inside = [sys.executable, "-m", "demo.example_spool", "--inside"]
        sys.exit(subprocess.run(["unshare", "-rmu", *inside]).returncode)
