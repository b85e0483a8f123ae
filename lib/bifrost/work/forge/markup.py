"""Text for a code host, which acts on what it reads: it pings people and closes issues."""

import re

from bifrost.base import fences
from bifrost.base.text import code, fenced

_VERB = r"\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?)"
CLOSED = re.compile(rf"{_VERB}:? +(?:issue +)?#(\d+)\b", re.I)
_CLOSING = re.compile(
    rf"({_VERB})\b:?\s*(?:issues? +)?"
    r"(?=[\w./-]*#\d|G[HL]-\d|https?://\S+/(?:issues|work_items|pull)/)",
    re.I,
)
_SKIPPING = re.compile(r"\[((?:skip|no)[ _-]+(?:ci|actions)|(?:ci|actions)[ _-]+skip)\]", re.I)
_MENTION = re.compile(r"(```.*?```|`[^`\n]+`)|(?<![^\W_])@(?=\w)", re.S)
_LINK = re.compile(r"!?\[([^][\n]*)\]\(([^()\s]*)\)")
_ACTIVE = re.compile(
    r"`(?P<code>[^`]+)`"
    # A mention, a reference or an address.
    r"|(?P<name>(?:(?<![^\W_])(?:@\w|GH-\d|https?://|www\.\w)|[#!]\d)(?:[^\s`]*[\w/])?)"
    # HTML, an image, a table, or at the start of a line a quick action of GitLab's.
    r"|[\\`<|~]|\](?=[(:\[])|&(?=#?\w+;)|^/",
    re.I,
)
_HEADINGS = {
    "summary": ("summary|descri|what|why|change|overview", ""),
    "evidence": ("test|verif|validat", "## Checks\n\n"),
}


def closing_nothing(text: str) -> str:
    """Code marks would not do, since a commit's message has none and GitLab ignores them."""
    return _CLOSING.sub(r"\1 the issue ", text)


def plain(text: str) -> str:
    """For a title or a commit's message. It can ping and close nothing, nor turn CI off."""
    text = _SKIPPING.sub(r"(\1)", closing_nothing(text))
    return _MENTION.sub(lambda found: found[1] or "@ ", text)


def prose(text: str) -> str:
    """It keeps its lists, emphasis and code, and can ping, close, load and hide nothing."""
    lines, shown, read = closing_nothing(text).strip().splitlines(), list[str](), 0
    for block in fences.blocks(lines):
        inside = re.sub(r"(?m)^(?=/\w+(\s|$))", " ", "\n".join(block.lines))
        shown += [*map(_inert, lines[read : block.span.start]), fenced(inside)]
        read = block.span.stop
    return "\n".join([*shown, *map(_inert, lines[read:])]).rstrip()


def _inert(line: str) -> str:
    def as_text(found: re.Match[str]) -> str:
        return code(name) if (name := found["code"] or found["name"]) else f"\\{found[0]}"

    line = _LINK.sub(lambda link: link[1] + f" ({link[2]})" * ("://" in link[2]), line)
    return _ACTIVE.sub(as_text, re.sub(r"^#{1,2} ", "### ", line))


def without_reports(text: str) -> str:
    """Less what a plan or an agent's message holds for Bifrost: a diff, and the closing JSON."""
    lines = text.splitlines()
    for block in reversed([*fences.blocks(lines)]):
        if block.is_diff or any('"files_changed"' in line for line in block.lines):
            del lines[block.span.start : block.span.stop]
    return re.sub(r'\{(?=[^{}]*"files_changed")[^{}]*+\}', "", "\n".join(lines))


def filled(body: str, summary: str, evidence: str) -> str:
    """`body` is a template, or the description so far. All else that it says stays."""
    body = re.sub(rf"(?im)^{_VERB}:? +# ?(?:\(issue.*|<.*>)?[ \r]*$\n?", "", body)
    for part, text in {"evidence": evidence, "summary": summary}.items():
        text = re.sub("<!-- (?=/?bifrost:)", "<!--", text)  # Or code could pass for a marker.
        start, end = f"<!-- bifrost:{part} -->", f"<!-- /bifrost:{part} -->"
        block, (topic, heading) = f"{start}\n\n{text}\n\n{end}", _HEADINGS[part]
        headings = re.finditer(
            rf"<!--.*?-->|(^#+ [^\n]*(?:{topic})[^\n]*)", body, re.I | re.M | re.S
        )
        if old := re.search(f"{start}.*?{end}", body, re.S):
            body = body[: old.start()] + block + body[old.end() :]
        elif at := next((found.end() for found in headings if found[1]), None):
            body = f"{body[:at]}\n\n{block}\n{body[at:]}"
        else:
            body = (
                f"{body.rstrip()}\n\n{heading}{block}\n"
                if heading
                else f"{block}\n\n{body.lstrip()}"
            )
    return body
