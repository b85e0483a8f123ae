"""search_workspace. A regular expression can run for ever, so it gets a process of its own."""

import faulthandler
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from bifrost.base.errors import BifrostError
from bifrost.base.system import programs
from bifrost.server import replies
from bifrost.server.tasks import records
from bifrost.server.tool import Call
from bifrost.work.views.code import search
from bifrost.work.views.code.query import Query
from bifrost.work.views.code.search import Match
from bifrost.work.views.code.trees import tree_of

_LIMIT_SECONDS = 10
_MOST_MATCHES = 100
_UNFINISHED = (
    f"The search was stopped after {_LIMIT_SECONDS} s, so there may be more. "
    "Give a narrower path or glob, or a simpler pattern."
)


def matches(call: Call) -> records.SearchPage:
    found, finished = _in_a_process(call) if call.arguments.get("regex") else _in_the_server(call)
    envelope = {"matches": [], "complete": False, "warning": _UNFINISHED}
    page, position = replies.list_page(call, found, _MOST_MATCHES, envelope)
    extent: records.SearchExtent = {"complete": finished}
    if not finished:
        extent["warning"] = _UNFINISHED
    return {"matches": page, **position, **extent}


def _one_page_and_more(call: Call, give_up: float) -> Iterator[Match]:
    def everything() -> Iterator[Match]:
        for name in search.files(tree, given.get("path") or tree.top, given.get("glob")):
            if time.monotonic() > give_up:
                raise TimeoutError
            yield from search.matches(tree, name, query, call.redactor)

    given, start = call.arguments, min(call.offset, sys.maxsize // 2)
    query = Query.of(given["query"], regex=given.get("regex", False))
    with tree_of(call.config, given.get("task_id")) as tree:
        yield from islice(everything(), start, start + _MOST_MATCHES + 1)


def _in_the_server(call: Call) -> tuple[list[Match], bool]:
    found: list[Match] = []
    try:
        for match in _one_page_and_more(call, time.monotonic() + _LIMIT_SECONDS):
            found.append(match)
    except TimeoutError:
        return found, False
    return found, True


def _in_a_process(call: Call) -> tuple[list[Match], bool]:
    # Here, the guard's refusal can be given with its reason.
    with tree_of(call.config, call.arguments.get("task_id")) as tree:
        tree.place_of(call.arguments.get("path") or tree.top)
    with tempfile.TemporaryDirectory(prefix="bifrost-") as folder:
        lines = Path(folder, "lines")
        lines.touch()
        argv = [sys.executable, *programs.PYTHON_OPTIONS, "-P", "-m", __name__]
        subprocess.run(
            [*argv, str(call.config.path), str(lines)],
            input=json.dumps(call.arguments).encode(),
            capture_output=True,
        )
        written = [json.loads(line) for line in lines.read_text().split("\n")[:-1]]
    match written:
        case [*_, {"refusal": str(refusal)}]:
            raise BifrostError(refusal)
        case [*found, None]:
            return found, True
    return written, False


def _main(config_path: str, lines: str) -> None:
    """Writes each match as it is found, and null at the end."""
    # It needs no turn from the interpreter, and holds even if the server has gone.
    faulthandler.dump_traceback_later(_LIMIT_SECONDS, exit=True)
    call = Call(config_path, json.loads(sys.stdin.buffer.read()))
    with open(lines, "w", buffering=1) as file:
        try:
            for match in _one_page_and_more(call, float("inf")):
                file.write(json.dumps(match) + "\n")
            file.write("null\n")
        except Exception as error:
            file.write(json.dumps({"refusal": str(error) or repr(error)}) + "\n")


if __name__ == "__main__":
    _main(*sys.argv[1:])
