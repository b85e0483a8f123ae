"""The dashboard's routes. They read the spool and call what the tools and the terminal call."""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection, Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.server import loopback
from bifrost.server.dashboard import actions, inbox, pages, patches, render
from bifrost.server.dashboard.actions import Form
from bifrost.server.dashboard.panes import Panes
from bifrost.server.dashboard.site import Site, Visit
from bifrost.work.run import recovery

_STATIC = Path(__file__).with_name("static")
_TYPES = {".css": "text/css", ".js": "text/javascript"}


def build(config: Config, token: str) -> ASGIApp:
    site, panes = Site(config, token), Panes()

    def get(path: str, view: Callable[[Visit], Response]) -> Route:
        return Route(path, lambda request: view(site.visit(request)))

    def first_page(visit: Visit) -> Response:
        for name in visit.index.spool.ids("running"):
            recovery.recover_elsewhere(visit.config, name)
        facts = inbox.page(visit.config, visit.index, visit.at)
        more = {"herdr": panes.latest(visit.config), "result": pages.result(visit)}
        return visit.page("inbox.html", {**facts, **more})

    def error(request: Request, error: Exception) -> Response:
        # With the last config that could be read, since the error may be in the new one.
        message = getattr(error, "detail", str(error))
        response = Visit(site, request).page("error.html", {"message": message})
        response.status_code = getattr(error, "status_code", 409)
        return response

    routes = [
        get("/", first_page),
        get("/tasks/{id}", pages.task),
        get("/tasks/{id}/compare", pages.rivals),
        get("/tasks/{id}/logs/{name}", pages.log),
        get("/tasks/{id}/colours", patches.coloured),
        get("/tasks/{id}/context", patches.context),
        get("/tasks/{id}/draft", actions.draft),
        *(_post(site, name, action) for name, action in actions.BY_NAME.items()),
        Route("/static/{name}", _asset),
    ]
    handlers = dict.fromkeys((BifrostError, OSError, HTTPException), error)
    app = Starlette(routes=routes, exception_handlers=handlers)
    return loopback.guarded(app, lambda request: _refusal(request, token))


def _refusal(request: HTTPConnection, token: str) -> Response | None:
    if reason := loopback.foreignness(request):
        return PlainTextResponse(f"{reason}\n", 403)
    # Never a cookie: a browser sends those to every port, and so to a server that an agent left.
    if loopback.is_token(loopback.bearer(request) or request.query_params.get("token", ""), token):
        return None
    message = "The token is missing or wrong. Open the address that `bifrost dashboard` printed.\n"
    return PlainTextResponse(message, 401, {"WWW-Authenticate": "Bearer"})


def _post(site: Site, name: str, action: Callable[[Visit, Form], Response]) -> Route:
    async def endpoint(request: Request) -> Response:
        fields = parse_qsl((await request.body()).decode(errors="replace"))
        form = {key: text.replace("\r\n", "\n") for key, text in fields}
        return await run_in_threadpool(lambda: action(site.visit(request), form))

    return Route(f"/tasks/{{id}}/{name}", endpoint, methods=["POST"])


def _asset(request: Request) -> Response:
    name = request.path_params["name"]
    if (path := next((path for path in _STATIC.iterdir() if path.name == name), None)) is None:
        raise HTTPException(404)
    return FileResponse(path, media_type=_TYPES.get(path.suffix), headers=render.HEADERS)
