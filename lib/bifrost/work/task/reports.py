"""The pages that a person reads: result.md and the rollback plan."""

from collections.abc import Iterable

from bifrost.base.text import code, fenced, tail_of
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.changes import (
    Change,
    Changes,
    GitChange,
    OutsideChange,
    PathChange,
    RollbackPlan,
)
from bifrost.spool.records.run import MAX_MESSAGE_BYTES
from bifrost.spool.records.status import Status
from bifrost.spool.records.verification import Verification
from bifrost.work.task import result, start
from bifrost.work.task.request import Request

# Small enough that the page fits the reply limit of every client; the logs hold the rest.
_SHOWN_OUTPUT_BYTES = 16_000
_ADVICE = {
    "added": "Delete it, if it is not yours.",
    "modified": "Compare it with your version control or backup.",
    "deleted": "Restore it from your version control or backup.",
}


def write_result_page(task: Task, status: Status, changed: Changes, verify: Verification) -> None:
    began, runtime = start.of(task), task.load_if_sound(stored.RUNTIME)
    sections = [
        f"# Result of {task.id}",
        fenced(result.headline(status, changed, verify)),
        f"- Status: {status['status']}\n- Agent: {code(status['agent'])}\n"
        f"- Repo: {code(status['resolved_repo_path'])}\n- Verification: {verify['status']}"
        + (f"\n- Sandbox: {runtime['confinement']}" if runtime else "")
        + (f"\n- Base: {code(start.words(began))}" if began else ""),
        _list("Changes", changed["changed_files"]) or "## Changes\n\nNone.",
        _list("Changes that the patch cannot carry", changed["changes_not_in_patch"]),
        _list("Changes outside the scope", changed["out_of_scope_changes"]),
        _section("Changes in git", map(_git_line, changed["git_changes"])),
        _list("Left by the test run", changed["verification_changes"]),
        _final_message(task),
        _output(task, "stdout"),
        _output(task, "stderr"),
    ]
    task.write("result.md", "\n\n".join(filter(None, sections)) + "\n")


def _list(heading: str, changes: Iterable[PathChange]) -> str:
    return _section(heading, map(_line, changes))


def _section(heading: str, lines: Iterable[str]) -> str:
    body = "\n".join(lines)
    return f"## {heading}\n\n{body}" if body else ""


def _line(change: PathChange) -> str:
    old_path, reason, count = (change.get(key) for key in ("old_path", "reason", "count"))
    notes = [old_path and f"from {code(str(old_path))}", reason, count and f"{count} paths"]
    note = ", ".join(str(note) for note in notes if note)
    return _item(change["change"], change["path"], note)


def _git_line(change: GitChange) -> str:
    note = ""
    if change["kind"] in ("head", "ref"):
        note = f"{change['from']} to {change['to']}"
    elif change["kind"] == "branch":
        note = f"to {code(change['to'] or 'no branch')}"
    return _item(change["change"], change["name"], note)


def _item(change: Change, name: str, note: str) -> str:
    return f"- {change}: {code(name)}{note and f' ({note})'}"


def _final_message(task: Task) -> str:
    report = task.load_if_sound(stored.AGENT)
    message = report["message"].strip() if report else ""
    # An agent with no profile has no final message but its output, which follows.
    if not message or tail_of(task.path / "stdout.log", MAX_MESSAGE_BYTES).strip() == message:
        return ""
    return f"## The agent's final message\n\n{fenced(message)}"


def _output(task: Task, stream: str) -> str:
    path = task.path / f"{stream}.log"
    if not (text := tail_of(path, _SHOWN_OUTPUT_BYTES)):
        return ""
    size = path.stat().st_size
    cut = (
        f"Truncated: this is the end of {size:,} bytes. For the rest, read {path.name}, or call "
        f'get_task_stdout_tail with stream "{stream}" and offset 0.\n\n'
    )
    return f"## The agent's {stream}\n\n{cut if size > _SHOWN_OUTPUT_BYTES else ''}{fenced(text)}"


def write_rollback_plan(task: Task, request: Request, strays: list[OutsideChange]) -> None:
    plan: RollbackPlan = {
        "task_id": task.id,
        "workspace_root": request.workspace_root,
        "review_only": True,
        "out_of_scope_changes": strays,
    }
    task.save(stored.ROLLBACK_PLAN, plan)
    lines = [
        f"# Rollback plan for {task.id}",
        "",
        f"These paths, counted from {code(request.workspace_root)}, changed while the task ran",
        f"in {code(request.repo_path)}. This plan is for review: nothing was rolled back, and",
        "Bifrost keeps no copy of files outside the repo. If an editor or a dev server wrote",
        "them, list them under `ignorePaths` in the config.",
        "",
        *(f"{_line(stray)}. {_ADVICE[stray['change']]}" for stray in strays),
    ]
    task.write("rollback_scope_violation_plan.md", "\n".join(lines) + "\n")
