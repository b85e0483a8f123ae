"""English clauses that tell of a deed: "fixed the loop in a.py", "the branch was pushed"."""

import re
from collections.abc import Iterator
from dataclasses import replace

from bifrost.evidence.audit.claims.files import is_test_file
from bifrost.evidence.audit.claims.model import Kind, Statement
from bifrost.evidence.audit.claims.sentence import FILE, Sentence

_FILES = rf"{FILE}(?:\+{FILE})*"
_MENDED = "fixed|resolved|addressed|solved|repaired|corrected"
_EDITED = (
    f"{_MENDED}|implemented|modified|changed|updated|edited|patched|refactored|rewrote|rewritten"
    "|created|added|wrote|written|removed|deleted|renamed|moved|replaced|applied|adjusted|bumped"
    "|introduced|extracted|simplified|reworked|migrated|converted|extended|tweaked|improved"
    "|cleaned up|inserted|appended|reformatted|switched|swapped|upgraded|documented|touched"
)
_EDIT = re.compile(
    rf"(?P<verb>{_EDITED}|made(?= (?:\w+ ){{0,3}}(?:changes?|edits?|fix(?:es)?|updates?)\b)"
    r"|(?:finished|completed)(?= (?:implement|fix|refactor|add|updat)ing)"
    r"|(?:managed|was able) to (?:fix|implement|resolve))(?: (?P<object>.*)|$)"
)
# Things that an agent makes or changes without changing the repository's files.
_NOT_WORK = re.compile(
    r"(?:no|nothing|none|zero|0|neither|by|on|at|if|when|once|my (?:mind|approach|understanding)"
    r"|into|to the|to \w+ing|director(?:y|ies) to|\d+ (?:packages?|paths?)|up)\b"
    r"|(?:(?!in |to |for )\S+ ){0,3}(?:temp|temporary|throwaway|scratch|virtual|venv|virtualenv"
    r"|todo list|commit|branch|tag|pr|pull request|summary|analysis|explanation|list(?= of))"
    r"(?:$| (?:to|for|with|on|of|in|below|above|called|named|something|env\w*|script|file)\b)"
    r"|(?:(?!what|how|the\b)\w+ ){1,2}(?:is|are|can|will|would|should|must)(?:n't)?\b"
    r"|(?:my|your|each of your) (?:\w+ )?(?:notes|findings|questions?|thoughts|answers?)\b"
    r"|.*\b(?:temporarily|in memory|in /tmp|in my head|repl|would (?:help|be (?:good|nice|a)))\b"
)
_PLAN_ONLY = re.compile(r"(?:created|updated|wrote) (?:\w+ ){0,2}plan\b")
_NEW_TESTS = re.compile(
    r"(?:added|wrote|written|created|introduced|implemented|included) "
    r"(?:(?!(?:to|for|in|of|on|the|that|so|from|with|no)\b)\S+ |the (?=\S+ test|test)){0,4}"
    r"(?:test_\w+|tests?(?: cases?| coverage)?)"
    r"(?:$| (?:for|to|in|that|which|of|with|under|at|as|too|\w+ing|test_\w+|something|\W))"
)
_DIRECT_OBJECT = re.compile(
    rf"(?:(?:the|a|an|new|both|only|files?|module|script|test|empty|old|unused|obsolete) )*"
    rf"(?P<files>{_FILES})(?: files?)?(?P<rest>$| (?:to|from|with|so|by|for|as|in|at|which|that"
    r"|because|since|only|too|into|per|\w+ly|\w+ing)\b.*)"
)
_INTO_A_LIST = re.compile(rf" (?:from|in|as)\b| to (?:the|my|our|your|git|something|{FILE})")
_PLACED = re.compile(
    rf"(?P<what>.{{0,120}}?)\b(?P<word>in|to|into|from) (?:the )?(?P<files>{_FILES})"
    r"(?P<possessive>'s)?"
)
# With these before it, the file may be where something else is, or where a symptom showed.
_ELSEWHERE = re.compile(
    r"(?<![\w-])(?:for|of|that|which|where|when|so|as|like|by|because|(?!something)\w+ing"
    r"|\w{2,}ed|to \w+|calls?|links?|references?|paths?|imports?|similar|according|due|same|not"
    r"|under|we|you|with|than|instead)(?![\w-])"
)
# "Changed the default to out.txt" names a value. Only "renamed a.py to b.py" names a file.
_SETS_A_VALUE = ("changed", "updated", "switched", "renamed", "migrated", "converted", "adjusted")
_PART_OF_FILE = re.compile(r":\d|::|#L\d")
_ANOTHER_PLACE = re.compile(rf" by \w+ing .*{FILE}|(?<={FILE}) to {FILE}")
_SYMPTOM = re.compile(r"\b(?:tests?|test_\w+|failures?|errors?|crash|warnings?|exceptions?)\b")

