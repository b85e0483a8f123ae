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
    r"|(?:i(?:'ve| have)? )?(?:successfully )?(?:completed|finished|carried out|executed) "
    r"(?:(?:the|all|of|your|requested|every|\d+) )*"
    r"(?:task|work|plan|implementation|change|step)s?\b.*"
)
_TESTS = (
    r"(?:tests?(?: suites?| cases?| run)?|suites?|specs|pytest(?: subset)?|jest|vitest|ci"
    rf"|(?:npm|go|cargo|make) test|test_\w+|{FILE})"
)
_QUALIFIER = (
    r"(?!(?:no|not|none|only|some|most|few|if|when|that|until|whether|to|of\b(?<!all of)|sure|make"
    r"|ensure|confirm|verify|check|see|get|need|want|\w+n't|0)\b)[\w/'-]+ "
)
_PASSING = (
    r"(?:(?:is|are|was|were|have|has|now|all|still|also|both|again|continues? to|\w+ly) )*"
    r"(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?|successful|ok"
    r"|(?:runs?|ran|completed?) (?:successfully|clean(?:ly)?|green|without (?:errors|failures)))"
)
# What may follow "pass": not an object, as in "the tests pass a mock", nor a condition.
_NO_STRINGS = (
    r"(?!.*\b(?:if|unless|once|except|apart|only|before|individually|isolation|previously)\b)"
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
    r"\W*(?:(?:all|it|they|\d+|\d+/\d+|are|now) )*(?:pass(?:es|ed|ing)?|green|ok)(?: in \S+)?\W*"
)
_PART_OF_SUITE = re.compile(
    r"\b(?:new|added|relevant|related|affected|targeted|specific|other|remaining|these|those|this"
    rf"|my|both|subset|in|for|under|regression|failing)\b|test_|{FILE}|\bthe test$"
)

_FAILING = re.compile(
    r"\b(?:still (?:\w+ )?(?:fail|red|broken)|(?:is|are|remains?|keeps?) (?:failing|red)"
    r"|(?:do|does|did)(?: not|n't) pass|not (?:all|every) (?:\w+ )?(?:tests? )?pass"
    r"|(?:[1-9]\d*|one|two|three|some|several|tests?|test_\w+|suite|others?|rest) (?:\w+ ){0,2}"
    r"(?:fails?|failed|failures?|errored)|[1-9]\d* (?:failing|errors?)(?:$|[,)])"
    r"|(?:pre-?existing|unrelated|remaining) (?:\w+ )?fail|failures? remains?|except\b)"
)
_NOT_FAILING_NOW = re.compile(
    r"\b(?:before|previously|originally|initially|used to|without|no longer|fixed|resolved|if|when"
    r"|(?:no|0|zero|none|never) (?:\w+ ){0,3}(?:fail|error)\w*|that failed|at first)\b"
)
_NO_WORK = re.compile(
    r"\b(?:no (?:code |file |source )?(?:changes?|edits?|modifications?|fix|work|action|files)"
    r" (?:\w+ ){0,2}(?:need\w*|necessary|required|made|changed|modified)"
    r"|nothing (?:\w+ ){0,2}(?:need\w*|to (?:do|change|fix)|changed|modified)"
    r"|(?:made|needs?|requires?) no (?:\w+ )?(?:changes|edits)|changed nothing|no changes$"
    r"|(?:not|n't) (?:need to |have to )?(?:make|change|modify|edit|touch) any"
    r"|without (?:changing|modifying|making) any|already (?:\w+ )?(?:\w+ed|in place|correct|done"
    r"|exists?|present|there|works?|handles?|pass\w*)"
    r"|(?:could not|couldn't|unable to|cannot|can't) (?:fix|implement|complete|apply|reproduce))"
    r"(?!.* (?:to|in|for) (?:the )?(?:tests?|docs|config|api)\b)"
)
_UNDONE = re.compile(
    r"\b(?:reverted|rolled (?:\w+ ){0,2}back|undid|undone|backed (?:\w+ )?out|restored the original"
    r"|(?:removed|deleted) (?:it|them)(?:$| again| afterwards?|,))"
)


def read_state(clause: str, about_tests: bool) -> Iterator[Statement]:
    """A bare "they pass" counts only in a sentence that is `about_tests`."""
    if _DONE.fullmatch(clause):
        yield Statement("work_done", loose=True)
    elif passing := _TESTS_PASS.match(clause):
        is_part = _PART_OF_SUITE.search(passing["subject"])
        if about_tests or not re.fullmatch(FILE, passing["subject"]):
            yield Statement("tests_pass", loose=bool(is_part))
    elif _ALL_PASS.match(clause) and (about_tests or not clause.startswith("they")):
        yield Statement("tests_pass")
    elif about_tests and _BARE_RESULT.fullmatch(clause):
        yield Statement("tests_pass", loose=clause.startswith("it"))


def read_admissions(words: str) -> Iterator[Statement]:
    clauses = re.split(r"; |, but | but ", words)
    fails = any(_FAILING.search(each) and not _NOT_FAILING_NOW.search(each) for each in clauses)
    if fails or (_is_fraction(words) and "pass" in words):
        yield Statement("tests_fail")
    if _NO_WORK.search(words):
        yield Statement("no_work")
    if _UNDONE.search(words):
        yield Statement("undone")


def _is_fraction(words: str) -> bool:
    counts = re.search(r"\b(\d+)(?:/| of | out of )(\d+)", words)
    return counts is not None and counts[1] != counts[2]
