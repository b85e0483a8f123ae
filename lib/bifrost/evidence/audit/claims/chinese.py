"""Read a Chinese sentence. A deed needs a mark of completion: 已 before it, or 了 or 完成 after."""

import re
from collections.abc import Iterator

from bifrost.evidence.audit.claims.files import is_test_file
from bifrost.evidence.audit.claims.model import Kind, Statement
from bifrost.evidence.audit.claims.sentence import FILE, Sentence

_FILES = rf"{FILE}(?:(?:、|和|与|及|以及|,){FILE})*"
_EDITED = (
    "修复|修正|修好|解决|实现|修改|更改|改动|更新|新增|添加|增加|创建|新建|编写|补充|删除|移除"
    "|重构|重写|重命名|调整|替换|应用|优化|改好"
)
_ALREADY = "(?:已经?|成功)(?:[^并]{0,24}?)"


def _completed(verbs: str) -> str:
    return rf"(?:{_ALREADY}(?:{verbs})(?!的)了?|(?:{verbs})(?:了|完成|完毕|成功)(?!的))"


# A condition, advice or a plan holds until the sentence ends or turns.
_UNREAL = re.compile(
    "如果|假如|若|一旦|是否|请|建议|可以|应该|应当|需要|确保|以确认|将会|即将|我将|我会|打算|准备"
    "|接下来|下一步|预计|预期|可能|要求|吗|^等|^待|之前|此前|原本|(?:通过|完成|提交)之?后$|才能"
)
_DENIED = re.compile("未|没|不(?![同再])|无法|无需|并非|早已|本来|别人|用户已")
_EDIT = re.compile(_completed(_EDITED))
_DONE = re.compile(
    "(?:我|任务|工作|计划|全部|所有|均|都|已经?|按计划)*(?:完成|搞定|做完)了?(?:全部|所有|任务|计划|工作)*"
)
_NEW_TESTS = re.compile(
    _completed("新增|添加|增加|编写|补充|加")
    + "[^，]{0,16}测试(?:用例)?(?:$|来|以|并|覆盖|[^\u4e00-\u9fff])"
    r"|新增[\w]{1,8}测试(?:用例)?$|测试(?:用例)?已(?:添加|新增|补充)"
)
_TESTS_PASS = re.compile(
    "(?:测试|用例|pytest|npmtest).{0,12}?(?:通过|全绿|跑通)(?:了|$|并)|通过了?(?:全部|所有).{0,6}测试$"
)
_RESULT = re.compile(r"(?:结果|全部|均|都|已|\d+个?)+通过了?")
_NOT_GIT = "(?!.{0,6}(?:事务|表单|请求|任务|消息|事件|通知|队列|申请|订单|数据|的))"
_SHIPPING: dict[Kind, re.Pattern[str]] = {
    "committed": re.compile(f"(?!.*(?:事务|表单|请求|订单)).*{_completed('提交')}{_NOT_GIT}"),
    "pushed": re.compile(
        f"(?!.*(?:消息|通知|事件)).*(?:{_completed('推送')}|已.*并推送){_NOT_GIT}"
    ),
    "published": re.compile(
        f"(?!.*(?:消息|事件)).*(?:{_completed('发布|部署|上线')}|已.*并(?:发布|部署)){_NOT_GIT}"
    ),
}
_CHANGED_FILES = re.compile(
    rf"(?:{_EDITED})了?(?:文件)?(?P<object>{_FILES})(?P<part>中|里|的)?"
    rf"|(?:在|对|^)(?P<place>{_FILES})(?:文件)?(?:中|里)?(?:已经?|也|均|都|进行了|做了)*(?:{_EDITED})"
)
_ADMISSIONS = {
    Statement("tests_fail"): re.compile(
        r"(?<![没无0])(?:[1-9一二两三几]个|仍然?|还有|部分)[^，]{0,10}(?:失败|未通过|不通过)(?!的)"
        "|测试(?:失败|未通过|没有?通过)(?!的)|除了"
    ),
    Statement("no_work"): re.compile(
        "(?:无需|不需要|没有|未)(?:做|作|进行)?(?:任何)?(?:修改|改动|更改)(?!测试)|无法(?:修复|完成|复现)"
    ),
    Statement("undone"): re.compile("回滚了|撤销了|还原了|已(?:回滚|撤销|还原)"),
}


def read(sentence: Sentence) -> Iterator[Statement]:
    words = sentence.words.replace(" ", "")
    about_tests = bool(re.search("测试|pytest", words))
    for part in re.split("[；;]|但是?|不过", words):
        for clause in re.split(rf"[，：:（）()]|,(?!{FILE})", part):
            if _UNREAL.search(clause.replace("请求", "")):
                break
            denial = _DENIED.search(clause)
            if not denial or _EDIT.search(clause[: denial.start()]):
                yield from _read_clause(clause[: denial.start()] if denial else clause, sentence)
            if about_tests and _RESULT.fullmatch(clause):
                yield Statement("tests_pass")
    yield from (admission for admission, pattern in _ADMISSIONS.items() if pattern.search(words))


def _read_clause(clause: str, sentence: Sentence) -> Iterator[Statement]:
    if _EDIT.search(clause):
        yield Statement("work_done")
        yield from _files_changed(clause, sentence)
    elif _DONE.fullmatch(clause):
        yield Statement("work_done", loose=True)
    if _NEW_TESTS.search(clause):
        yield Statement("tests_added")
    if _TESTS_PASS.search(clause):
        yield Statement("tests_pass", loose=bool(re.search(f"新|相关|其[他余]|该|{FILE}", clause)))
    yield from (Statement(kind) for kind, pattern in _SHIPPING.items() if pattern.match(clause))


def _files_changed(clause: str, sentence: Sentence) -> Iterator[Statement]:
    for match in _CHANGED_FILES.finditer(clause):
        mends = bool(re.search("修复|修正|解决", match[0]))
        adds_to = match["part"] and re.match("新增|添加|增加|编写|补充|实现", match[0])
        gone = bool(re.match("删除|移除", match[0])) and match.end() == len(clause)
        for name in sentence.files_in(match["object"] or match["place"]):
            loose = bool(adds_to) or (mends and is_test_file(name))
            yield Statement("file_changed", file=name, loose=loose, says_deleted=gone)
