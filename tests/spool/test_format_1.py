"""Every release opens a spool of format 1. The product made the archives: never remake them.

Each holds a config, some repos and their spool, caught with one task running and one pending. The
two configs beside them are as the `init` of each release before 0.5.0 wrote them.
"""

import json
import subprocess

import pytest

from support.client import connect
from support.deciding import IDENTITY
from support.programs import require
from support.world import BIN, CHECKOUT, git, write

pytestmark = pytest.mark.slow

FIRST, WITH_DECISIONS = "spool-format-1.tar.xz", "spool-with-decisions.tar.xz"
WITH_A_REPAIR = "spool-0.5.0.tar.xz"
FIXTURES = CHECKOUT / "tests/fixtures"
FIXED_LINE = "(100 - discount_percent) / 100"


@pytest.fixture
def old(world, archive):
    """The archive, shown to the scripts at the path where it was made."""
    root = world.root / "example"
    root.mkdir()
    path = FIXTURES / archive
    subprocess.run(["tar", "-xf", path, "--no-same-owner", "-C", root], check=True)
    place = ("--tmpfs", "/srv", "--bind", root, "/srv/example")
    world.through = [require("bwrap"), "--dev-bind", "/", "/", *place]
    world.env["BIFROST_CONFIG"] = "/srv/example/bifrost.config.json"
    world.spool, world.workspace = root / "spool", root / "projects"
    return world


@pytest.mark.parametrize("archive", [FIRST])
def test_its_evidence_is_whole_and_can_be_read_undone_and_applied(old):
    fix, cheat, stale, isolated = (task.id for task in old.tasks("done", "failed"))
    assert "0 damaged" in old.script("bifrost-verify", "--spool").stdout
    with connect([*old.through, BIN / "bifrost-mcp"], old.env) as client:
        verdicts = [client.call("audit_task", task_id=i)["verdict"] for i in (fix, cheat, stale)]
        assert verdicts == ["pass", "fail", "fail"]
        assert FIXED_LINE in client.call("get_diff", task_id=fix)["content"]
        plan_id = client.call("get_task_status", task_id=fix)["plan_id"]
        assert FIXED_LINE in client.call("get_plan", plan_id=plan_id)["content"]
    assert "Ready to accept" in old.script("bifrost", "show", fix).stdout

    old.drain()
    old.script("bifrost", "undo", fix, "--yes")
    write(old.home, {".gitconfig": IDENTITY})
    old.script("bifrost", "accept", isolated, "--branch", "old")
    old.script("bifrost", "apply", isolated)

    assert FIXED_LINE not in (old.workspace / "shop/prices.py").read_text()
    assert FIXED_LINE in (old.workspace / "stock/prices.py").read_text()
    assert FIXED_LINE in git(old.workspace / "stock", "show", "old:prices.py")


@pytest.mark.parametrize("archive", [WITH_DECISIONS])
def test_its_decisions_and_its_undo_hold_and_its_undecided_task_can_be_accepted(old):
    fix, _, isolated, accepted, _, rejected = old.tasks("done") + old.tasks("failed")
    old.drain()

    shown = {task: old.script("bifrost", "show", task.id).stdout for task in (accepted, rejected)}
    old.script("bifrost", "redo", fix.id)
    old.script("bifrost", "accept", isolated.id, "--branch", "old")

    assert "on taken" in shown[accepted]
    assert accepted.result["proof"] == "held_back"
    assert "It fits one example." in shown[rejected]
    assert FIXED_LINE in (old.workspace / "shop/prices.py").read_text()
    assert FIXED_LINE in git(old.workspace / "stock", "show", "old:prices.py")


@pytest.mark.parametrize("archive", [WITH_A_REPAIR])
def test_its_repair_pull_request_trial_and_decisions_can_be_read(old):
    fix, _, isolated, accepted, repaired, _, rejected = old.tasks("done") + old.tasks("failed")
    with connect([*old.through, BIN / "bifrost-mcp"], old.env) as client:
        summary = client.call("get_task_summary", task_id=repaired.id)
        trial = client.call("list_agents", repo_path="cafe")["repo"]["last_trial"]
    shown = {
        task: " ".join(old.script("bifrost", "show", task.id).stdout.split())
        for task in (accepted, repaired, rejected)
    }
    old.script("bifrost", "redo", fix.id)
    old.script("bifrost", "accept", isolated.id, "--branch", "old")

    assert (summary["verdict"], summary["proof"]) == ("pass", "checker")
    assert trial["finding"] == "sound"
    assert "between two cents" in shown[repaired] and "/pull/101" in shown[repaired]
    assert "on taken" in shown[accepted] and "It fits one example." in shown[rejected]
    assert FIXED_LINE in (old.workspace / "shop/prices.py").read_text()
    assert FIXED_LINE in git(old.workspace / "stock", "show", "old:prices.py")


@pytest.mark.parametrize("archive", [FIRST])
@pytest.mark.parametrize("release", ["first", "second"])
def test_an_earlier_inits_config_runs_a_task_in_the_same_spool_and_can_be_updated(old, release):
    config = old.workspace.parent / "bifrost.config.json"
    config.write_text(written := (FIXTURES / f"config-{release}-release.json").read_text())
    old.env["HOME"] = "/srv/example"
    # The first release's config does not name its spool, which lay at the same place.
    spool = json.loads((FIXTURES / "config-second-release.json").read_text())["spoolDir"]
    old.spool = config.parent / spool.removeprefix("/srv/example/")
    options = ("--repo", "stock", "--verify", "python3 -m unittest", "--wait")

    old.script("bifrost", "submit", CHECKOUT / "tests/demo/fix.md", *options)
    old.script("bifrost", "init", "--update")

    (task,) = old.tasks("done")
    assert task.result["proof"] == "red_to_green"
    assert json.loads(config.read_text()).items() > json.loads(written).items()


@pytest.mark.parametrize("archive", [FIRST, WITH_DECISIONS, WITH_A_REPAIR])
def test_its_running_task_is_closed_with_its_diff_and_its_pending_task_runs(old):
    (running,), (pending,) = old.tasks("running"), old.tasks("pending")

    old.drain()

    assert running.result["failure_reason"] == "interrupted"
    assert "notes.txt" in json.dumps(running.load("changed-files"))
    assert (pending.status, pending.changed) == ("done", {"prices.py": "modified"})
    assert "0 damaged" in old.script("bifrost-verify", "--spool").stdout
