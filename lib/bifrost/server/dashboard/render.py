"""The exit for pages: all is redacted and escaped here, and a page may load nothing else."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape
from starlette.responses import HTMLResponse

from bifrost.base.config import Config
from bifrost.base.text import counted, listed, printable
from bifrost.server.dashboard.address import Address
from bifrost.work.outgoing import redacted, redactor_for
from bifrost.work.review import patch, words
from bifrost.work.task.ids import short_id

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    # Not no-referrer, under which a browser gives a form's Origin as null.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Renderer:
    """Makes one page."""

    def __init__(self, config: Config) -> None:
        self._workspace = config.workspace.name
        # For text that must be redacted before it is cut, such as a patch or a log.
        self.redactor = redactor_for(config)

    def html(self, template: str, facts: Mapping[str, object], at: Address) -> str:
        shown = redacted({**facts, "workspace": self._workspace}, self.redactor)
        return _templates().get_template(template).render(shown, at=at)


def fragment(html: str) -> HTMLResponse:
    """Lines of a diff, made from text that was redacted whole."""
    return HTMLResponse(html.encode(errors="replace"), headers=HEADERS)


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"words": words}
    environment.filters |= {
        "counted": counted,
        "short_id": short_id,
        "listed": listed,
        "without_place": patch.without_place,
        "prose": _prose,
        "breakable": _breakable,
    }
    return environment


def _visible(value: object) -> object:
    """Controls are spelt out, since those that reorder text can disguise it in a browser too."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value.replace("\r\n", "\n"), keep="\n\t")
    return value


def _breakable(name: str) -> Markup:
    """A test's long name, which may wrap between its parts."""
    return Markup("<wbr>").join(re.split(r"(?<=[./])|(?<=::)", str(_visible(name))))


def _prose(text: str) -> Markup:
    """A sentence of the audit's, with what it puts in backticks set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(_visible(text)))))
