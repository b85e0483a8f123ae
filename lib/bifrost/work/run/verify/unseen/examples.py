"""A failure as an example: the test's input beside what was expected and what came."""

import re
import textwrap
from pathlib import PurePosixPath

from bifrost.base.text import clip
from bifrost.spool.records.verification import WORKS_TODAY, Example, TestFault
from bifrost.work.run.verify import causes
from bifrost.work.run.verify.unseen.blocks import Block, Outline

_MOST_LINES = 30
_LINES_OF_A_SCRIPT = 8
_LONGEST_LINE = 300
_COMMENT = re.compile(r"\s*(?:#(?!\[)|//+|/?\*+)")
_LABEL = re.compile(r"\b(Checks|Grounds):")
_LITERAL = re.compile(r"""(["'`]).*?\1|-?\b\d[\w.]*""")
_TRACE = re.compile(r"""\s*(at |File "|[-+?] *$|\? |❯ )""")


def is_a_verdict(fault: TestFault) -> bool:
    """Whether the test ran and found the code wrong. A script of asserts fails as a whole."""
    if "AssertionError" in fault["message"] or fault["message"].startswith("assert "):
        return True
    said = fault["message"]
    could_not_run = causes.NOT_LOADED.search(said) or causes.is_from_outside([said])
    return not fault["whole_suite"] and not could_not_run


def of(test: str, fault: TestFault, path: str, outline: Outline) -> Example:
    message = "\n".join([*fault["parts"][:1], fault["message"]])
    line = line_in(message, path) - 1
    example: Example = {"test": test, "path": path, "message": message, "source": ""}
    around = outline.at(line)
    block = outline.test(test, line) or next((each for each in around if each.name), None)
    if block is None:  # A script of checks, with no tests to tell apart.
        end = around[-1].lines.stop if around else 0
        steps = shown = outline.lines[max(end - _LINES_OF_A_SCRIPT, 0) : end]
    else:
        end = (around[-1] if block in around else block).lines.stop
        steps = outline.lines[block.head + 1 : end] or [outline.lines[block.head]]
        shown = _source(outline, block, end)
        comments = _comments(outline, block)
        if "Checks" in comments:
            example["says"] = clip(comments["Checks"], _LONGEST_LINE)
        if grounds := comments.get("Grounds"):
            is_old = grounds.strip("`\"' ").lower().startswith(WORKS_TODAY)
            example["grounds"] = WORKS_TODAY if is_old else clip(grounds, _LONGEST_LINE)
    example["source"] = textwrap.dedent("\n".join(clip(each, _LONGEST_LINE) for each in shown))
    example["brief"] = _in_a_line(steps, message)
    return example


def _source(outline: Outline, test: Block, failed_at: int) -> list[str]:
    """The test, below as much of what it uses as there is room for."""

    def lines_of(block: Block) -> list[str]:
        return textwrap.dedent(outline.text_of(block)).splitlines()

    lines, head = lines_of(test), test.head - test.lines.start
    own = [line for line in lines[:head] if not _COMMENT.match(line)] + lines[head:]
    if len(own) > _MOST_LINES:
        upto = lines[head : failed_at - test.lines.start]
        own = upto if len(upto) <= _MOST_LINES else [upto[0], "    …", *upto[-_MOST_LINES:]]
    helpers: list[str] = []
    for block in outline.needed_by(test):
        if len(helpers) + len(block.lines) <= _MOST_LINES:
            helpers += [*lines_of(block), ""]
    return helpers + own


def _comments(outline: Outline, test: Block) -> dict[str, str]:
    """What the checker was asked to say of a test, above it or at its start."""
    lines = outline.lines[test.lines.start : min(test.head + 5, test.lines.stop)]
    text = "".join(
        f" {line[mark.end() :].strip(' */')}" if (mark := _COMMENT.match(line)) else "\n"
        for line in lines
    )
    _, *parts = _LABEL.split(text)
    said = (part.partition("\n")[0].strip() for part in parts[1::2])
    return dict(zip(parts[::2], said, strict=True))


def cause_of(example: Example) -> tuple[object, ...]:
    """Failures are taken for one if the code raises at one place, or only their values differ."""
    place = re.search(r'(?m)^[ \t]*(?:at |File ")(.*\d)', example["message"])
    if place and not line_in(place[1], example["path"]):
        return (place[1],)
    steps = example["brief"].partition("`: ")[0].lstrip("`")
    return example.get("grounds"), example.get("worked_before"), _LITERAL.sub("", steps)


def line_in(output: str, path: str) -> int:
    """The line of the file that the output names first, or 0."""
    name = re.escape(PurePosixPath(path).name)
    place = re.search(rf'\b{name}(?::|", line )(\d{{1,7}})', output)
    return int(place[1]) if place else 0


def _in_a_line(steps: list[str], message: str) -> str:
    source = [line.strip() for line in steps if line.strip() and not _COMMENT.match(line)]
    said = [line.strip() for line in message.splitlines()]
    said = [line for line in said if line not in source and not _TRACE.match(line)]
    body = " ".join(source)
    # The end of the test is the part that failed.
    shown = body if len(body) <= 160 else "…" + body[-160:].partition(" ")[2]
    return f"{f'`{shown}`: ' if shown else ''}{clip(' '.join(said), 400)}"