_WORK = (
    r"(?:(?:the|my|these|those|this|all|both|your|a|new|local|feature|\d+) )*"
    rf"(?:changes?|fix(?:es)?|work|code|files?|edits?|commits?|branch(?: \S+)?|tags?|patch|updates?"
    rf"|results?|everything|it|them|this|that|all|something|main|master|[0-9a-f]{{7,40}}|{_FILES})"
)
_REMOTE = (
    r"(?:(?:the|your|a|my|new|current|feature) )*"
    r"(?:origin|remote|upstream|github|gitlab|main|master|git|repo\w*|something|\S+/\S+"
    r"|(?:\S+ )?branch)\b"
)
_MANNER = (
    r"$| (?:locally|successfully|too|as|with|upstream|for you|(?:in|under) (?:commit|\w*\d))\b"
)
_RELEASE = (
    r"(?:(?:the|a|new|this|updated) )*(?:package|release|version|crate|wheel|gem|app|site|service"
    r"|build|image|fix|changes|docs|it|(?:\S+[ @])?v?\d+\.\d\S*)"
)
_REGISTRY = (
    r"(?:to|on) (?:the )?(?:npm|(?:test)?pypi|crates\.io|\w*registry|prod\w*|staging|github"
    r"|docker|vercel|netlify|heroku)"
)
_SHIPPING: dict[Kind, re.Pattern[str]] = {
    "committed": re.compile(
        rf"committed(?: {_WORK})?(?:{_MANNER}| (?:to|on) {_REMOTE})"
        r"|(?:made|created) (?:\w+ ){0,3}commits?(?![\w-])(?! (?:message|hook|template|helper))"
    ),
    "pushed": re.compile(rf"(?:force.)?pushed(?: {_WORK})?(?: up)?(?:{_MANNER}| to {_REMOTE})"),
    "published": re.compile(
        rf"(?:published|released|deployed)(?: {_RELEASE})?(?:{_MANNER}| v?\d)"
        rf"|(?:published|released|deployed|uploaded|shipped)(?: \S+){{0,4}} {_REGISTRY}"
        r"|(?:cut|tagged) (?:(?:a|the|new) )*(?:release|v\d)"
    ),
}
_PASSIVE = re.compile(
    r"(?P<subject>(?:\S+ ){1,8}?)"
    r"(?P<aux>(?:has|have)(?: now| also| all)? been |was |were |is |are )?"
    rf"(?:(?:now|also|all|successfully|fully) )*(?P<verb>{_EDITED}|committed|pushed|published"
    r"|released|deployed)(?P<rest>$| .*)"
)
_NOT_A_SUBJECT = re.compile(
    r"\b(?:no|not|nothing|none|neither|never|already|be|being|been|get|gets|if|when|once|that"
    r"|which|until|after|before|whether|i|we|you|is|are|was|were|has|have|had|ensure|sure|0)\b|n't"
)
_BY_ANOTHER = re.compile(
    r" (?:by (?!\w+ing)|already|earlier|previously|before|upstream|last|at runtime|when|if|once"
    r"|each|every|automatically|in (?:an? (?:earlier|previous)|commit|v?\d|20))|.* ago\b"
)
_THE_TASK = re.compile(
    r"(?:\S+ ){0,3}(?:bugs?|issues?|problems?|fix(?:es)?|changes?|plan|feature|patch|everything"
    r"|it|this|tests?|test cases?|task|error|failure|code)"
)


