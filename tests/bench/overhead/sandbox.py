"""What the sandbox and its proxy add to a run, and to an install."""

import os
import sys
from datetime import datetime

from bench.overhead.measuring import Row, median_of_each, ms, new_world, times_row
from real import programs
from support import network

_NETWORK = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "HTTPS_PROXY", "https_proxy")
_INSTALLS = {
    "npm": "npm install --prefix {0} --cache {0}/cache --no-audit --ignore-scripts eslint@9",
    "pip": f"{sys.executable} -m pip install --target {{0}} --no-cache-dir --no-compile pandas",
    "uv": "uv pip install --target {0} --no-cache pandas scipy",
}


def _seconds(world, sandbox, command):
    """From the moment that the verifier begins to lay the run out."""
    world.configure(sandbox=sandbox)
    task = world.run("date +%N > edited", verify=[command])
    assert task.status == "done", task.result["errors"]
    (run,) = task.load("verify")["commands"]
    began, ended = (datetime.fromisoformat(run[key]) for key in ("started_at", "finished_at"))
    return (ended - began).total_seconds()


def _both(world, command, runs):
    modes = ("required", "off")
    return median_of_each([[_seconds(world, mode, command) for mode in modes] for _ in range(runs)])


def rows():
    with new_world() as world, network.serving() as server:
        world.repo()
        world.configure(sandboxAllow={"hosts": [f"127.0.0.1:{server.port}"]})
        proxied = f"sh -c 'no_proxy= NO_PROXY= exec curl -sf http://127.0.0.1:{server.port}/'"
        for work, command in (("A run", "true"), ("A run with one request", proxied)):
            ours, floor = _both(world, command, 11)
            added = ours - floor
            yield Row(
                f"{work}, in the sandbox", f"{ms(added)} more", ms(floor), "150 ms", added < 0.15
            )
    with new_world(sandboxAllow={"hosts": ["*"]}) as world:
        world.repo()
        world.env |= {name: os.environ[name] for name in _NETWORK if name in os.environ}
        world.env["PATH"] += f"{os.pathsep}{programs.fetch() / 'bin'}"
        for tool, install in _INSTALLS.items():
            command = f"sh -ec 'to=$(mktemp -d); {install.format('$to')}; rm -r $to'"
            yield times_row(f"A cold install by {tool}", *_both(world, command, 5), 1.1)
