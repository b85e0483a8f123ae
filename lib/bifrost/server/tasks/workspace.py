"""The tools for looking around and for writing a plan."""

import io
import os
import sys
import time
from itertools import islice

from bifrost.base import clock
from bifrost.base.errors import BifrostError
from bifrost.guard.excerpt import start_of_line
from bifrost.server import replies
from bifrost.server.tasks import records
from bifrost.server.tasks.search import matches
from bifrost.server.tool import (
    FLAG,
    PAGED,
    TEXT,
    Call,
    described,
    tool,
)
from bifrost.work import views
from bifrost.work.queue import presence, unseen
from bifrost.work.task import plans
from bifrost.work.views.code import search
from bifrost.work.views.code.trees import tree_of

_STARTED = time.monotonic()
_MOST_ENTRIES = 200
_MOST_FILES = 1000
_LINE = {"type": "integer", "minimum": 1}
_GLOB = described(TEXT | {"maxLength": 200}, "Only such files, as *.py.")
_RESULT = {"task_id": described(TEXT, "Look at its result instead."), **PAGED}


@tool()
def health_check(call: Call) -> records.Health:
    """Check the server, the watcher and the agents."""
    watcher = presence.watcher(call.config)
    return {
        "status": "healthy" if watcher["available"] else "degraded",
        "mcp_server": {
            "available": True,
            "pid": os.getpid(),
            "uptime_seconds": round(time.monotonic() - _STARTED),
            "checked_at": clock.now(),
        },
        "watcher": watcher,
        "agents": views.agents(call.config),
    }


@tool(optional={"repo_path": TEXT})
def list_agents(call: Call) -> records.AgentsAndCommands | records.AgentsAndRepo:
    """List the agents, repos and allowed test commands. With repo_path, also its branch, commits,
    uncommitted files, recipe and last trial."""
    config = call.config
    paths = {repo: repo.relative_to(config.workspace).as_posix() for repo in config.repos}
    reply: records.AgentsAndCommands = {
        **views.agents(config),
        "allowed_test_commands": [*config.test_commands],
        "repos": [
            {"repo_path": paths[repo], "verify_commands": [*settings.verify]}
            for repo, settings in config.repos.items()
        ],
        "default_isolation": config.default_isolation,
        "test_selection": config.test_selection,
        "held_back_tests": unseen.takes_held_back_tests(config),
        "checker": config.checker,
    }
    if "repo_path" not in call.arguments:
        return reply
    return records.AgentsAndRepo(**reply, repo=views.repo(config, call.arguments["repo_path"]))


@tool(optional={"path": TEXT, "recursive": FLAG, "glob": _GLOB, **_RESULT})
def list_workspace(call: Call) -> records.FolderPage | records.FilePaths:
    """List a folder of the workspace. With recursive, all its files that git does not ignore."""
    given = call.arguments
    with tree_of(call.config, given.get("task_id")) as tree:
        path = given.get("path") or tree.top
        envelope: dict[str, object] = {"path": path, "entries": []}
        if given.get("recursive") or "glob" in given:
            shown = filter(tree.may_show, search.files(tree, path, given.get("glob")))
            rest = islice(shown, min(call.offset, sys.maxsize), None)
            files, position = replies.list_page(call, rest, _MOST_FILES, envelope)
            return records.FilePaths(path=path, files=files, **position)
        entries = tree.entries(path)
    page, position = replies.list_page(call, entries[call.offset :], _MOST_ENTRIES, envelope)
    return records.FolderPage(path=path, total=len(entries), entries=page, **position)


@tool(
    {"query": TEXT | {"minLength": 1, "maxLength": 1000}},
    {"path": TEXT, "regex": FLAG, "glob": _GLOB, **_RESULT},
)
def search_workspace(call: Call) -> records.SearchPage:
    """Find the lines that hold some text, in files that git does not ignore. Case counts only if
    the query has capitals."""
    return matches(call)


@tool({"path": TEXT}, {"start_line": _LINE, "end_line": _LINE, **_RESULT})
def read_workspace_file(call: Call) -> records.WorkspaceFilePage:
    """Read a text file of the workspace, with secrets redacted."""
    given = call.arguments
    first, last = given.get("start_line", 1), given.get("end_line")
    if last is not None and last < first:
        raise BifrostError("end_line is before start_line.", "Both count from 1, and are included.")
    with tree_of(call.config, given.get("task_id")) as tree, tree.open(given["path"]) as file:
        size = file.seek(0, os.SEEK_END)
        facts = records.WorkspaceFile(path=str(tree.place_of(given["path"])), size=size)
        start, stop = start_of_line(file, first), last and start_of_line(file, last + 1)
        if first > 1 and start == size:
            raise BifrostError(f"The file has fewer than {first} lines.", "Give an earlier one.")
        return {**facts, **replies.file_page(call, file, facts, start, stop)}


@tool({"title": TEXT | {"maxLength": plans.MAX_TITLE_CHARACTERS}, "content": TEXT}, effect="adds")
def save_plan(call: Call) -> records.SavedPlan:
    """Save a Markdown plan for create_task. The agent sees nothing of this conversation, so make
    it complete. For the `patch` agent, put unified diffs in ```diff blocks."""
    plan, path = plans.save_plan(call.config, call.arguments["title"], call.arguments["content"])
    return {"plan_id": plan["plan_id"], "path": str(path), "title": plan["title"]}


@tool({"plan_id": TEXT}, PAGED)
def get_plan(call: Call) -> records.PlanPage:
    """Read a saved plan."""
    plan, path = plans.find_plan(call.config, call.arguments["plan_id"])
    text = io.BytesIO(plans.as_markdown(plan).encode(errors="replace"))
    facts = records.SavedPlan(plan_id=plan["plan_id"], title=plan["title"], path=str(path))
    return {**facts, **replies.file_page(call, text, facts)}
