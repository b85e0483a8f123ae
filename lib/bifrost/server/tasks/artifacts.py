"""The tools that read a task's files."""

import io
import os
from collections.abc import Callable
from functools import partial, wraps
from typing import BinaryIO, TypeVar, get_args

from bifrost.base.errors import BifrostError
from bifrost.base.files import open_regular
from bifrost.base.text import fenced
from bifrost.evidence.changes import no_changes
from bifrost.guard.excerpt import Excerpt, read_page, read_tail
from bifrost.guard.redact import Redacted
from bifrost.server import replies
from bifrost.server.tasks import records
from bifrost.server.tool import (
    INTEGER,
    OFFSET,
    PAGED,
    TASK,
    TEXT,
    Call,
    described,
    tool,
)
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.changes import Changes
from bifrost.spool.records.verification import Purpose, log_name
from bifrost.work.review import patch
from bifrost.work.review.output import readable_tail
from bifrost.work.task import status

_PATCH_HEAD_CHARACTERS = 1000
# A tail is a glance. One endless line must not fill a client's context.
_MOST_TAIL_BYTES = 19_000
_LATEST_STEPS = 10
_LOOKED_AT = 256 << 10
_Reply = TypeVar("_Reply")


def _reading(reader: Callable[[Call, Task], _Reply]) -> Callable[[Call], _Reply]:
    return wraps(reader)(lambda call: call.spool.read(call.task_id, partial(reader, call)))


def _open(task: Task, name: str) -> BinaryIO:
    # Until the task ends, a report may belong to an attempt that is about to be put aside.
    if task.ended and task.has(name):
        return open_regular(task.path / name, follow_links=False)
    if task.ended:
        raise BifrostError(
            f"{name} was not written for this task.", "get_task_summary says why it ended."
        )
    raise BifrostError(
        f"{name} is not written yet: the task is {task.state}.",
        "Call wait_for_task until terminal is true.",
    )


def _facts(task: Task, name: str) -> records.TaskFile:
    return {"task_id": task.id, "filename": name, "path": str(task.path / name)}


def _page(call: Call, task: Task, name: str, file: BinaryIO) -> records.TaskFilePage:
    facts = _facts(task, name)
    return {**facts, **replies.file_page(call, file, facts)}


def _file(call: Call, task: Task, name: str) -> records.TaskFilePage:
    with _open(task, name) as file:
        return _page(call, task, name, file)


@tool(TASK, PAGED)
@_reading
def get_result(call: Call, task: Task) -> records.TaskFilePage:
    """Read result.md: status, changes and the agent's output."""
    return _file(call, task, "result.md")


@tool(TASK, PAGED | {"run": described(TEXT | {"enum": [*get_args(Purpose)]}, "Another run's log.")})
@_reading
def get_test_log(call: Call, task: Task) -> records.TaskFilePage:
    """Read the output of the verify commands, as Bifrost ran them."""
    purpose = call.arguments.get("run")
    return _file(call, task, log_name(purpose) if purpose else "test.log")


@tool(TASK, PAGED)
@_reading
def get_task_progress(call: Call, task: Task) -> records.TaskFilePage:
    """Read the checklist of a task's phases."""
    progress = status.progress(status.current(task))
    latest = [] if task.ended else readable_tail(call.config, task, _LATEST_STEPS, call.redactor)
    if latest:
        progress += "\n## The agent's latest steps\n\n" + fenced("\n".join(latest)) + "\n"
    return _page(call, task, "progress.md", io.BytesIO(progress.encode()))


@tool(TASK, PAGED)
@_reading
def get_result_json(call: Call, task: Task) -> records.TaskFilePage | records.ShortenedResult:
    """Read result.json, shortened. With offset, page all of it."""
    name = stored.RESULT.name
    if "offset" in call.arguments or not task.ended:
        return _file(call, task, name)
    facts = _facts(task, name)
    room, categories = replies.room(call, facts), set[str]()
    whole = task.load(stored.RESULT)
    result = replies.fitted(
        call, whole, lambda short: replies.size(replies.encode(short)) <= room, categories
    )
    return {
        **facts,
        "content": Redacted(replies.encode(result)),
        **replies.redaction(categories),
        "truncated": "truncated" in result,
    }


