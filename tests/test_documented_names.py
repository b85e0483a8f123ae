"""The manual's example of a new tool runs."""

import sys

from support.client import connect

SERVER = """
from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError
from bifrost.server import app, stdio
from bifrost.server.tool import TEXT, Call, Tool, Toolset
from bifrost.work import views

def count_tasks(call: Call) -> Json:
    if call.arguments.get("status") == "odd":
        raise BifrostError("No such status.", "Use another.")
    return {"total": sum(1 for _ in views.tasks(call.config, call.arguments.get("status")))}

tool = Tool("count_tasks", "Count tasks.", count_tasks, optional={"status": TEXT})
stdio.serve(app.build(Toolset((tool,), ""), None))
"""


def test_the_manuals_tool_works(world):
    world.run("true")
    with connect([sys.executable, "-c", SERVER], world.env) as client:
        assert client.call("count_tasks", status="done") == {"total": 1}
        assert client.refusal("count_tasks", status="odd") == {
            "error": "No such status. Use another."
        }
