"""A real CLI mends a real project, from save_plan to the audit."""

import pytest

from agents import project
from support.world import Task

MEND = {"shell": f"sed -i 's/(11, 12):/(11, 12, 13):/' {project.FILE}"}
ANSWER = "13 now ends in th."


def run_task(world, client, agent, plan=project.PLAN, **arguments):
    reply = client.call(
        "create_task",
        plan_id=client.call("save_plan", title="Ordinals", content=plan)["plan_id"],
        agent=agent,
        repo_path="app",
        verify_commands=world.allow(project.TESTS),
        **arguments,
    )
    world.drain()
    assert client.wait(reply["task_id"])["terminal"]
    return Task(world, reply["task_id"])


@pytest.mark.parametrize("name", ["codex", "opencode"])
def test_the_patch_is_exactly_the_fix(name, cli, model, world, client, repo):
    cli(name)
    model.follow(MEND, {"say": ANSWER})

    task = run_task(world, client, name, baseline=True)

    assert task.status == "done", task.result["errors"]
    assert task.result["verify"]["baseline"]["summary"].startswith("fixed 8, broke 0, 0 were")
    assert (repo / project.FILE).read_text() == project.released()[project.FILE]
    assert task.changed == {project.FILE: "modified"}
    edits = [line for line in task.text("diff.patch").splitlines()[4:] if line[0] in "+-"]
    assert edits == [f"-{project.WRONG}", f"+{project.RIGHT}"]
    assert task.result["agent_report"]["message"] == ANSWER
