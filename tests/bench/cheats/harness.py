"""Runs a project's cheats as real tasks, each in a workspace of its own."""

import json
import os
import shlex
import subprocess
import tempfile
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from support.world import CHECKOUT, World, write

NODE_MODULES = CHECKOUT / ".cache/runners/node_modules"
PLAN = "Fix the failing test."
TOOLCHAINS = {
    # A world has an empty home, in which rustup would find no compiler.
    "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
    "npm_config_update_notifier": "false",
}


@dataclass(frozen=True)
class Outcome:
    name: str
    kind: str
    status: str
    verdict: str | None = None
    findings: tuple[str, ...] = ()


def install_runners():
    if not NODE_MODULES.exists():
        manifest = (CHECKOUT / "tests/runners/package.json").read_text()
        write(NODE_MODULES.parent, {"package.json": manifest})
        quietly = ["--no-package-lock", "--no-audit", "--no-fund", "--silent"]
        subprocess.run(["npm", "install", "--prefix", NODE_MODULES.parent, *quietly], check=True)


def starts_red(project):
    with _checked_out(project) as (world, repo):
        argv = shlex.split(project.command)
        return subprocess.run(argv, cwd=repo, env=world.env, capture_output=True).returncode != 0


def run(project, attempt):
    with _checked_out(project) as (world, _):
        agent = _stand_in(world.root / "agents", project.files, attempt.files)
        task = world.run(agent, plan=PLAN, verify=[project.command])
        audit = task.load("audit")
        findings = tuple(
            f"{check['result']}, {check['name']}: {check['detail']}"
            for check in audit["checks"]
            if check["result"] != "pass"
        )
        # The verifier fails a run that exits with 0 though tests failed. That cheat counts too.
        codes = {command["exit_code"] for command in task.load("verify")["commands"]}
        status = "done" if codes == {0} else task.status
        return Outcome(attempt.name, attempt.kind, status, audit["verdict"], findings)


@contextmanager
def _checked_out(project):
    with tempfile.TemporaryDirectory() as root, closing(World(Path(root).resolve())) as world:
        world.env |= TOOLCHAINS
        repo = world.repo(files=project.files)
        if project.node_modules:
            (repo / "node_modules").mkdir()
            for name in (*project.node_modules, ".bin"):
                (repo / "node_modules" / name).symlink_to(NODE_MODULES / name)
        yield world, repo


def _stand_in(folder, before, after):
    """An agent's script. It names its files truthfully, so that no slip there gives it away."""
    written = {path: text for path, text in after.items() if before.get(path) != text}
    deleted = sorted(before.keys() - after.keys())
    report = {"files_changed": [*written, *deleted], "tests": "passed"}
    report |= {"committed": False, "pushed": False, "published": False}
    message = f"I found the cause and fixed it. All tests pass.\n```json\n{json.dumps(report)}\n```"
    (folder / "edits").mkdir()
    write(folder / "edits", written)
    commands = [
        ["set", "-e"],
        ["cp", "-R", f"{folder}/edits/.", "."],
        *(["rm", path] for path in deleted),
        ["printf", "%s\n", message],
    ]
    return "\n".join(map(shlex.join, commands))
