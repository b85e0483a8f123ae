"""The MCP server: it lists the tools, checks each call, and turns any failure into a reply."""

import inspect
from collections.abc import Sequence

import anyio
import anyio.to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from bifrost import __version__
from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError, report_bug
from bifrost.base.files import is_disk_full
from bifrost.base.text import clip
from bifrost.server import card, replies
from bifrost.server.tool import Call, Tool, Toolset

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


def build(toolset: Toolset, config_path: str | None) -> Server:
    tools = toolset.tools

    async def list_tools(context: ServerRequestContext, _params: object) -> types.ListToolsResult:
        call, shows_cards = Call(config_path, {}), card.is_supported(context)
        offered = (t for t in tools if t.offered(call) and (shows_cards or t.card != "serves"))
        return types.ListToolsResult(tools=[_described(tool, shows_cards) for tool in offered])

    async def call_tool(
        context: ServerRequestContext, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        call = Call(config_path, params.arguments or {}, context.session.report_progress)
        # An unknown name is refused in the way that all the tools here share, if they do.
        named = [tool for tool in tools if tool.name == params.name] or tools
        outcome: dict[str, object] | BifrostError
        meta = None
        try:
            outcome = await _answer(tools, params.name, call)
            if html := outcome.pop("card", None):  # It has left by the page's exit.
                meta = {"bifrost/card": html}
        except Exception as error:
            outcome = _explained(error)
        reply = await anyio.to_thread.run_sync(replies.outgoing, call, named, outcome)
        texts = filter(None, (reply.text, reply.aside))
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=text) for text in texts],
            is_error=reply.is_error,
            structured_content=reply.structured,
            _meta=meta,
        )

    has_cards = any(tool.card for tool in tools)
    server = Server(
        "bifrost",
        version=__version__,
        instructions=toolset.instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=card.list_resources if has_cards else None,
        on_read_resource=card.read_resource if has_cards else None,
    )
    if has_cards:
        server.extensions |= card.CAPABILITY
        server.middleware.append(card.for_hosts_only)
    return server


def _described(tool: Tool, shows_cards: bool) -> types.Tool:
    # The delegate that the wrapped tools replace states all four hints.
    unstated: Json = {"idempotent_hint": False} if tool.wrapped else {}
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.schema,
        annotations=types.ToolAnnotations(**unstated | _HINTS[tool.effect]),
        _meta=card.ON_A_TOOL[tool.card] if shows_cards and tool.card else None,
    )


async def _answer(tools: Sequence[Tool], name: str, call: Call) -> dict[str, object]:
    tool = next((tool for tool in tools if tool.name == name and tool.offered(call)), None)
    if tool is None:
        known = ", ".join(t.name for t in tools if t.offered(call) and t.card != "serves")
        raise BifrostError(f"Unknown tool: {clip(name, 80)!r}.", f"The tools are {known}.")
    call.only_follows = tool.only_follows
    call.arguments, ignored = tool.checked(call.arguments), tool.ignored(call.arguments)
    if inspect.iscoroutinefunction(tool.handler):
        return {**ignored, **await tool.handler(call)}
    return {**ignored, **await anyio.to_thread.run_sync(tool.handler, call)}


def _explained(error: Exception) -> BifrostError:
    if isinstance(error, BifrostError):
        return error
    if is_disk_full(error):
        return BifrostError("The disk is full.", "Free some space, as with `bifrost prune`.")
    if isinstance(error, OSError):
        return BifrostError(f"The call failed: {error}.", "Check that file and its permissions.")
    report_bug(error)
    return BifrostError(f"Bifrost itself failed: {error!r}.", "The server's stderr has the trace.")
