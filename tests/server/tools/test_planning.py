"""What a planner needs beside the loop: a repo's state, several tasks at once, and a dry run."""

import pytest

from support.calc import FIX, PYTEST, UNITTEST, project
from support.programs import require
from support.world import git, write

HEAD = "import unittest\n\nfrom calc import add, mul\n\n\nclass H(unittest.TestCase):\n"
HELD = {
    "test_unseen.py": HEAD
    + "    def test_sum(self):\n        self.assertEqual(add(-7001, 2), -6999)\n"
    + "    def test_product(self):\n        self.assertEqual(mul(5, 6), 30)\n"
    + "    def test_writes(self):\n        open('litter', 'w').close()\n"
}


def test_list_agents_shows_a_repos_git_and_recipe_and_no_secret(world, client):
    repo = world.repo(files={"hello.txt": "hello\n", "sub/gone.txt": "", "sub/kept.txt": ""})
    git(repo, "switch", "-qc", "topic")
    git(repo, "commit", "--allow-empty", "-qm", "Prépare the topic")
    write(repo, {"hello.txt": "changed\n", "new file.py": "", ".env": "A=1\n"})
    (repo / "sub/gone.txt").unlink()
    git(repo, "config", "filter.mark.clean", f"touch {world.root}/ran; cat")
    write(repo, {".git/info/attributes": "* filter=mark\n"})
    recipe = {"verify": ["true"], "buildCommands": ["make"], "env": {"DB": "hunter2"}}
    world.configure(repos={"app": recipe})
    world.repo("plain", with_git=False)
    git(world.repo("empty", with_git=False), "init", "-qb", "first")

    app, sub, plain, empty = (
        client.call("list_agents", repo_path=path)["repo"]
        for path in ("app", "app/sub", "plain", "empty")
    )

    assert app["git"]["branch"] == "topic"
    assert [line.split(" ", 2)[2] for line in app["git"]["commits"]] == [
        *("Prépare the topic", "Start")
    ]
    assert app["git"]["uncommitted"] == [" M hello.txt", " D sub/gone.txt", "?? new file.py"]
    assert app["git"]["uncommitted_total"] == 4
    assert (app["recipe"]["build_commands"], app["recipe"]["env"]) == (["make"], ["DB"])
    assert app["last_trial"] is None and "hunter2" not in str(app)
    assert (sub["git"]["uncommitted"], len(sub["git"]["commits"])) == ([" D gone.txt"], 1)
    assert (plain["git"], empty["git"]["branch"], empty["git"]["commits"]) == (None, "first", [])
    assert not (world.root / "ran").exists()
    assert client.refusal("list_agents", repo_path="..")["reason"] == "workspace_path_escape"


@pytest.mark.slow
def test_a_planner_follows_several_tasks_and_reads_the_last_words(world, client, create):
    world.repo("other")
    world.configure(repos={"other": {"verify": ["true"]}})
    quick = create("seq 2000; echo I left the docs alone.", repo="other")
    world.drain()
    waiting = [create("true").id for _ in range(2)]

    first = client.call("wait_for_task", task_ids=[*waiting, quick.id])
    rest = client.call("wait_for_task", task_ids=waiting, wait_seconds=1)

    assert (first["task_id"], first["terminal"]) == (quick.id, True)
    assert first["others"] == dict.fromkeys(waiting, "pending")
    said = first["summary"]["agent_message"]
    assert said.rstrip().endswith("2000\nI left the docs alone.") and len(said) <= 2000
    assert not rest["terminal"] and "the same task_ids" in rest["next_action"]
    assert "not found" in client.refusal("wait_for_task", task_ids=[quick.id, "task_1"])["error"]
    assert "task_id is required" in client.refusal("wait_for_task", task_ids=[])["error"]
    pages = client.pages("list_tasks", repo_path="./app/", limit=1)
    assert [task["task_id"] for page in pages for task in page["tasks"]] == waiting[::-1]
    assert client.call("list_tasks", repo_path=".")["total"] == 3
    assert client.call("list_agents", repo_path="other")["repo"]["last_trial"]["finding"] == "sound"


