"""The MCP server: it lists the tools, checks each call, and turns any failure into a reply."""

import inspect
import traceback
from collections.abc import Sequence
from typing import Any

import anyio
import anyio.to_thread
from mcp import types
from mcp.server.lowlevel import Server

from bifrost import __version__
from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError
from bifrost.base.files import is_disk_full
from bifrost.base.text import clip
from bifrost.server import replies
from bifrost.server.tool import Call, Tool, Toolset
from bifrost.work.outgoing import redacted

_HINTS: dict[str, Json] = {
    "reads": {"read_only_hint": True, "open_world_hint": False},
    "watches": {
        "read_only_hint": True,
        "destructive_hint": False,
        "idempotent_hint": True,
        "open_world_hint": False,
    },
    "adds": {"read_only_hint": False, "destructive_hint": False, "open_world_hint": False},
    "runs": {"read_only_hint": False, "destructive_hint": True, "open_world_hint": True},
    "stops": {"read_only_hint": False, "destructive_hint": True, "idempotent_hint": True},
    "asks": {"read_only_hint": False, "destructive_hint": False, "open_world_hint": True},
    "consults": {"read_only_hint": True, "open_world_hint": True},
    "ends": {"read_only_hint": False, "destructive_hint": True, "open_world_hint": False},
}


def build(toolset: Toolset, config_path: str | None) -> Server[Any]:
    tools = toolset.tools

    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        call = Call(config_path, {})
        return types.ListToolsResult(tools=[_described(t) for t in tools if t.offered(call)])

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        call = Call(config_path, params.arguments or {}, context.session.report_progress)
        # An unknown name is refused in the way that all the tools here share, if they do.
        named = [tool for tool in tools if tool.name == params.name] or tools
        result = _structured_result if all(tool.structured for tool in named) else _text_result
        if all(tool.wrapped for tool in named):
            result = _wrapped_result
        outcome: Json | BifrostError
        try:
            outcome = await _answer(tools, params.name, call)
        except Exception as error:
            outcome = _explained(error)
        return await anyio.to_thread.run_sync(result, call, outcome)

    return Server(
        "bifrost",
        version=__version__,
        instructions=toolset.instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _described(tool: Tool) -> types.Tool:
    # The delegate that the wrapped tools replace states all four hints.
    unstated: Json = {"idempotent_hint": False} if tool.wrapped else {}
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.schema,
        annotations=types.ToolAnnotations(**unstated | _HINTS[tool.effect]),
    )


async def _answer(tools: Sequence[Tool], name: str, call: Call) -> Json:
    tool = next((tool for tool in tools if tool.name == name and tool.offered(call)), None)
    if tool is None:
        known = ", ".join(tool.name for tool in tools if tool.offered(call))
        raise BifrostError(f"Unknown tool: {clip(name, 80)!r}.", f"The tools are {known}.")
    call.arguments = tool.checked(call.arguments)
    if inspect.iscoroutinefunction(tool.handler):
        return dict(await tool.handler(call))
    return dict(await anyio.to_thread.run_sync(tool.handler, call))


def _text_result(call: Call, outcome: Json | BifrostError) -> types.CallToolResult:
    if isinstance(outcome, BifrostError):
        return _result(replies.finished(call, outcome.reply()), is_error=True)
    return _result(replies.finished(call, outcome), is_error=False)


def _structured_result(call: Call, outcome: Json | BifrostError) -> types.CallToolResult:
    if isinstance(outcome, BifrostError):
        return _result(redacted(str(outcome), call.redactor), is_error=True)
    reply = redacted(outcome, call.redactor)
    return _result(replies.encode(reply), is_error=False, structured_content=reply)


def _wrapped_result(call: Call, outcome: Json | BifrostError) -> types.CallToolResult:
    if isinstance(outcome, BifrostError):
        outcome = {"result": {"error": str(outcome)}, "failed": True}
    payload = redacted(outcome["result"], call.redactor)
    structured = {"result": payload}
    return _result(
        replies.encode(payload), is_error=outcome["failed"], structured_content=structured
    )


def _result(text: str, **more: Any) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], **more)


def _explained(error: Exception) -> BifrostError:
    if isinstance(error, BifrostError):
        return error
    if is_disk_full(error):
        return BifrostError("The disk is full.", "Free some space, as with `bifrost prune`.")
    if isinstance(error, OSError):
        return BifrostError(f"The call failed: {error}.", "Check that file and its permissions.")
    traceback.print_exception(error)
    return BifrostError(f"Bifrost itself failed: {error!r}.", "The server's stderr has the trace.")
