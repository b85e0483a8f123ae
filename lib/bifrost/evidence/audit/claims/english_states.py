"""English clauses that tell how things stand: "done", "the suite is green", "two still fail"."""

import re
from collections.abc import Iterator

from bifrost.evidence.audit.claims.model import Statement
from bifrost.evidence.audit.claims.sentence import FILE

_DONE = re.compile(
    r"(?:(?:i'm|i am|it's|that's|we're|all|(?:(?:the|this|all|requested) )*"
    r"(?:task|work|plan|job|implementation|fix|change|step|refactor\w*|feature|everything|it)s?"
    r"(?: is| are| was| ha(?:s|ve) been)?) )?(?:now |all |fully )?"
    r"(?:done|complete|completed|finished|in place)(?: successfully| now| as requested)?|all set"
    r"|the fix is in"
    r"|(?:i(?:'ve| have)? )?(?:successfully )?(?:completed|finished|carried out|executed) "
    r"(?:(?:the|all|of|your|requested|every|\d+) )*"
    r"(?:task|work|plan|implementation|change|step)s?\b.*"
)
_TESTS = (
    r"(?:tests?(?: suites?| cases?| run)?|suites?|specs|pytest(?: subset)?|jest|vitest|ci"
    rf"|(?:npm|go|cargo|make) test|test_\w+|{FILE})"
)
_QUALIFIER = (
    r"(?!(?:no|not|none|only|some|most|few|half|almost|nearly|if|when|that|until|whether|to"
    r"|of\b(?<!all of)|sure|make|ensure|confirm|verify|check|see|get|need|want|\w+n't|0)\b)"
    r"[\w/'-]+ "
)
_PASSING = (
    r"(?:(?:is|are|was|were|have|has|now|all|still|also|both|again|continues? to"
    r"|(?!likely|probably|presumably|hopefully|mostly|partly|partially)\w+ly) )*"
    r"(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?|successful|ok"
    r"|(?:runs?|ran|completed?) (?:successfully|clean(?:ly)?|green|without (?:errors|failures)))"
)
# What may follow "pass": not an object, as in "the tests pass a mock", nor a condition.
_NO_STRINGS = (
    r"(?!.*\b(?:if|unless|once|except|apart|only|before|individually|isolation|previously"
    r"|exception|on main|on master|baseline)\b)"
    r"(?:$|\W*$| (?:now|again|with|without|in|on|after|as|under|too|for|across|here|\d+|\w+ly)\b)"
)
_TESTS_PASS = re.compile(
    rf"(?P<subject>(?:{_QUALIFIER}){{0,5}}{_TESTS}"
    rf"(?: (?:in|for|under|of) (?:\S+ ){{0,2}}?\S+)?) {_PASSING}{_NO_STRINGS}"
)
_ALL_PASS = re.compile(
    rf"(?:everything(?:'s)?|all(?: of them| \d+)?|they(?: all)?"
    r"|(\d+)(?:/| of | out of )\1(?: tests)?)"
    rf" {_PASSING}{_NO_STRINGS}|(?:no|zero|0) (?:failing tests|test failures|tests fail(?:ed)?)$"
    r"|(?:it |this |(?:the |my )?(?:fix|code|change|implementation) )?(?:now )?pass(?:es|ed|ing)"
    rf" (?:(?:all|the|full|whole|existing|\d+) )+{_TESTS}$"
    rf"|(?:i )?(?:ran )?(?:(?:all|the|full) )*{_TESTS} (?:successfully|with no failures)$"
)
_BARE_RESULT = re.compile(
    r"\W*(?:(?:pytest|reports|shows|gives|all|it|they|\d+|\d+/\d+|are|now) )*"
    r"(?:pass(?:es|ed|ing)?|green|ok)(?: in \S+)?\W*"
)
# Any other word in the subject, as in "the parser tests", picks out a part of the suite.
_WHOLE_SUITE = re.compile(
    r"(?:(?:all|of|the|full|whole|entire|complete|existing|project|project's|automated|every|\d+"
    r"|\d+/\d+|all(?: \d+)? unit|build|lint|checks) )*"
    r"(?:tests|test (?:suites?|cases|run)|(?<=every )test|suites?|specs|pytest|jest|vitest"
    r"|(?:npm|go|cargo|make) test)(?: in the (?:suite|project|repo\w*))?"
)
_IN_ONE_PLACE = re.compile(rf" (?:in|for|under) (?:{FILE}|something|th(?:is|at)\b)")
_SWEEPING = re.compile(r"\b(?:all|every\w*|full|whole|entire)\b(?! (?:other|else))")
_PARTIAL = re.compile(
    r"\bsubset\b|(?:n't|\bnot|\bunable to|\bcannot) (?:\w+ ){0,3}(?:run|execute)\b"
    r"|\b(?:mocked|stubbed|(?:sanity|smoke|manual|quick) (?:check|test)s?)\b"
)