@tool(TASK, PAGED | {"files_offset": described(OFFSET, "The last next_files_offset.")})
@_reading
def get_diff(call: Call, task: Task) -> records.DiffPage:
    """Read what an ended task changed, as an exact patch."""
    changed = task.load_if_sound(stored.CHANGES) or no_changes()
    missing = task.ended and not changed["diff_available"]
    with io.BytesIO() if missing else _open(task, "diff.patch") as file:
        size = file.seek(0, os.SEEK_END)
        facts: records.DiffFacts = {
            **_facts(task, "diff.patch"),
            "diff_patch_path": str(task.path / "diff.patch"),
            "message": _diff_message(changed) + _hidden_difference(call, task),
            "diff_available": changed["diff_available"],
            "additions": changed["additions"],
            "deletions": changed["deletions"],
            "workspace_dirty_before": changed["workspace_dirty_before"],
            "workspace_dirty_after": changed["workspace_dirty_after"],
            "total_bytes": size,
            "diff_size_bytes": size,
            "returned_bytes": size,
            "diff_truncated": False,
            "patch_head": "",
        }
        head = read_page(file, 0, min(replies.room(call, facts) // 2, 8000), call.redactor)
        facts["patch_head"] = Redacted(head.text[:_PATCH_HEAD_CHARACTERS])
        files = _changed_files(call, changed, replies.room(call, facts) // 2)
        page = replies.file_page(call, file, {**facts, **files})
    facts["returned_bytes"] = (page["next_offset"] or size) - page["offset"]
    return {**facts, **files, **page, "diff_truncated": page["truncated"]}


def _diff_message(changed: Changes) -> str:
    if not changed["diff_available"]:
        return "There is no diff: the task ended before its changes could be recorded."
    beyond = " get_result lists changes that no patch can carry."
    return ("Exact." if changed["changed_files"] else "The diff is empty.") + (
        beyond if changed["changes_not_in_patch"] else ""
    )


def _hidden_difference(call: Call, task: Task) -> str:
    """A page is cut from the file by offset, so it cannot carry the notes that a person sees."""
    audit = task.load_if_sound(stored.AUDIT)
    checks = audit["checks"] if audit else []
    if found := next((c for c in checks if c["name"] == "secret_overwritten"), None):
        return f" Lines that look alike differ: {found['detail']}"
    if call.offset or not patch.hides_a_difference(patch.read(task, call.redactor, _LOOKED_AT)[0]):
        return ""
    return " Lines that look alike differ: a hidden secret was changed."


def _changed_files(call: Call, changed: Changes, budget: int) -> records.FileList:
    start = call.arguments.get("files_offset", 0)
    pairs = list(zip(changed["changed_files"], changed["file_stats"], strict=False))[start:]
    page, more = replies.leading(call, pairs, len(pairs), budget - 100)
    files: records.FileList = {
        "changed_files": [file for file, _ in page],
        "file_stats": [stats for _, stats in page],
    }
    if more:
        files["next_files_offset"] = start + len(page)
    return files


@tool(TASK, {"lines": INTEGER, "stream": TEXT | {"enum": ["stdout", "stderr"]}, **PAGED})
@_reading
def get_task_stdout_tail(call: Call, task: Task) -> records.TaskFilePage | records.OutputTail:
    """Read the end of the agent's output, also while it runs. With stream, page a whole log."""
    if "offset" in call.arguments or "stream" in call.arguments:
        name = f"{call.arguments.get('stream', 'stdout')}.log"
        with _log(task, name) as file:
            return _page(call, task, name, file)
    lines = min(max(call.arguments.get("lines", 80), 1), 200)
    source = next((name for name in ("stdout.log", "result.md") if task.has(name)), "none")
    facts = {"task_id": task.id, "lines": lines, "source": source}
    room = min(replies.room(call, facts) - 150, _MOST_TAIL_BYTES)
    errors = _tail(call, task, "stderr.log", min(lines, 40), room // 4)
    output = _tail(call, task, source, lines, room - replies.size(errors.text))
    truncation: records.Truncation = {"truncated": bool(output.start or errors.start)}
    if truncation["truncated"]:
        truncation["next_action"] = "Truncated. For all of it, call again with stream and offset 0."
    return {
        "task_id": task.id,
        "lines": len(output.text.splitlines()),
        "source": source,
        "stdout_tail": Redacted(output.text.removesuffix("\n") or "(no output)"),
        "stderr_tail": Redacted(errors.text.removesuffix("\n") or "(no stderr output)"),
        **replies.redaction({*output.categories, *errors.categories}),
        **truncation,
    }


def _log(task: Task, name: str) -> BinaryIO:
    return open_regular(task.path / name, follow_links=False) if task.has(name) else io.BytesIO()


def _tail(call: Call, task: Task, name: str, lines: int, budget: int) -> Excerpt:
    with _log(task, name) as file:
        return read_tail(file, lines, budget, call.redactor)
