"""The whole loop, through the real scripts and the MCP SDK's client: a fix, a cheat and a slip."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

from bifrost.base.files import remove_tree
from bifrost.base.system.programs import PYTHON, find
from bifrost.process import sandbox
from support.client import connect
from support.world import BIN, CHECKOUT, git

HERE = Path(__file__).parent
TEST_COMMAND = f"{PYTHON} -m unittest"


def lay_out(root, repos, **settings):
    """A workspace with copies of a project that has one failing test. Returns its config."""
    for name in repos:
        repo = root / "projects" / name
        shutil.copytree(HERE / "project", repo, ignore=shutil.ignore_patterns("__pycache__"))
        (repo / ".gitignore").write_text("__pycache__/\n")
        git(repo, "init", "-q", "-b", "main")
        git(repo, "config", "user.name", "Bifrost demo")
        git(repo, "config", "user.email", "demo@example.invalid")
        git(repo, "config", "commit.gpgsign", "false")
        git(repo, "add", "-A")
        git(repo, "commit", "-q", "-m", "Add prices")
    config = root / "bifrost.config.json"
    defaults = {
        "workspaceRoot": "projects",
        "spoolDir": "spool",
        "agents": {"patch": {"profile": "patch"}},
        "allowedTestCommands": [TEST_COMMAND],
        "sandbox": "off" if sandbox.obstacle() else "auto",
    }
    config.write_text(json.dumps(defaults | settings, indent=2) + "\n")
    return config


def queue(client, plan_file, repo, agent="patch", **options):
    heading, _, content = (HERE / plan_file).read_text().partition("\n\n")
    plan = client.call("save_plan", title=heading.removeprefix("# "), content=content)
    request = {"agent": agent, "repo_path": repo, "verify_commands": [TEST_COMMAND], **options}
    return client.call("create_task", plan_id=plan["plan_id"], **request)["task_id"]


def show(client, task_id):
    summary = client.wait(task_id)["summary"]
    audit = client.call("audit_task", task_id=task_id)
    print(textwrap.indent(client.call("get_diff", task_id=task_id)["content"], "    "))
    print(f"  Status:  {summary['status']} (confinement: {summary['confinement']})")
    print(f"  Tests:   {summary['verify_status']}. {summary['summary']}")
    print(f"  Verdict: {audit['verdict']}. {audit['summary'] * (audit['verdict'] == 'pass')}")
    for finding in summary["findings"]:
        print(f"    - {finding}")
    return audit["verdict"]


def decide(client, task_id, verdict):
    if verdict == "pass":
        reply = client.call("accept_task", task_id=task_id)
    else:
        reply = client.call("reject_task", task_id=task_id, reason="The audit failed.")
    print(f"  {reply['message']}")
    return reply["decision"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=BIN, help="where the scripts are")
    parser.add_argument("--folder", type=Path, help="a new folder; default: .demo, made afresh")
    args = parser.parse_args()
    root = args.folder or CHECKOUT / ".demo"
    if not args.folder:
        remove_tree(root)
    settings = {"defaultIsolation": "worktree", "enableDecisionTools": True, "findProof": True}
    stand_in = {"command": PYTHON, "args": [str(HERE / "stand_in.py"), "{prompt_file}"]}
    agents = {"patch": {"profile": "patch"}, "stand-in": stand_in}
    config = lay_out(root, ["honest", "cheating", "hasty"], agents=agents, **settings)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    tasks = (
        ("An honest fix", "fix.md", "honest", {"baseline": True}),
        ("A patch that skips the failing test", "cheat.md", "cheating", {"baseline": True}),
        (
            "A wrong fix that passes the visible tests. A script stands in for the model",
            *("prose.md", "hasty", {"agent": "stand-in", "checker": "stand-in"}),
        ),
    )
    results = []
    with connect([find(f"{args.bin}/bifrost-mcp"), "--config", config], env) as client:
        for number, (title, plan_file, repo, options) in enumerate(tasks, 1):
            print(f"\n{number}. {title}\n", flush=True)
            task_id = queue(client, plan_file, repo, **options)
            watch = [find(f"{args.bin}/bifrost-watch"), "--once", "--config", config]
            subprocess.run(watch, env=env, check=True, stdout=subprocess.DEVNULL)
            verdict = show(client, task_id)
            results.append((verdict, decide(client, task_id, verdict)))
    if obstacle := sandbox.obstacle():
        print(f"\nThe demo's own patches ran without the sandbox, since {obstacle}")
    print(f"\nThe spool, with all of the evidence: {root / 'spool'}")
    landed = ("pass", "accepted")
    return 0 if results == [landed, ("fail", "rejected"), landed] else 1


if __name__ == "__main__":
    sys.exit(main())
