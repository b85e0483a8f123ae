"""The manual's example of a new tool runs."""

import sys

from support.client import connect

SERVER = """
from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError
from bifrost.server import app, stdio
from bifrost.server.tool import TEXT, Call, Tool, Toolset, tool
from bifrost.work import views

@tool(optional={"status": TEXT})
def count_tasks(call: Call) -> Json:
    'Count tasks.'
    if call.arguments.get("status") == "odd":
        raise BifrostError("No such status.", "Use another.")
    return {"total": sum(1 for _ in views.tasks(call.config, call.arguments.get("status")))}

by_hand = Tool("count_again", "Count tasks.", count_tasks.handler, optional={"status": TEXT})
stdio.serve(app.build(Toolset((count_tasks, by_hand), ""), None))
"""


def test_the_manuals_tool_works(world):
    world.run("true")
    with connect([sys.executable, "-c", SERVER], world.env) as client:
        assert client.call("count_tasks", status="done") == {"total": 1}
        assert client.call("count_again") == {"total": 1}
        assert client.refusal("count_tasks", status="odd") == {
            "error": "No such status. Use another."
        }
