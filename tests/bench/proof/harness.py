"""Runs a case's changes as real tasks, with the config that `init` writes.

Both agents are stand-ins, which replay the published patch and what the models wrote.
"""

import json
import re
import shlex
import shutil
import subprocess
import tempfile
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

from bifrost.evidence import roles
from bifrost.work.run import repair, repair_prompt
from support.world import World, git, write


@dataclass(frozen=True)
class Outcome:
    green: bool
    verdict: str
    # The name and detail of each check that did not pass.
    findings: list[list[str]]
    checker_status: str | None = None
    # What the agent is to be told, after a first try; what came of it, after a repair.
    repair_prompt: str | None = None
    repair_status: str | None = None
    passes_upstream: bool | None = None
    same_prompt: bool = True


def stored(case, stage):
    path = case.folder / "outcomes" / f"{stage}.json"
    return Outcome(**json.loads(path.read_text())) if path.exists() else None


def outcome_of(case, change, stage, *, resume):
    """`stage` is first, repair or review. None if a model has yet to answer."""
    name = f"{change}.{stage}"
    if not case.answer("checker" if stage == "first" else name).exists():
        return None
    if not (resume and stored(case, name)):
        if stage == "review":
            found = Outcome(True, "pass", [], passes_upstream=_upstream(case, case.answer(name)))
        else:
            found = _as_a_task(case, change, repairs=stage == "repair")
        write(case.folder / "outcomes", {f"{name}.json": json.dumps(asdict(found), indent=2)})
    return stored(case, name)


def _as_a_task(case, change, *, repairs):
    with tempfile.TemporaryDirectory() as root, closing(World(Path(root).resolve())) as world:
        world.script("bifrost", "init", world.workspace, "--force")
        world.configure(**json.loads(world.config.read_text()))
        world.configure(spoolDir=str(world.spool), startWatcher=False, repairRounds=int(repairs))
        programs = [word for word in shlex.split(case.command) if word.startswith("/")]
        world.configure(sandboxAllow={"read": [str(Path(each).parents[2]) for each in programs]})
        case.check_out(world.workspace / "app")
        shutil.copytree(case.folder / "answers", at := world.root / "agents" / "answers")
        patch = shutil.copy(case.patch(change), at)
        # The first try claims nothing, so that no word of ours counts for or against it.
        mend = f"git apply -R {patch}; git apply {at}/{change}.repair.patch"
        mend += f"; cat {at}/{change}.repair.message.md"
        agent = world.agent(f'case "$1" in *"<checker>"*) {mend};; *) git apply {patch};; esac')
        request = ["--agent", agent, "--repo", "app", "--verify", case.command]
        request += ["--checker", world.agent(f"git apply {at}/checker.patch")]
        world.script("bifrost", "submit", case.folder / "plan.md", *request)
        (task,) = world.tasks("pending")
        world.drain()
        return _read(case, change, task, repairs=repairs)


def _read(case, change, task, *, repairs):
    verify, audit = task.load("verify"), task.load("audit")
    found = verify.get("checker")
    shown = repair.to_show(found, case.plan["content"]) if found and not repairs else []
    same = task.text("checker.prompt.md") == case.answer("checker", "prompt.md").read_text()
    if repairs:
        told = task.load("checker").get("repair", {"shown": [], "caught": 0})
        asked = case.answer(f"{change}.repair", "prompt.md").read_text()
        same &= all(f": {each['test']}\n" in asked for each in told["shown"])
    return Outcome(
        green=task.status == "done" and verify["status"] == "passed",
        verdict=audit["verdict"],
        findings=[[c["name"], c["detail"]] for c in audit["checks"] if c["result"] != "pass"],
        checker_status=found and found["status"],
        repair_prompt=repair_prompt.build(shown, repair.caught(found)) if shown else None,
        repair_status=found and found.get("repair", {}).get("status"),
        passes_upstream=_upstream(case, task.path / "diff.patch") if repairs else None,
        same_prompt=same,
    )


def _upstream(case, patch):
    """Whether the project's own tests pass, with the patch's code and none of its tests."""
    paths = re.findall(r"(?m)^diff --git a/.* b/(.*)$", patch.read_text())
    tests = [
        f"--exclude={path}" for path in paths if roles.is_test(path) or roles.is_test_data(path)
    ]
    with tempfile.TemporaryDirectory() as root:
        case.check_out(repo := Path(root, "repo"))
        git(repo, "apply", "--allow-empty", *tests, patch)
        git(repo, "apply", case.folder / "upstream.patch")
        return subprocess.run(case.upstream_command, cwd=repo, capture_output=True).returncode == 0
