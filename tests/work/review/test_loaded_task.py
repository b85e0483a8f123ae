"""The one loaded task: when it is read again, who its rivals are, and how it leaves."""

import json

import pytest

from bifrost.guard.redact import Redactor
from bifrost.spool.layout import Spool
from bifrost.work.outgoing import redacted
from bifrost.work.review.loaded import Tasks
from cli.cases import SECRET


@pytest.mark.slow
def test_a_task_is_kept_until_it_or_one_beneath_it_changes(world):
    below = world.run("echo a > a", verify=["true"], isolation="worktree")
    top = world.run("echo b > b", verify=["true"], from_task=below.id)
    tasks = Tasks(Spool(world.spool))
    first = tasks.get(top.id)
    assert (first.verdict, first.beneath[0].choice) == ("pass", None)
    assert tasks.get(top.id) is first

    world.script("bifrost", "reject", below.id)
    assert tasks.get(top.id).beneath[0].choice == "rejected"

    (top.path / "diff.patch").write_text("")
    assert tasks.get(top.id).verdict == "fail"


def test_a_loaded_task_is_redacted_as_it_is_read(world):
    task = world.run(f"echo {SECRET} | tee {SECRET}.txt", plan=f"Use {SECRET}")
    loaded = Tasks(Spool(world.spool)).get(task.id)

    (shown,) = redacted([loaded], Redactor([]))

    for name in ("plan", "message", "files", "changes"):
        assert SECRET in str(getattr(loaded, name)) and SECRET not in str(getattr(shown, name))
    with pytest.raises(TypeError, match="would not be redacted"):
        shown.evidence("agent.json")


@pytest.mark.slow
def test_rivals_answer_one_plan_in_one_repo_and_are_not_stacked_on_each_other(world, client):
    world.repo(), world.repo("other")
    plan = client.call("save_plan", title="Mend", content="Mend it.")["plan_id"]
    asked = {"plan_id": plan, "agent": world.agent("echo x >> a"), "isolation": "worktree"}

    def create(repo="app", **more):
        return client.call("create_task", repo_path=repo, **asked, **more)["task_id"]

    first, rival, elsewhere = create(), create(), create("other")
    stacked = create(from_task=first)
    world.drain()

    def compared(name):
        printed = world.script("bifrost", "compare", name, "--json").stdout
        return [card["task_id"] for card in json.loads(printed)]

    assert compared(first) == [first, rival]
    assert compared(stacked) == [rival, stacked]
    assert compared(elsewhere) == [elsewhere]