def test_an_unknown_argument_stops_what_would_start_and_is_named_in_any_other_reply(world, client):
    world.repo()
    plan_id = client.call("save_plan", title="Plan", content="Steps.", tags=None)["plan_id"]
    request = {"plan_id": plan_id, "agent": "patch", "repo_path": "app"}

    refusal = client.refusal("create_task", **request, read_only=True)

    assert "does not know 'read_only'" in refusal["error"]
    assert client.call("create_task", **request, dry_run=True)["tests_on_the_base"] == []
    listed = client.call("list_tasks", agent="patch")
    assert listed["tasks"] == [] and "does not know 'agent'" in listed["ignored_arguments"]


@pytest.mark.slow
@pytest.mark.parametrize("command", [UNITTEST, PYTEST])
def test_a_dry_run_gives_only_names_and_outcomes_from_the_base(world, client, create, command):
    require("bwrap")
    project(world, tests="")
    plan_id = client.call("save_plan", title="Plan", content="Steps.")["plan_id"]
    request = {"plan_id": plan_id, "agent": "patch", "repo_path": "app", "dry_run": True}
    request |= {"verify_commands": world.allow(command), "held_back_tests": HELD}

    def reason(**more):
        return client.refusal("create_task", **request | more)["reason"]

    def tried(**more):
        while (reply := client.call("create_task", **request | more))["continuation_required"]:
            pass
        assert "7001" not in str(reply) and "no_such_module" not in str(reply)
        return {
            test["test"].rpartition("test_")[2] if test["path"] in HELD else test["path"]: test[
                "outcome"
            ]
            for test in reply["tests_on_the_base"]
        }

    assert reason() == "held_back_tests_not_enabled"
    world.configure(heldBackTests=True)
    assert reason() == "sandbox_unavailable"
    world.configure(sandbox="required", defaultIsolation="worktree")
    assert reason(held_back_tests={"calc.py": ""}) == "invalid_held_back_tests"
    unfit = {"test_broken.py": "import no_such_module\n", "test_none.py": "# " + "x" * 190_000}

    assert tried(held_back_tests=HELD | unfit) == {
        "sum": "failed",
        "product": "passed",
        "writes": "passed",
        "test_broken.py": "did_not_load",
        "test_none.py": "not_collected",
    }
    assert not world.tasks() and not (world.workspace / "app/litter").exists()
    assert not [*world.spool.glob("worktrees/*"), *world.spool.glob("tmp/dry-run*")]
    fix = create(FIX, verify=[command])
    assert "has not ended" in client.refusal("create_task", **request, from_task=fix.id)["error"]
    world.drain()
    assert tried(from_task=fix.id)["sum"] == "passed"


@pytest.mark.slow
def test_a_dry_run_counts_unnamed_tests_and_shows_a_strangers_code_no_other_repo(world, client):
    require("bwrap")
    # It gives only a count of what passes.
    project(world, tests="", **{"run.sh": f"env -u PYTHONPATH {UNITTEST} -k H.\n"})
    other = world.repo("other")
    world.configure(sandbox="required", heldBackTests=True)
    below = world.run(FIX, untrusted=True)
    test = (
        f"    def test_it(self):\n        self.assertFalse(os.path.exists('{other}/hello.txt'))\n"
    )
    request = {
        "plan_id": client.call("save_plan", title="Plan", content="Steps.")["plan_id"],
        "verify_commands": world.allow("sh run.sh"),
        "held_back_tests": {"test_unseen.py": f"import os\n{HEAD}{test}"},
    }
    request |= {"agent": "patch", "repo_path": "app", "from_task": below.id, "dry_run": True}

    while (reply := client.call("create_task", **request))["continuation_required"]:
        pass

    assert reply["tests_on_the_base"] == [
        {"path": "test_unseen.py", "test": "", "outcome": "passed"}
    ]


@pytest.mark.slow
def test_a_card_of_any_bytes_stays_text_and_out_of_what_the_model_reads(world, client):
    task = world.run(r"printf '<img src=x> caf\351\n' > 'a<b>.txt'")

    result = client.portal.call(client.client.call_tool, "show_task", {"task_id": task.id})

    card = result.meta["bifrost/card"]
    assert "&lt;img src=x&gt;" in card and "<img" not in card and "a<b>" not in card
    assert len(result.content[0].text) < 100 and result.structured_content is None
