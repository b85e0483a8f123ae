"""Saving and finding plans."""

import re
import sys
from pathlib import Path

from bifrost.base import clock
from bifrost.base.config import Config
from bifrost.base.errors import BifrostError, InvalidFile
from bifrost.base.files import open_regular
from bifrost.base.text import clip
from bifrost.guard.plan import check_plan
from bifrost.spool import stored
from bifrost.spool.intake import Intake, intake, slug
from bifrost.spool.layout import Spool, is_id
from bifrost.spool.records.status import Plan
from bifrost.work.outgoing import redacted, redactor_for
from bifrost.work.task.request import workspace_of

MAX_PLAN_BYTES = 2_000_000
MAX_TITLE_CHARACTERS = 500


def check_title(title: str) -> None:
    if len(title) > MAX_TITLE_CHARACTERS:
        raise BifrostError(
            f"The title is {len(title):,} characters, and the limit is {MAX_TITLE_CHARACTERS}.",
            "Shorten it, and put the rest in the plan.",
        )


def check(title: str, content: str, *, tripwire: bool = True) -> None:
    if not title.strip() or not content.strip():
        raise BifrostError("A plan needs a title and content.", "Give both.")
    size = len((title + content).encode(errors="backslashreplace"))
    if size > MAX_PLAN_BYTES:
        raise BifrostError(
            f"The plan is {size:,} bytes, and the limit is {MAX_PLAN_BYTES:,}.",
            "Split it, or keep long material in the repo and name the file.",
        )
    if tripwire:
        check_plan(title, content)


def save_plan(config: Config, title: str, content: str) -> tuple[Plan, Path]:
    check(title, content)
    with intake(Spool(config.spool_dir)) as writer:
        plan = new_plan(config, writer, title, content)
        return plan, writer.add_plan(plan)


def new_plan(config: Config, writer: Intake, title: str, content: str) -> Plan:
    check_title(title)
    # An id is shown everywhere as it is, and a secret cut to fit it would no longer be recognised.
    plan_id = f"plan_{writer.stamp()}_{slug(redacted(title, redactor_for(config)))}"
    return {"plan_id": plan_id, "title": title, "content": content, "created_at": clock.now()}


def from_file(path: Path | None) -> tuple[str, str]:
    """The title and content of a Markdown file, or of standard input."""
    return titled(read_text(path))


def read_text(path: Path | None) -> str:
    name = path or "Standard input"
    try:
        with path.open("rb") if path else sys.stdin.buffer as file:
            data = file.read(MAX_PLAN_BYTES + 1)
        if len(data) > MAX_PLAN_BYTES:
            raise InvalidFile(f"{name} is over the limit of {MAX_PLAN_BYTES:,} bytes.", "Split it.")
        text = data.decode("utf-8-sig")
    except OSError as error:
        raise InvalidFile(f"{name} cannot be read: {error.strerror}.", "Check the path.") from None
    except UnicodeDecodeError:
        raise InvalidFile(f"{name} is not UTF-8.", "Save it as UTF-8.") from None
    if "\0" in text:
        raise InvalidFile(f"{name} holds NUL bytes, as UTF-16 does.", "Save it as UTF-8.")
    return text


def titled(text: str) -> tuple[str, str]:
    first_line = _first_line(text.strip())[0].strip()
    return _titled(text, clip(first_line.lstrip("# "), 80) or "Plan")


def _first_line(text: str) -> tuple[str, str]:
    line, *rest = re.split("[\r\n]", text, maxsplit=1)
    return line, "".join(rest)


def _titled(text: str, otherwise: str) -> tuple[str, str]:
    heading, rest = _first_line(text)
    if (
        heading.startswith("# ")
        and 0 < len(heading[2:].strip()) <= MAX_TITLE_CHARACTERS
        and rest.strip()
    ):
        return heading[2:].strip(), rest.lstrip("\r\n")
    return otherwise, text


def find_plan(config: Config, plan_id: str) -> tuple[Plan, Path]:
    if is_id(plan_id):
        path = config.spool_dir / "plans" / f"{plan_id}.json"
        if path.is_file():
            return stored.PLAN.load(path), path
        path = config.old_plans_dir / plan_id / "plan.md"
        if path.is_file():
            return _old_plan(config, plan_id, path), path
    raise BifrostError(
        f"Plan not found: {clip(plan_id, 240)!r}.",
        "Use the plan_id that save_plan returned, or save the plan again.",
    )


def _old_plan(config: Config, plan_id: str, path: Path) -> Plan:
    """A plan that Safe-Bifrost saved: Markdown that starts with its title."""
    # The old folder is usually in the workspace, where an agent could plant a link to a secret.
    if path.resolve() != path:
        workspace_of(config).resolve(str(path), "get_plan")
    with open_regular(path) as file:
        data = file.read(MAX_PLAN_BYTES + 1)
    if len(data) > MAX_PLAN_BYTES:
        raise InvalidFile(f"{path} is over the limit of {MAX_PLAN_BYTES:,} bytes.", "Split it.")
    title, content = _titled(data.decode("utf-8-sig", errors="replace"), plan_id)
    created_at = clock.at(path.stat().st_mtime)
    return {"plan_id": plan_id, "title": title, "content": content, "created_at": created_at}


def as_markdown(plan: Plan) -> str:
    return f"# {plan['title']}\n\n{plan['content']}"
