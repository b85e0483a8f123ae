"""What a client is sent is what the tool's record says, and nothing more."""

from typing import get_type_hints

import pytest
from jsonschema import validate

from bifrost.server.tasks import TOOLS
from cli import cases
from support.records import schema_of


@pytest.mark.slow
def test_every_reply_is_its_record(world, client):
    world.configure(enableRunTaskTool=True, enableDecisionTools=True)
    task = cases.on_prices(world, cases.CHEATS)
    world.drain()
    known = {
        "task_id": task.id,
        "plan_id": task.load("task")["plan_id"],
        "agent": "patch",
        "repo_path": "shop",
        "path": "shop/prices.py",
        "query": "discount",
        "title": "A plan",
        "content": "Do it.",
    }
    honest = cases.submit(world, "echo more >> hello.txt")
    world.drain()
    for tool in (tool for tool in TOOLS if tool.card != "serves"):
        given = known | {"task_id": honest.id} if tool.name == "accept_task" else known
        names = ["task_id"] if tool.name == "wait_for_task" else tool.required
        reply = client.call(tool.name, **{name: given[name] for name in names})
        record = get_type_hints(tool.handler)["return"]
        validate(reply, schema_of(record))