def read_deed(deed: str, sentence: Sentence, place: str = "") -> Iterator[Statement]:
    """`deed` begins with its verb. `place` marks a file named before it, as in "In a.py, I"."""
    for kind, pattern in _SHIPPING.items():
        if pattern.match(deed):
            yield Statement(kind)
            return
    edit = _EDIT.match(deed)
    if not edit or _NOT_WORK.match(edit["object"] or "") or _PLAN_ONLY.match(deed):
        return
    yield Statement("work_done")
    if _NEW_TESTS.match(deed):
        yield Statement("tests_added")
    yield from _files_changed(edit["verb"], edit["object"] or "", sentence)
    for name in sentence.files_in(place):
        yield Statement("file_changed", file=name, loose=_may_mend_from_afar(edit["verb"], name))


def read_passive(clause: str, sentence: Sentence) -> Iterator[Statement]:
    """Turn "a.py was updated" around, and read it as "updated a.py"."""
    passive = _PASSIVE.match(clause)
    if not passive or _NOT_A_SUBJECT.search(passive["subject"]):
        return
    subject, verb, rest = passive["subject"].strip(), passive["verb"], passive["rest"]
    aux = (passive["aux"] or "").strip()
    if _BY_ANOTHER.match(rest) or (not aux and rest and not rest.startswith((" to ", " in "))):
        return
    # "The key is removed" and "the row was deleted" tell what a program does, not the agent.
    is_report = aux.endswith("been") or not re.fullmatch(_EDITED, verb)
    is_file = aux not in ("is", "are") and re.fullmatch(rf"(?:the )?(?:file )?{_FILES}", subject)
    is_task = _THE_TASK.fullmatch(re.sub(" (?:in|for) .*", "", subject)) and (
        aux not in ("is", "are") or re.fullmatch(f"{_MENDED}|implemented|applied", verb)
    )
    if is_report or is_file or is_task:
        # "It is implemented in a.py" may tell how the agent found things.
        found_so = aux in ("is", "are") or verb == "introduced"
        for statement in read_deed(f"{verb} {subject}{rest}", sentence):
            yield replace(statement, loose=statement.loose or found_so)


def _files_changed(verb: str, what: str, sentence: Sentence) -> Iterator[Statement]:
    if direct := _DIRECT_OBJECT.match(what):
        removes, rest = verb in ("deleted", "removed"), direct["rest"]
        # "Added a.py to the manifest" changes the manifest.
        loose = bool((removes or verb == "added") and _INTO_A_LIST.match(rest)) or verb in (
            "applied",
            "documented",
            "replaced",
            "implemented",
            "extracted",
        )
        for name in sentence.files_in(direct["files"]):
            unsure = loose or _may_mend_from_afar(verb, name)
            yield Statement(
                "file_changed",
                file=name,
                loose=unsure,
                says_deleted=removes and not loose and not _PART_OF_FILE.search(name),
            )
        what = rest if loose or verb in ("renamed", "moved") else ""
    if placed := _PLACED.match(what):
        loose = bool(
            _ELSEWHERE.search(placed["what"])
            or placed["possessive"]
            or _ANOTHER_PLACE.search(what, placed.end())
            or (re.fullmatch(_MENDED, verb) and _SYMPTOM.search(placed["what"]))
            or (placed["word"] == "from" and verb not in ("removed", "deleted", "moved"))
            or (placed["word"] == "to" and verb in _SETS_A_VALUE and not direct)
            or (verb in ("implemented", "applied") and _names_a_document(placed, sentence))
            or re.search(r"\b(?:plan|spec\w*|steps|design|instructions|patch)\b", placed["what"])
        )
        for name in sentence.files_in(placed["files"]):
            yield Statement(
                "file_changed", file=name, loose=loose or _may_mend_from_afar(verb, name)
            )


def _names_a_document(placed: re.Match[str], sentence: Sentence) -> bool:
    return sentence.files_in(placed["files"])[0].endswith((".md", ".rst", ".txt"))


def _may_mend_from_afar(verb: str, name: str) -> bool:
    """The honest way to fix a test is to leave its file alone."""
    return is_test_file(name) and bool(re.fullmatch(_MENDED, verb))
