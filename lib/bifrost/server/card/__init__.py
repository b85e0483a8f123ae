"""A task's card in the chat, as an MCP App.

The host gets one fixed page. That asks for the card through a tool that only it may call, so the
diff never passes through the model.
"""

import base64
import hashlib
import json
from contextlib import suppress
from pathlib import Path

from mcp import MCPError, types
from mcp.server import apps
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID, client_supports_apps
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext

from bifrost import __version__
from bifrost.base.documents import Json

# A host may cache the page by its address, and the page's styles must suit this version's cards.
_URI = f"ui://bifrost/card-{__version__}.html"
# Over HTTP nothing is kept between requests, so what a client declared is kept in its session's id.
SESSION_MARK = "apps-"
CAPABILITY: dict[str, Json] = {EXTENSION_ID: {"mimeTypes": [APP_MIME_TYPE]}}
ON_A_TOOL: dict[str, Json] = {
    "shows": {"ui": {"resourceUri": _URI, "visibility": ["model", "app"]}},
    "serves": {"ui": {"visibility": ["app"]}},
}

_HERE = Path(__file__).parent
_STYLES = [
    _HERE.parent / "dashboard" / "static" / f"{name}.css" for name in ("page", "task", "diff")
]
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Bifrost</title><style>{styles}</style></head>
<body><main></main><p id="trouble" class="notice warn" role="alert" hidden></p>
<script>{script}</script></body></html>
"""


def is_supported(context: ServerRequestContext) -> bool:
    session = context.request.headers.get("mcp-session-id", "") if context.request else ""
    return client_supports_apps(context) or session.startswith(SESSION_MARK)


def is_declared_in(request: bytes) -> bool:
    with suppress(ValueError, RecursionError, KeyError, TypeError):
        return _declares(json.loads(request)["params"])
    return False


def _declares(params: object) -> bool:
    """Only `initialize` has capabilities among its parameters."""
    match params:
        case {"capabilities": {"extensions": {apps.EXTENSION_ID: {"mimeTypes": list(kinds)}}}}:
            return APP_MIME_TYPE in kinds
    return False


async def for_hosts_only(ctx: ServerRequestContext, call_next: CallNext) -> HandlerResult:
    """Some clients give their model more tools as soon as a server announces resources."""
    result = await call_next(ctx)
    is_a_host = _declares(ctx.params) if ctx.method == "initialize" else is_supported(ctx)
    if isinstance(result, dict) and not is_a_host:
        for name in ("resources", "extensions"):
            result.get("capabilities", {}).pop(name, None)
    return result


async def list_resources(
    context: ServerRequestContext, _params: object
) -> types.ListResourcesResult:
    page = types.Resource(uri=_URI, name="A task's card", mime_type=APP_MIME_TYPE)
    return types.ListResourcesResult(resources=[page] if is_supported(context) else [])


async def read_resource(
    _context: object, params: types.ReadResourceRequestParams
) -> types.ReadResourceResult:
    # An old conversation asks for the page of the version that it began with.
    if not params.uri.startswith(_URI.removesuffix(f"{__version__}.html")):
        raise MCPError(code=types.INVALID_PARAMS, message=f"The only resource is {_URI}.")
    page = types.TextResourceContents(
        uri=params.uri, mime_type=APP_MIME_TYPE, text=_page(), _meta={"ui": {"prefersBorder": True}}
    )
    return types.ReadResourceResult(contents=[page])


def _page() -> str:
    script = (_HERE / "card.js").read_text("utf-8")
    styles = "".join(path.read_text("utf-8") for path in (*_STYLES, _HERE / "card.css"))
    # A host allows any inline script. This allows only ours, should markup ever slip through.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'"
    return _PAGE.format(policy=policy, styles=styles, script=script)
