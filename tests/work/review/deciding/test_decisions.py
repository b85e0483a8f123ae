"""Rejecting, settling, and what the lists and the tools make of decisions."""

import json

import pytest

from support.deciding import edits
from support.world import write

slow = pytest.mark.slow


def listed(owner, *words):
    return owner.world.script("bifrost", "ls", *words).stdout


@pytest.mark.slow
def test_reject_frees_the_worktree_and_keeps_what_exists_nowhere_else(owner):
    task = owner.task(f"{edits(3)}; echo a > data.local; echo KEY=1 > .env")
    other = owner.task(edits(4), ["true"])
    worktree = owner.world.spool / "worktrees" / task.id
    write(worktree / "app", {"words.py": "# Saved here by the owner.\n"})

    said = owner.bifrost("reject", task, "--reason", "Not this way.")

    kept = worktree.with_name(f"{task.id}.kept")
    assert not worktree.exists()
    assert str(kept) in said
    names = sorted(path.name for path in kept.rglob("*") if path.is_file())
    assert names == [".env", "data.local", "words.py"]
    assert "+changed" in owner.bifrost("diff", task)
    assert (task.id in listed(owner), other.id in listed(owner)) == (False, True)
    assert "1 decided task" in owner.bifrost("ls")
    assert "Rejected: Not this way." in listed(owner, "--all")
    rows = json.loads(listed(owner, "--json"))["tasks"]
    assert [row["decision"] for row in rows] == [None, "rejected"]
    assert rows[0]["verdict"] == "pass"

    assert "words.py" in owner.bifrost("prune", "--older-than", "0")
    assert (kept / "app/words.py").exists()
    owner.bifrost("prune", "--older-than", "0", "--only-copies")
    assert [each.id for each in owner.world.tasks()] == [other.id]
    assert not kept.exists()


@slow
def test_a_forged_decision_hides_nothing(owner):
    task, other = owner.task(edits(3)), owner.task(edits(4))
    owner.bifrost("reject", other)
    history = owner.world.spool / "history"
    (history / other.id).rename(history / task.id)
    (owner.world.spool / "decided" / task.id).touch()

    assert task.id in listed(owner)
    assert json.loads(owner.bifrost("show", task, "--json"))["decision"] is None


@slow
def test_in_place_reject_offers_the_undo_and_apply_counts_as_accepting(owner):
    in_place, apart = owner.task(edits(3), isolation="none"), owner.task(edits(9))

    assert "bifrost undo" in owner.bifrost("reject", in_place)
    assert "changed" in (owner.repo / "notes.txt").read_text()

    for words, decision in (
        (("apply",), "accepted"),
        (("undo", "-y"), None),
        (("redo",), "accepted"),
    ):
        owner.bifrost(*words, apart)
        assert json.loads(owner.bifrost("show", apart, "--json"))["decision"] == decision
    assert "--force" in owner.bifrost("reject", apart, status=1)


@slow
def test_accepting_an_answer_settles_its_rivals_in_that_repo(owner, client):
    owner.world.repo("other")
    plan = client.call("save_plan", title="Mend", content="Mend the notes.")["plan_id"]
    for script, repo in ((edits(3), "app"), (edits(4), "app"), ("echo a > a.txt", "other")):
        agent = owner.world.agent(script)
        client.call("create_task", plan_id=plan, agent=agent, repo_path=repo, test_command="true")
    owner.world.drain()
    first, rival, elsewhere = owner.world.tasks()

    assert "Accepted 2 of 2." in owner.bifrost("accept", "--ready")

    assert owner.decision(rival)["settled_by"] == first.id
    assert owner.decision(elsewhere)["decision"] == "accepted"
    owner.bifrost("accept", rival)
    assert [owner.decision(task)["decision"] for task in (first, rival)] == ["accepted"] * 2


@slow
def test_a_client_can_make_a_new_branch_and_no_more(owner, client):
    good, unwanted = owner.task(edits(3)), owner.task(edits(4))
    failed = owner.task("echo broken > words.py")
    owner.git("branch", "bifrost/taken")
    owner.git("config", "include.path", str(owner.world.home / ".gitconfig"))
    assert "accept_task" not in {tool.name for tool in client.tools()}
    assert client.refusal("accept_task", task_id=good.id)
    owner.world.configure(enableDecisionTools=True)
    before = owner.all_of_git()

    def reason(task, **more):
        return client.refusal("accept_task", task_id=task.id, **more)["reason"]

    assert reason(good, branch="main") == reason(good, branch="bifrost/../x") == "invalid_branch"
    assert reason(good, branch="bifrost/taken") == "branch_exists"
    assert reason(failed) == "needs_force"
    for more in ({"force": True}, {"into": "main"}):
        assert "does not know" in client.refusal("accept_task", task_id=good.id, **more)["error"]
    assert client.call("reject_task", task_id=unwanted.id, reason="No.")["decision"] == "rejected"
    assert reason(unwanted) == "needs_force"
    assert owner.all_of_git() == before

    reply = client.call("accept_task", task_id=good.id)

    assert owner.git("rev-parse", reply["branch"]) == reply["commit"]
    assert owner.all_of_git()[1:] == before[1:]
    assert client.call("accept_task", task_id=good.id) == reply
    assert client.refusal("reject_task", task_id=good.id)["reason"] == "already_decided"
    assert client.call("get_task_summary", task_id=good.id)["decision"] == "accepted"
    decided = [row["decision"] for row in client.call("list_tasks")["tasks"]]
    assert decided == [None, "rejected", "accepted"]
    owner.world.script("bifrost-verify", "--spool")