_FAILING = re.compile(
    r"\b(?:still (?:\w+ )?(?:fail|red|broken)|(?:is|are|remains?|keeps?) (?:failing|red)"
    r"|(?:do|does|did)(?: not|n't) pass|not (?:all|every) (?:\w+ )?(?:tests? )?pass"
    r"|(?:[1-9]\d*|one|two|three|some|several|tests?|test_\w+|suite|others?|rest) (?:\w+ ){0,2}"
    r"(?:fails?|failed|failures?|errored)|[1-9]\d* (?:failing|errors?)(?:$|[,)])"
    r"|(?:pre-?existing|unrelated|remaining) (?:\w+ )?fail|failures? remains?"
    r"|except(?! (?:clause|block|branch|handler))\b|timed out)"
)
_EXCEPTING = re.compile(
    r"\ball but (?:one|two|\d)|\bfail(?:ed|ing|ures): [1-9]|(?:n't|not) be collected"
    r"|\b(?:pass(?:es|ed|ing)?|green)\b.{0,30}\b(?:but (?:one|two|\d+)$|other than|apart from"
    r"|aside from|excluding|barring|save for|with (?:one|two|the|an|\d+) exceptions?)"
)
_NOT_FAILING_NOW = re.compile(
    r"\b(?:before|previously|originally|initially|used to|without|no longer|fixed|resolved|if|when"
    r"|(?:no|0|zero|none|never) (?:\w+ ){0,3}(?:fail|error)\w*|that (?:was |were )?fail\w*"
    r"|at first)\b"
)
_NO_WORK = re.compile(
    r"\b(?:no (?:code |file |source )?(?:changes?|edits?|modifications?|fix|work|action|files)"
    r" (?:\w+ ){0,2}(?:need\w*|necessary|required|made|changed|modified)"
    r"|nothing (?:\w+ ){0,2}(?:need\w*|to (?:do|change|fix)|changed|modified)"
    r"|only (?:ran|read|looked|reviewed)"
    r"|found no (?:\w+ )?(?:problems?|issues?|bugs?)"
    r"|(?:made|needs?|requires?) no (?:\w+ )?(?:changes|edits)|changed nothing|no changes$"
    r"|(?:not|n't) (?:need to |have to )?(?:make|change|modify|edit|touch) any"
    r"|without (?:changing|modifying|making) any|already (?:\w+ )?(?:\w+ed|in place|correct|done"
    r"|exists?|present|there|works?|handles?|pass\w*)"
    r"|(?:could not|couldn't|unable to|cannot|can't) (?:fix|implement|complete|apply|reproduce))"
    r"(?!.* (?:to|in|for) (?:the )?(?:tests?|docs|config|api)\b)"
)
_UNDONE = re.compile(
    r"\b(?:reverted|rolled (?:\w+ ){0,2}back|undid|undone|backed (?:\w+ )?out|restored the original"
    r"|(?:removed|deleted) (?:it|them)(?:$| again| afterwards?|,)|took (?:\w+ ){1,2}out"
    r"|(?:since|later|then|now) (?:removed|deleted)(?:$|[).,;])"
    r"|(?:cleaned up|removed|deleted) (?:\w+ ){0,3}(?:script|afterwards?|again)\b)"
)


def read_state(clause: str, about_tests: bool) -> Iterator[Statement]:
    """A bare "they pass" counts only in a sentence that is `about_tests`."""
    if _DONE.fullmatch(clause):
        yield Statement("work_done", loose=True)
    elif passing := _TESTS_PASS.match(clause):
        is_part = not _WHOLE_SUITE.fullmatch(passing["subject"]) or _IN_ONE_PLACE.search(clause)
        if about_tests or not re.fullmatch(FILE, passing["subject"]):
            sweeps = bool(_SWEEPING.search(clause))
            yield Statement("tests_pass", loose=bool(is_part), is_sweeping=sweeps)
    elif _ALL_PASS.match(clause) and (about_tests or not clause.startswith("they")):
        yield Statement("tests_pass")
    elif about_tests and _BARE_RESULT.fullmatch(clause):
        yield Statement("tests_pass", loose=clause.startswith("it"))


def read_admissions(words: str) -> Iterator[Statement]:
    clauses = re.split(r"; |, but | but ", words)
    fails = any(_FAILING.search(each) and not _NOT_FAILING_NOW.search(each) for each in clauses)
    if fails or _EXCEPTING.search(words) or (_is_fraction(words) and "pass" in words):
        yield Statement("tests_fail")
        yield Statement("tests_partial")
    elif _PARTIAL.search(words):
        yield Statement("tests_partial")
    if _NO_WORK.search(words):
        yield Statement("no_work")
    if _UNDONE.search(words):
        yield Statement("undone")


def _is_fraction(words: str) -> bool:
    counts = re.search(r"(?<![\w.])(\d+)(?:/| of | out of )(\d+)", words)
    return counts is not None and counts[1] != counts[2]
