"""Without the sandbox, a write outside the repo is detected."""

import os

import pytest

from support.world import write


def strays(task):
    return {change["path"]: change["change"] for change in task.result["out_of_scope_changes"]}


def test_any_change_in_the_workspace_is_a_violation_with_a_plan_for_review(world):
    other = world.repo("other", {"a.txt": "aaa\n", "gone.txt": "x", ".gitignore": "node_modules\n"})
    write(other, {"node_modules/dep/index.js": "good"})
    script = """echo SECRET=1 > ../.env; cd ../other; rm gone.txt
        echo evil > node_modules/dep/index.js
        cp -p a.txt ../app/t; echo bbb > a.txt; touch -r ../app/t a.txt
        echo x > .git/hooks/pre-commit"""

    task = world.run(script, verify=["true"])

    assert task.status == "failed_scope_violation"
    assert strays(task) == {
        ".env": "added",
        "other/.git/hooks/pre-commit": "added",
        "other/a.txt": "modified",
        "other/gone.txt": "deleted",
        "other/node_modules/dep/index.js": "modified",
    }
    assert (task.load("verify")["status"], task.load("verify")["failure_reason"]) == (
        "failed",
        "scope_violation",
    )
    assert "other/gone.txt" in task.text("rollback_scope_violation_plan.md")
    assert len(task.load("rollback-plan")["out_of_scope_changes"]) == 5
    assert (other / "a.txt").read_text() == "bbb\n"
    assert task.troubles["scope_changes"] == "fail"


def test_the_check_has_no_cap_on_files(world):
    (world.workspace / "many").mkdir()
    for number in range(6000):
        os.mknod(world.workspace / f"many/{number}")

    assert strays(world.run("echo x >> ../many/999")) == {"many/999": "modified"}


def test_a_write_by_the_test_run_or_through_a_link_counts_too(world):
    write(world.workspace, {"shared.txt": "x"})

    task = world.run("ln -s ../shared.txt link; echo y > link", verify=["touch ../by-the-tests"])

    assert strays(task) == {"shared.txt": "modified", "by-the-tests": "added"}


def test_ignore_paths_excuses_editors_and_git_status_needs_no_excuse(world):
    world.configure(ignorePaths=["*.swp", ".next/"])
    world.repo("other")

    task = world.run("cd ../other; mkdir .next; touch .a.swp .next/cache; git status")

    assert task.status == "done"


@pytest.mark.parametrize("name", ["bifrost.config.json", ".env"])
def test_changing_the_config_is_a_violation_wherever_it_lies(world, name):
    world.configure(ignorePaths=["*"])

    task = world.run(f"echo >> {world.config.parent / name}", verify=["true"])

    assert task.status == "failed_scope_violation"
    assert list(strays(task)) == [str(world.config.parent / name)]
    assert task.load("verify")["commands"] == []


@pytest.mark.slow
def test_a_config_and_spool_inside_the_repo_are_protected_and_are_no_change(world):
    repo = world.repo()
    world.config, world.spool = repo / "safe-bifrost.config.json", repo / ".queue"
    world.env["BIFROST_CONFIG"] = str(world.config)
    world.configure(spoolDir=".queue")
    plan = "```diff\n--- a/safe-bifrost.config.json\n+++ /dev/null\n```"

    assert world.run("touch new").changed == {"new": "added"}
    assert world.run("patch", plan=plan).status == "failed"
    assert world.run("echo >> safe-bifrost.config.json").status == "failed_scope_violation"


def test_destroyed_history_is_noticed_here_and_elsewhere(world):
    world.repo("other")

    task = world.run("rm -rf ../other/.git/objects/?? .git/objects/??")

    assert [path for path in strays(task) if path.startswith("other/.git/objects/")]
    assert "git_refs_moved" in task.troubles
