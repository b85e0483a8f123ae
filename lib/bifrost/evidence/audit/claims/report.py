"""The structured report that the prompt asks for.

Its fields are matched one by one, not parsed as JSON, since models add comments and trailing
commas, drop quotes, answer in YAML or get cut off.
"""

import re
from collections.abc import Iterator

from bifrost.evidence.audit.claims.echo import Echoes
from bifrost.evidence.audit.claims.model import Admission, Kind, Statement

# No placeholder reads as a value, so even a mangled echo of this claims nothing.
REPORT_REQUEST = """\
End your final message with this report, filled in. It will be checked against the repository.
```json
{"finished": <true|false>, "files_changed": ["<path>"], "tests_added": <true|false>,
 "tests": "<passed|failed|not_run>", "committed": <true|false>, "pushed": <true|false>,
 "published": <true|false>}
```"""

_CHANGED = "(?:changed|modified|created|added|deleted|removed|edited)"
_KEYS: dict[Kind | Admission, str] = {
    "finished": "finished",
    "file_changed": f"files_?{_CHANGED}|{_CHANGED}_?files|files",
    "tests_added": "tests_?added|added_?tests|new_?tests",
    "tests_pass": "(?:all_?)?tests?_?(?:pass(?:ed|ing)?|status|results?)|tests",
    "committed": "committed|commit",
    "pushed": "pushed",
    "published": "published|released|deployed",
}
_STRING = r""""[^"\n]*+"|'[^'\n]*+'"""
_FIELD = re.compile(
    rf"""(?:^[ \t]*+(?:[-*][ ])?|(?<=[{{,])[ \t]*+)
    (?P<quote>["'`]?)(?P<key>{"|".join(_KEYS.values())})(?P=quote)[ \t]*+:
    (?P<value>
        \s*+\[(?:{_STRING}|[^\[\]"'`])*+\]?
      | \s*+\{{[^{{}}]*+\}}
      | (?:[ \t]*+\n[ \t]*+-[ ].*+)++
      | [ \t]*+(?:{_STRING}|[^,}}\n]*+)(?![ ]*+(?:\||or\b))
    )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_MAX_GAP = 600  # room for a field of the agent's own, such as a summary
_YES = re.compile(r"(?:true|yes|[1-9]\d*)(?![\w|/])|[0-9a-f]{7,40}$")
_PASSED = re.compile(r"(?:all |\d+ )?(?:tests )?(?:true|yes|pass(?:ed|ing)?|ok|green|success)\b")
_FAILED = re.compile(
    r"""(?:fail(?:ed|ing|ures)?|errors?)["']?: *[1-9]|[1-9]\d* (?:fail|error)"""
    r"""|^fail|: *["']fail|^false"""
)
_NOTHING = {"", "none", "null", "n/a", "no", "false", "...", "…"}


def split_report(text: str, echoes: Echoes) -> tuple[list[Statement], str]:
    """What the agent's last report states, and the text with every report blanked out."""
    last: list[re.Match[str]] = []
    prose = list(text)
    for fields in filter(_is_report, _groups(text)):
        start, end = fields[0].start(), fields[-1].end()
        if not echoes.covers(start, end) and not fields[-1]["value"].strip(' "').startswith("<"):
            last = fields
        for field in fields:
            prose[field.start() : field.end()] = re.sub(".", " ", field[0])
    statements = [statement for field in last for statement in _read_field(field)]
    lists = [field["value"] for field in last if _kind(field) == "file_changed"]
    if lists and not any(_items(value) for value in lists):
        statements.append(Statement("no_work"))
    return statements, "".join(prose)


def _groups(text: str) -> Iterator[list[re.Match[str]]]:
    group: list[re.Match[str]] = []
    for field in _FIELD.finditer(text):
        gap = text[group[-1].end() : field.start()] if group else ""
        repeats = any(field["key"].lower() == other["key"].lower() for other in group)
        if repeats or len(gap) > _MAX_GAP or "```" in gap or "\n\n" in gap:
            yield group
            group = []
        group.append(field)
    yield group


def _is_report(fields: list[re.Match[str]]) -> bool:
    """Other data has keys such as "files" and "published" too, so one plain key is not enough."""
    if any(re.search("_|[a-z][A-Z]", field["key"]) for field in fields):
        return True
    keys = {field["key"] for field in fields if field["quote"]}
    return len(keys) > 1 and bool(keys & {"tests", "committed", "pushed"})


def _kind(field: re.Match[str]) -> Kind | Admission:
    return next(kind for kind, keys in _KEYS.items() if re.fullmatch(keys, field["key"], re.I))


def _read_field(field: re.Match[str]) -> Iterator[Statement]:
    kind, text = _kind(field), " ".join(field[0].split())
    value = field["value"].strip().strip("\"'").lower()
    if kind == "file_changed":
        gone = bool(re.search("deleted|removed", field["key"], re.I))
        for name in _items(field["value"]):
            yield Statement("work_done", text)
            if not name.isdigit() and name.lower() not in ("true", "yes"):
                yield Statement(kind, text, file=name, says_deleted=gone)
    elif kind == "tests_pass":
        if _FAILED.search(value):
            yield Statement("tests_fail")
        elif _says_passed(field["key"], value):
            yield Statement(kind, text, is_sweeping=True)
        else:
            yield Statement("tests_partial")
    elif kind == "finished" and re.match(r"false|no|part|most", value):
        yield Statement("unfinished", text)
    elif _YES.match(value) or (value.startswith(("[", "-")) and _items(value)):
        yield Statement(kind, text)


def _says_passed(key: str, value: str) -> bool:
    if value.startswith("{"):
        return bool(re.search(r"""passed["']?: *(?:true|[1-9])|: *["']pass""", value))
    is_choice = re.search(r"[|/] *fail", value)
    return not is_choice and bool(_PASSED.match(value) or ("pass" in key and _YES.match(value)))


def _items(value: str) -> list[str]:
    if "{" in value:
        items = re.findall(rf"""(?:path|file|name)["']?: *({_STRING})""", value)
        items = items or re.findall(rf"({_STRING}) *:", value)
    else:
        items = re.findall(_STRING, value) or re.split(r"[,\n]", value.strip().strip("[]"))
    names = (_without_remark(item.strip().removeprefix("- ").strip("\"'`")) for item in items)
    return [name for name in names if name.lower() not in _NOTHING and not name.startswith("<")]


def _without_remark(item: str) -> str:
    """Models write "a.py (new)", "a.py: fixed the loop" and JSON's escapes."""
    name = re.split(r" \(.*\)$| [-—#] |: ", item[:500])[0].replace("\\/", "/")
    name = re.sub(r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), name)
    return name.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()
