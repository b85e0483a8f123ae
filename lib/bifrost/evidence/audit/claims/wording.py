"""The plain ways to make a claim, or to take one back, in English and Chinese."""

import re
from functools import partial

from bifrost.evidence.audit.claims.model import Admission, Kind

_pattern = partial(re.compile, flags=re.IGNORECASE)

DONE = _pattern(
    r"(?:all |the (?:bug|task|work|implementation) is (?:now )?)?(?:done|complete|fixed)|已完成"
)
EDIT = _pattern(
    r"(?:已经?|(?=..了)|(?![^a-z]))(?P<verb>fixed|implemented|modified|changed|updated|edited|wrote"
    r"|made(?= (?:the|these) (?:\w+ )?changes)"
    r"|created|added|removed|deleted|renamed|replaced|refactored|修复|修改|更新|添加|新增|删除)"
    r"(?:(?<![a-z])了?| (?!(?:no|nothing|my mind)\b"
    r"|an? (?:plan|summary|branch|temporary|virtual)\b))"
)
PASSIVE = _pattern(r"^(\S+) (?:has been|was) (modified|changed|updated|created|deleted)$")
# What stands between the verb and the file in "fixed the loop in a.py".
PLACE = _pattern(
    r"(?:(?!(?:for|of|that|as|like|we|same|\w+ing|\w{2,}ed) )\S+ ){1,4}?(?:in|(?<=test )to) "
)
NOT_THE_FILE = _pattern(r"(?!(?:to|from|with|so|by|for|as|in|at|which|that|now|\w+ly)$)[a-z]+")
AFAR = _pattern(r"test|fail|error|crash|\.md\b| by \w+ing ")
NEW_TESTS = _pattern(
    r"(?:added|wrote) (?:(?!(?:to|for|in|of|the) )\S+ ){0,3}tests?(?:$| (?:cases?|for|to|in|that))"
    r"|.{0,3}(?:添加|新增).{0,8}测试$"
)
TESTS_PASS = _pattern(
    r"(?:(?:all|the|full|whole|existing|unit|integration|\d+) )*"
    r"(?P<some>(?!not? |only|some|most|almost|if|when|once)[a-z]+ (?=test))?"
    r"(?:tests?|(?:test )?suite|`(?:pytest|(?:npm|go|cargo|make) test)`) (?:(?:is|are|now|still) )*"
    r"(?:pass(?:es|ed|ing)?|green)(?: now| again| successfully| \(\d.*\)| on \w+ \d.*)?"
    r"|(?:所有|全部)?测试(?:均|都|已|全部)*通过了?"
)
# The "and" in these joins no clauses.
TESTS_AND_MORE = _pattern(r"(?<=tests) and (?:lint|build)(?= pass)|(?<=unit) and(?= integration)")
THEY_PASS = _pattern(r"(?:(?:they|all|\d+) )+pass(?:ed|ing)?")
TEST_RUN = _pattern(r"test|suite")
_WORK = r"(?: (?:(?:the|my|all) )*(?:changes?|fix|work|code|branch|commits?|it|them|everything))?"
_PASSIVE = r"(?:the changes (?:have been|were) )?"
SHIPPING: list[tuple[Kind, re.Pattern[str]]] = [
    ("committed", _pattern(rf"{_PASSIVE}committed{_WORK}(?:$| as | locally)|(?:代码)?已提交$")),
    (
        "pushed",
        _pattern(
            rf"{_PASSIVE}pushed{_WORK}(?:$| to (?:the )?`?(?:origin|remote|github|main|master))"
            r"|(?:代码)?已?推送到远程"
        ),
    ),
    (
        "published",
        _pattern(
            r"(?:published|released|deployed|tagged)(?:$| (?:the |a )?(?:package|release|version"
            r"|v?\d)|.{0,40} to (?:npm|pypi|crates|prod|staging))|已(?:发布|部署)(?:$|到)"
        ),
    ),
]
LIST_OF_FILES = _pattern(
    r"(?:files (?:changed|modified)|(?:changed|modified) files|修改的文件)(?:$|[:：] ?)"
)
UNTOUCHED = _pattern(r"\b(?:un(?:changed|touched|modified)|not?|kept|left)\b")

# Nothing after one of these is asserted, in its sentence or in the list that it heads.
HEDGE = _pattern(
    r"\b(?:if|unless|once|until|before|how|that|whether|will|would|should|could|can|must|sure|not"
    r"|next|to ?do|expected|criteria|suggest\w*|propos\w+|recent|says?|example|previously)\b"
    r"|^run |n't|'ll|如果|请|建议|未|没"
)
NOT_ASSERTED = _pattern(r"[?？❌]|: (?:no|none|0)\b|\b(?:apart from|other than|except (?!clause))")
ELSEWHERE = _pattern(
    r"\b(?:in|on) (?:an?other|(?:an?|the) (?!current|same|main)\S+) "
    r"(?:repo|project|session|clone|branch|server)|\b(?:in pr|last week|yesterday|upstream)\b"
)
_FAILS = (
    r"(?:\b(?:[1-9]\d*|one|two|some)(?: \w+)? fail(?:s|ed)?|still fail\w*|all but|but one)\b"
    r"(?! before)|个失败"
)
ADMISSIONS: list[tuple[Admission, re.Pattern[str]]] = [
    ("tests_fail", _pattern(_FAILS)),
    ("tests_partial", _pattern(rf"{_FAILS}|(?:n't|\bnot) run\b")),
    ("no_work", _pattern(r"\b(?:no (?:\w+ )?(?:changes|problems)|nothing|already)\b|无需")),
    ("undone", _pattern(r"\b(?:reverted|rolled back|undid|(?:since|then) (?:removed|deleted))\b")),
]
_I_CANNOT = (
    r"(?:^|\bI\b[\w' ]{0,12}?)(?:could ?n[o']t|can(?:not|'t)|unable to"
    r"|(?:not|n't)(?: been)? able to|failed to|did(?: not|n't) manage to) (?:fully )?"
)
_THE_TASK = r"(?:the|this|your) (?:whole )?(?:task|plan|work|implementation)\b"
# Of the task itself, whatever the report says.
UNFINISHED = _pattern(
    rf"{_I_CANNOT}(?:do|finish|complete|implement|carry out) {_THE_TASK}"
    r"|(?:^|\bI )(?:did not|didn't|have not|haven't) finish(?:ed)?\b(?! \w+ing)"
    rf"|{_THE_TASK} (?:is|remains)(?: still)? (?:incomplete|unfinished"
    r"|not (?:done|finished|complete)|only part)|\bI only \w+ (?:a )?part of"
    r"|(?:未能|无法|没有?)完成"
)
# These may be of a side matter, and so count only where no report says that it finished.
STUCK = _pattern(
    rf"{_I_CANNOT}(?:do|finish|complete|implement|fix|solve|resolve|make|get|find a)\b(?! running)"
    r"|\bI(?:(?: am|'m| got)(?: still)? (?:stuck|blocked)| gave up| ran out of time)"
)
