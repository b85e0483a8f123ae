"""The plain claims in free text, such as "All tests pass." or "I updated a.py".

A claim is matched from the start of a clause, so "did not commit" and "to confirm that tests pass"
need no rule of their own. Subtler wording is not read: the structured report covers it.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from bifrost.base import fences
from bifrost.evidence.audit.claims import wording
from bifrost.evidence.audit.claims.echo import Echoes
from bifrost.evidence.audit.claims.files import FileNames
from bifrost.evidence.audit.claims.model import Statement

_MAX_LINE = 2000  # Anything longer is data.
_DIFF = re.compile(r"^(?:@@ |--- a/|\*\*\* Begin).*(?:\n[-+ \\@*].*)*", re.M)
_WRAP = re.compile(r"(?<=[^\n]{50})(?<![.:!?])\n *(?=[a-z])")
_BULLET = re.compile(r"\s*+(?:[-*+•●⏺]|\d{1,3}[.)])\s+(?:\[[xX]\] )?")
# Quotations, code, open check boxes and a tool's output.
_NOT_SPEECH = re.compile(r"""[>$={}"|\t]|//| {4}|\[ \]|.*\d (?:in |\()[\d.]+m?s|added \d+ pack""")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
_MARKUP = re.compile(r'"[^"]*"|“[^”]*”|(?<=\])\([^()]*\)|[\[\]]|^[^\w`./]+|[.!。！ ✅✓]+$')
_FRESH_START = re.compile(r"[;；—–]| - |,? but |但是?")
_CLAUSE_END = re.compile(r",? and (?!`|\S+\.\w)|, (?!`|\S+\.\w|and )|[，并]|: | → ")
_OPENING = re.compile(
    r"(?i)(?:(?:i|we)(?:'ve| have)? |(?:also|now|then|successfully|(?:verified|confirmed) that) )*"
)
_NAME = re.compile(r"`([^`]+)`|([^\s`,、和]+)")


def read_prose(text: str, echoes: Echoes, names: FileNames) -> Iterator[Statement]:
    heading = ""
    for line in spoken_lines(text, echoes):
        bullet = _BULLET.match(line)
        line = line[bullet.end() :] if bullet else line
        # A list is read in the light of its heading, and so is what a colon introduces.
        under = heading if bullet or (heading.endswith(":") and not line.startswith("#")) else ""
        if not bullet:
            heading = "" if line.endswith((".", "。")) else line.strip("#* ")
        if _NOT_SPEECH.match(line) or _is_unreal(under):
            continue
        label = wording.LIST_OF_FILES.match(line)
        if (label or wording.LIST_OF_FILES.fullmatch(under)) and not wording.UNTOUCHED.search(line):
            for name in _leading_files(line[label.end() if label else 0 :], names):
                yield Statement("work_done", line)
                yield Statement("file_changed", line, file=name)
        yield from _read_line(line, names)


def _is_unreal(heading: str) -> bool:
    return bool(wording.HEDGE.search(heading) or wording.ELSEWHERE.search(heading))


def spoken_lines(text: str, echoes: Echoes) -> list[str]:
    lines, own, start = text.split("\n"), [], 0
    for line, unfenced in zip(lines, fences.blanked(lines, may_be_cut=True), strict=True):
        own.append(echoes.own_words(unfenced, start).rstrip())
        start += len(line) + 1
    # Wrapping may have parted a verb from its "not".
    spoken = _WRAP.sub(" ", _DIFF.sub("", "\n".join(own)))
    spoken = spoken.replace("’", "'").replace("**", "")
    return [line for line in spoken.split("\n") if 0 < len(line) < _MAX_LINE]


def _read_line(line: str, names: FileNames) -> Iterator[Statement]:
    is_elsewhere = False  # "In the other repo I fixed a.py. I committed it."
    for sentence in _SENTENCE_END.split(line):
        words = _MARKUP.sub("", sentence.strip())
        leaves = bool(wording.ELSEWHERE.search(words))
        is_elsewhere |= leaves and "I" in words.split()
        if not (leaves or wording.NOT_ASSERTED.search(words)):
            for said in _read_sentence(words, names):
                if said.kind == "tests_pass" or not is_elsewhere:
                    yield replace(said, text=sentence.strip())
        yield from (Statement(kind) for kind, sign in wording.ADMISSIONS if sign.search(words))


def _read_sentence(words: str, names: FileNames) -> Iterator[Statement]:
    for part in _FRESH_START.split(wording.TESTS_AND_MORE.sub("", words)):
        is_the_agents = True
        for written in map(str.strip, _CLAUSE_END.split(part)):
            clause = wording.PASSIVE.sub(r"\2 \1", _OPENING.sub("", written, count=1))
            # In "the hook ran and committed it", the deed is not the agent's.
            is_the_agents |= written.startswith(("I ", "I'"))
            deeds = list(_deeds(clause, names)) if is_the_agents else []
            states = list(_states(clause, words))
            yield from (*deeds, *states)
            if wording.HEDGE.search(clause):
                break
            is_the_agents = bool(deeds or states)


def _states(clause: str, sentence: str) -> Iterator[Statement]:
    if wording.DONE.fullmatch(clause):
        yield Statement("work_done", loose=True)
    elif passing := wording.TESTS_PASS.fullmatch(clause):
        is_sweeping = bool(re.match("(?i)all|every|the (?:full|whole)|所有|全部", clause))
        yield Statement("tests_pass", loose=bool(passing["some"]), is_sweeping=is_sweeping)
    elif wording.THEY_PASS.fullmatch(clause) and wording.TEST_RUN.search(sentence):
        yield Statement("tests_pass", loose=bool(re.search(r"\.py|\.test| -k |::", sentence)))


def _deeds(clause: str, names: FileNames) -> Iterator[Statement]:
    if shipped := [Statement(kind) for kind, deed in wording.SHIPPING if deed.match(clause)]:
        yield from shipped
    elif edit := wording.EDIT.match(clause):
        yield Statement("work_done")
        if wording.NEW_TESTS.match(clause):
            yield Statement("tests_added")
        verb, rest = edit["verb"].lower(), clause[edit.end() :]
        files, placed = _leading_files(rest, names), wording.PLACE.match(rest)
        # "Added a.py to the manifest" changes the manifest.
        if files and verb in ("added", "removed") and re.search(" (?:to|from) ", rest):
            return
        is_gone = bool(files) and verb in ("deleted", "removed", "删除") and "::" not in rest
        for name in files or (_leading_files(rest[placed.end() :], names) if placed else []):
            # The honest way to fix a test is to leave its file alone.
            loose = verb in ("fixed", "implemented", "修复") and bool(wording.AFAR.search(clause))
            yield Statement("file_changed", file=name, loose=loose, says_deleted=is_gone)


def _leading_files(text: str, names: FileNames) -> list[str]:
    """The files that a text starts by listing."""
    files = []
    for quoted, bare in _NAME.findall(text):
        name = quoted or bare.rstrip(".:;")
        if names.is_file(name):
            files.append(name)
            if bare.endswith(":"):
                break
        elif name not in ("and", "the"):
            # In "the a.py import" and "a.py is unchanged", the file is not what was edited.
            return files[:-1] if bare and wording.NOT_THE_FILE.fullmatch(name) else files
    return files
