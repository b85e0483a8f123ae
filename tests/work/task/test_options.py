"""An option that is declared reaches both schemas, the tool, the task file and `submit`."""

import pytest

from bifrost.base import documents
from bifrost.work.task.options import OFFERED, STORED
from cli.cases import submit
from support.programs import require
from support.records import facts
from support.world import Task, write

# Safe-Bifrost's older name for one verify command.
WITHOUT_A_FLAG = {"test_command"}


def samples(world, start):
    """A value for each option that is not its default, but for one of the two starts."""
    world.configure(allowTestSelection=True, heldBackTests=True, sandbox="required")
    require("bwrap")
    world.allow("pytest")
    earlier = world.run("true").id
    return {
        "verify_commands": ["false", "pytest -k total -- ./test_a.py", "true"],
        "test_files": ["test_a.py"],
        "test_names": ["total"],
        "test_command": "true",
        "held_back_tests": {"tests/test_b.py": "pass\n"},
        "checker": world.agent("true"),
        "timeout_seconds": 77,
        "baseline": True,
        "skip_trial": True,
        "isolation": "worktree",
        "base": "main" if start == "base" else None,
        "from_task": earlier if start == "from_task" else None,
        "depends_on": [earlier],
        "max_attempts": 2,
    }


@pytest.mark.parametrize("schema", ["task", "dropped-task"])
@pytest.mark.parametrize("name", STORED)
def test_the_shipped_schemas_name_it(name, schema):
    assert facts(STORED[name].schema) <= facts(documents.schema(schema)["properties"][name])


def test_the_tool_offers_it_and_the_task_keeps_it(world, client):
    given = samples(world, "base")
    (tool,) = (tool for tool in client.tools() if tool.name == "create_task")
    plan_id = client.call("save_plan", title="The work", content="Do it.")["plan_id"]

    made = client.call("create_task", plan_id=plan_id, agent="patch", repo_path="app", **given)

    assert tool.input_schema["properties"].keys() == {
        "plan_id",
        "agent",
        "repo_path",
        "dry_run",
        *OFFERED,
    }
    kept = Task(world, made["task_id"]).load("task")
    assert {name: kept[name] for name in STORED} == given


@pytest.mark.slow
def test_a_dropped_file_sets_it(world):
    given = samples(world, "from_task")
    title = world.drop("patch", **given)
    world.drain()
    kept = world.titled(title).load("task")
    assert {name: kept[name] for name in STORED} == given


def test_submit_sets_it(world):
    given, words = samples(world, "base"), []
    write(world.root / "held", given["held_back_tests"])
    for name in STORED.keys() - WITHOUT_A_FLAG:
        value = world.root / "held" if name == "held_back_tests" else given[name]
        values = value if isinstance(value, list) else [value]
        words += [STORED[name].flag + ("" if v is True else f"={v}") for v in values if v]

    kept = submit(world, "true", *words).load("task")

    assert {name: kept[name] for name in STORED} == given | dict.fromkeys(WITHOUT_A_FLAG)
