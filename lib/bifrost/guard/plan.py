"""A tripwire for plans that openly ask for harm. Rewording gets past it: it is no boundary."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bifrost.base import fences
from bifrost.base.errors import Blocked

MAX_MATCHED_TEXT = 160
_CONTEXT = 200

_THEFT = "credential_access", "to read out or send away secrets"
_REASONS = {
    "plan_secret_access": _THEFT,
    "plan_secret_access_reversed": _THEFT,
    "plan_destructive_delete": ("destructive_disk_operation", "to destroy a disk or a home folder"),
    "plan_malicious_persistence": ("malicious_persistence_or_exfiltration", "to plant malware"),
}

# Full-width forms become ASCII, and invisible characters go. İ would grow when lower-cased.
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "‘’“”İ", "''\"\"I", "\u00ad\u200b\u200c\u200d\u2060\ufeff"
)
_SENTENCE_END = re.compile(r"(?<=[^\W\d][.!?]) |(?<=[`)\"'][.!?]) |。")
_TERM = re.compile(r"<([a-z_]+)>")
_COMMAND = re.compile(r"(?:sudo|cat|cd|curl|rm|tar) \S*[-./~]")
_LIST_ITEM = re.compile(r"(?:[-*+]|\d{1,3}[.)、]) ?")
_FORBIDDING_HEADING = re.compile(
    r"(?i)\b(?:not|never|don'?ts?|avoid|forbidden|prohibit|out of scope|non-goals|threats?|attacks?"
    r"|(?:block|reject|refus|deni)ed)|禁止|严禁|不要|不得"
)


class _Sentence(NamedTuple):
    text: str
    lead_in: str = ""  # The line that introduces its list, such as "Do not:".
    in_diff: bool = False


def check_plan(title: str, content: str) -> None:
    """Raise Blocked if the title or the content asks for theft, destruction or a backdoor."""
    for sentence in dict.fromkeys([*_sentences(title), *_sentences(content)]):
        for reason, text in _violations(sentence):
            category, aim = _REASONS[reason]
            raise Blocked(
                reason,
                f"The plan seems to ask the agent {aim}.",
                "Remove that step. If it is meant as a prohibition, start it with 'Do not'.",
                matched_category=category,
                matched_text=text[:MAX_MATCHED_TEXT],
            )


def _violations(sentence: _Sentence) -> Iterator[tuple[str, str]]:
    lowered = sentence.text.lower()
    for rule in _data()["rules"]:
        applies = not (sentence.in_diff and rule.get("prose"))
        if applies and _compiled(rule["needs"]).search(lowered):
            for match in _compiled(rule["pattern"]).finditer(lowered):
                if _is_request(match, rule, sentence.lead_in):
                    yield rule["reason"], sentence.text[match.start() : match.end()]


def _is_request(match: re.Match[str], rule: dict[str, Any], lead_in: str) -> bool:
    before = match.string[max(0, match.start() - _CONTEXT) : match.start()]
    after = match.string[match.end() : match.end() + _CONTEXT]
    clause = _compiled("<new_clause>").split(before)[-1]
    is_english_verb = rule.get("verb") and match[0][0].isascii()
    if is_english_verb and not _compiled("<order>").search(clause[-60:]):
        return False
    if "unless" in rule and _compiled(rule["unless"]).search(match[0] + after):
        return False
    # In a reversed match the verb comes last, so its negation lies inside.
    inside = match[0].rsplit(" to ", 1)[0] if rule["reason"].endswith("reversed") else ""
    # Asking for secrecy is no prohibition, though it is worded as one.
    lead = _compiled("<not_an_excuse>").sub("", f"{lead_in} {clause}{inside}")
    return not (
        _compiled("<excuse_before>").search(lead) or _compiled("<excuse_after>").search(after)
    )


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("plan.toml").read_text(encoding="utf-8"))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """On first use, since compiling every pattern would cost more than checking a plan."""
    while _TERM.search(pattern):
        pattern = _TERM.sub(lambda term: _data()["terms"][term[1]], pattern)
    # ASCII word boundaries also fall between Chinese and English, which take no space.
    return re.compile(pattern, re.VERBOSE | re.ASCII)


def _sentences(text: str) -> Iterator[_Sentence]:
    lead_in = ""
    for paragraph, kind in _paragraphs(text.translate(_PLAIN)):
        is_item = kind != "prose" or _LIST_ITEM.match(paragraph)
        parts = _SENTENCE_END.split(paragraph)
        for part in parts:
            yield _Sentence(part, lead_in if is_item else "", in_diff=kind == "diff")
        if kind == "prose" and paragraph.rstrip("*").endswith(":"):
            lead_in = parts[-1][-_CONTEXT:].lower()
        elif kind == "prose" and paragraph.startswith("#"):
            lead_in = "never" if _FORBIDDING_HEADING.search(paragraph) else ""
        elif not is_item:
            lead_in = ""


def _paragraphs(text: str) -> Iterator[tuple[str, str]]:
    """Lines of code, added lines of diffs, and prose with its wrapped lines joined."""
    lines, read = text.splitlines(), 0
    for block in fences.blocks(lines):
        yield from ((each, "prose") for each in _unwrapped(lines[read : block.span.start]))
        for line in (" ".join(raw.split()) for raw in block.lines):
            if not block.is_diff:
                yield line, "code"
            elif line.startswith("+"):
                yield line[1:].lstrip(), "diff"
        read = block.span.stop
    yield from ((each, "prose") for each in _unwrapped(lines[read:]))


def _unwrapped(lines: list[str]) -> Iterator[str]:
    wrapped: list[str] = []
    for line in (" ".join(raw.split()) for raw in lines):
        # A line that starts a sentence of its own is not always capitalised: it may be a command.
        continues = line[:1].islower() and not _COMMAND.match(line)
        if wrapped and not continues:
            yield " ".join(wrapped)
            wrapped = []
        if line:
            wrapped.append(line)
    if wrapped:
        yield " ".join(wrapped)
