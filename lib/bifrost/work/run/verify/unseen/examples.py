"""A failure as an example: the test's input beside what was expected and what came."""

import re
import textwrap
from pathlib import PurePosixPath

from bifrost.base.text import clip
from bifrost.spool.records.verification import Example, TestFault
from bifrost.work.run.verify import causes
from bifrost.work.run.verify.comparison import title_of

_MOST_LINES = 8
_LONGEST_LINE = 300
_STARTS_A_TEST = re.compile(r"\s*((async |pub )?(def|fn|func) |(it|test)\b[.(]|(public )?void )")
_TRACE = re.compile(r"""\s*(at |File "|[-+?] *$|\? |❯ )""")
# The test asks for a name that is not there, so it says nothing of what the code computes.
_MISFIT = re.compile(
    r"""\b(Import|ModuleNotFound|Syntax|Indentation)Error\b | Cannot\ find\ (module|package)
      | fixture\ '\w+'\ not\ found | AttributeError:\ module\ .*\ has\ no\ attribute""",
    re.VERBOSE,
)


def is_a_verdict(fault: TestFault) -> bool:
    """Whether the test ran and found the code wrong. A script of asserts fails as a whole."""
    if "AssertionError" in fault["message"] or fault["message"].startswith("assert "):
        return True
    could_not_run = _MISFIT.search(fault["message"]) or causes.is_from_outside([fault["message"]])
    return not fault["whole_suite"] and not could_not_run


def of(test: str, fault: TestFault, path: str, text: str) -> Example:
    message = "\n".join([*fault["parts"][:1], fault["message"]])
    lines = _lines_of(test, message, path, text.splitlines())
    source = textwrap.dedent("\n".join(clip(line, _LONGEST_LINE) for line in lines))
    return {"test": test, "path": path, "message": message, "source": source}


def line_in(output: str, path: str) -> int:
    """The line of the file that the output names first, or 0."""
    name = re.escape(PurePosixPath(path).name)
    place = re.search(rf'\b{name}(?::|", line )(\d{{1,7}})', output)
    return int(place[1]) if place else 0


def _lines_of(test: str, message: str, path: str, lines: list[str]) -> list[str]:
    """From the test's start to the line that failed, or else its first few."""
    if 0 < (end := line_in(message, path)) <= len(lines):
        first = max(end - _MOST_LINES, 0)
        starts = [at for at in range(first, end) if _STARTS_A_TEST.match(lines[at])]
        while end < min(len(lines), first + 2 * _MOST_LINES) and _is_open(lines[first:end][-4:]):
            end += 1
        return lines[max(starts, default=first) : end]
    title = title_of(test).partition("/")[0]
    start = next((at for at, line in enumerate(lines) if title in line), len(lines))
    body = lines[start : start + _MOST_LINES]
    end = next((at for at, line in enumerate(body) if at and _STARTS_A_TEST.match(line)), len(body))
    return "\n".join(body[:end]).rstrip().splitlines()


def _is_open(lines: list[str]) -> bool:
    """Whether a statement goes on in the next line."""
    return lines[-1].rstrip().endswith(("(", "[", ","))


def in_a_line(example: Example) -> str:
    source = [line.strip() for line in example["source"].splitlines()]
    said = [line.strip() for line in example["message"].splitlines()]
    said = [line for line in said if line not in source and not _TRACE.match(line)]
    body = " ".join(line for line in source if not _STARTS_A_TEST.match(line)) or " ".join(source)
    # The end of the test is the part that failed.
    shown = body if len(body) <= 160 else "…" + body[-160:].partition(" ")[2]
    return f"{f'`{shown}`: ' if shown else ''}{clip(' '.join(said), 400)}"
