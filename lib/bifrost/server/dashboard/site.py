"""What every route needs: the config as it is now, the index, and the way out for a page."""

import hashlib
import threading
from collections.abc import Mapping
from functools import cached_property

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from bifrost.base.config import Config, load_config
from bifrost.base.errors import BifrostError
from bifrost.server.dashboard import render
from bifrost.server.dashboard.address import Address
from bifrost.server.dashboard.index import Index
from bifrost.spool.layout import Spool
from bifrost.work import views
from bifrost.work.review.loaded import LoadedTask


class Site:
    def __init__(self, config: Config, token: str) -> None:
        self.config, self.token = config, token
        self.index = Index(Spool(config.spool_dir))
        # By task: the undo or redo that is under way, and what the last one had to say.
        self.writing: dict[str, str] = {}
        self.said: dict[str, list[str]] = {}
        self.rejected_with_undo: set[str] = set()
        # A large spool is read while its owner is still reaching for the browser.
        threading.Thread(target=self.index.undecided, daemon=True).start()

    def visit(self, request: Request) -> "Visit":
        """The config is read for each request, as the tools do, so an edit needs no restart."""
        self.config = load_config(str(self.config.path))
        if self.config.spool_dir != self.index.spool.root:
            self.index = Index(Spool(self.config.spool_dir))
        return Visit(self, request)


class Visit:
    def __init__(self, site: Site, request: Request) -> None:
        self.site, self.request, self.config, self.index = site, request, site.config, site.index
        self.at = Address(site.token, request.query_params)
        self.renderer = render.Renderer(site.config)

    @property
    def task(self) -> LoadedTask:
        return self.index.tasks.get(self.task_id)

    @cached_property
    def task_id(self) -> str:
        try:
            return views.full_id(self.config, self.request.path_params["id"])
        except BifrostError as error:
            raise HTTPException(404, f"{error.message} It may have been pruned.") from None

    def is_known(self, version: str) -> bool:
        return self.request.headers.get("if-none-match") == version

    def page(
        self, template: str, facts: Mapping[str, object], version: str | None = None
    ) -> Response:
        html = self.renderer.html(template, facts, self.at)
        version = version or version_of(html)
        if self.is_known(version):
            return unchanged()
        # The page asks "has it changed?" with this, and cannot read its own headers.
        html = html.replace("<body", f"<body data-version='{version}'", 1)
        return HTMLResponse(html, headers=render.HEADERS | {"ETag": version})

    def go(self, address: str) -> Response:
        # The page's own script cannot see where a redirect leads without loading it twice.
        is_scripted = "x-scripted" in self.request.headers
        return RedirectResponse(address, 204 if is_scripted else 303, render.HEADERS)


def unchanged() -> Response:
    return Response(status_code=304, headers=render.HEADERS)


def version_of(text: str) -> str:
    return f'"{hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]}"'
