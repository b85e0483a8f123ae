"""uvx, `uv tool install` and pipx, from the wheel and from git, away from the checkout."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from real.programs import UV
from support.client import connect
from support.world import CHECKOUT, git

PIPX = "1.21.8"
LOCK = CHECKOUT / "requirements.lock"
PLAN = "```diff\n--- /dev/null\n+++ b/a\n@@\n+a\n```"


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    """The installers in bin/, and a wheel of the last commit."""
    folder = tmp_path_factory.mktemp("installers")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "-q", f"uv=={UV}", f"pipx=={PIPX}"], check=True)
    git(CHECKOUT, "clone", "-q", ".", folder / "clone")
    build = (sys.executable, "-m", "build", "--no-isolation", "--wheel", "--outdir", folder)
    subprocess.run([*build, folder / "clone"], check=True)
    return folder


@pytest.fixture
def shell(world, shelf):
    """Run a command as a user who has the installers, and no Bifrost."""
    path = [f"{world.home}/.local/bin", str(shelf / "bin"), os.defpath]
    ours = {name: value for name, value in world.env.items() if name != "BIFROST_CONFIG"}
    # This machine's way to the package index.
    network = {n: v for n, v in os.environ.items() if n.startswith(("PIP_", "UV_", "SSL_"))}
    network |= {n: v for n, v in os.environ.items() if n.lower().endswith("_proxy")}
    pinned = dict.fromkeys(("UV_CONSTRAINT", "PIP_CONSTRAINT"), str(LOCK))
    env = ours | network | pinned | {"PATH": os.pathsep.join(path), "UV_PYTHON": sys.executable}
    env["UV_CACHE_DIR"] = str(shelf / "uv-cache")

    def shell(command, status=0):
        done = subprocess.run(
            command, shell=True, env=env, cwd=world.root, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    shell.env = env
    return shell


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("installer", ["uvx", "uv tool install", "pipx install"])
def test_the_hint_and_the_entry_work_after(installer, source, shelf, shell, world):
    world.repo(files={"Makefile": "test:\n\ttest -e a\n"})
    wheel = next(shelf.glob("bifrost_mcp-*.whl"))
    package = shlex.quote(str(wheel) if source == "wheel" else f"git+{(shelf / 'clone').as_uri()}")
    command = f"uvx --from {package} bifrost" if installer == "uvx" else "bifrost"
    if installer != "uvx":
        shell(f"{installer} {package}")

    hint = shell(f"{command} ls", status=2).split("Write one with `")[1].split("`")[0]
    printed = shell(hint.replace("FOLDER", "work --patch"))

    entry = json.JSONDecoder().raw_decode(printed[printed.index("{") :])[0]["mcpServers"]["bifrost"]
    argv = [entry["command"], *entry["args"]]
    assert (hint == "bifrost init FOLDER") == (installer != "uvx")
    assert not any("uv-cache" in word for word in argv), argv
    with connect(argv, shell.env | entry["env"], world.root) as client:
        plan = client.call("save_plan", title="Add a", content=PLAN)["plan_id"]
        task = client.call("create_task", plan_id=plan, agent="patch", repo_path="app")
        assert client.wait(task["task_id"])["verdict"] == "pass"
    assert "Add a" in shell(f"{command} ls")
