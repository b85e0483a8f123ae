import json

import psutil

from bifrost.spool import locks
from bifrost.spool.layout import Spool
from support.client import connect
from support.programs import require
from support.world import BIN, until
from windows.scenes import ORPHAN, STAY, is_alive, orphan_in

NODE_PROJECT = {
    "package.json": json.dumps({"scripts": {"test": "node --test"}}),
    "sum.js": "exports.sum = (a, b) => a - b;\r\n",
    "sum.test.js": "require('node:test')('adds', () => "
    "require('node:assert').equal(require('./sum').sum(1, 2), 3));\r\n",
}


def test_an_agent_gets_its_prompt_and_npm_test_verifies_its_exact_change(world):
    require("npm")
    world.repo(files=NODE_PROJECT)
    fix = """
        assert 'Make "sum" add & 加' in sys.argv[1]
        Path("sum.js").write_bytes(Path("sum.js").read_bytes().replace(b"-", b"+"))
    """

    task = world.run(fix, plan='Make "sum" add & 加', verify=["npm test"])

    assert task.status == "done", task.result
    assert task.changed == {"sum.js": "modified"}
    assert b"+exports.sum = (a, b) => a + b;\r\n" in (task.path / "diff.patch").read_bytes()
    assert task.load("verify")["commands"][0]["tests"]["passed"] == 1
    assert task.id in world.script("bifrost", "ls").stdout


def test_a_write_outside_the_repo_is_a_scope_violation(world):
    world.repo("other", with_git=False)

    task = world.run("Path('../other/hello.txt').write_text('HELLO')")

    assert task.status == "failed_scope_violation"
    assert [c["path"] for c in task.result["out_of_scope_changes"]] == ["other/hello.txt"]


def test_a_polling_watcher_starts_a_task_and_a_client_cancels_it(world):
    repo = world.repo(with_git=False)
    agent = world.agent(ORPHAN + STAY)
    world.watcher()

    with connect([BIN / "bifrost-mcp.cmd"], world.env, world.root) as client:
        plan = client.call("save_plan", title="计划", content="Wait.")["plan_id"]
        task_id = client.call("create_task", plan_id=plan, agent=agent, repo_path="APP")["task_id"]
        orphan = orphan_in(repo)
        client.call("cancel_task", task_id=task_id)
        assert client.wait(task_id)["summary"]["status"] == "canceled"

    assert not is_alive(orphan)


def test_a_killed_runner_leaves_no_survivor_and_its_task_is_closed_with_the_diff(world):
    repo = world.repo(with_git=False)
    title = world.drop(world.agent(ORPHAN + STAY))
    world.watcher()
    orphan, task = orphan_in(repo), world.titled(title)
    assert locks.is_held(Spool(world.spool), task.id)

    psutil.Process(task.load("runtime")["runner_pid"]).kill()

    until(lambda: task.ended, "the task to be closed")
    assert not is_alive(orphan)
    assert task.load("status")["failure_reason"] == "interrupted"
    assert task.changed == {"orphan.pid": "added"}
