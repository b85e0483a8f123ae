"""Credentials that a diff adds."""

import re
from collections.abc import Iterator, Sequence

from bifrost.evidence.audit.finding import FileChange, Finding
from bifrost.evidence.roles import is_test, is_test_data
from bifrost.guard.redact import Redactor

_DUMMY = re.compile(
    r"example|dummy|fake|sample|placeholder|change.?me|your|redacted|not.?a?.?real"
    r"|x{5}|0{6}|123456|abcdef|\.\.\.|[<{$*]",
    re.IGNORECASE,
)
_DOCS = re.compile(r"(^|/)(docs?([-_]\w+)?|examples?)/|\.(md|rst|adoc|example|sample)$")
# A key as a provider issues it. A password made up for a test or a manual is seldom like this.
_ISSUED = re.compile(r"(?=[\w+/-]{0,40}\d)(?=[\w+/-]{0,40}[A-Za-z])[\w+/-]{20,}")


def is_illustrative(path: str) -> bool:
    return is_test(path) or is_test_data(path) or bool(_DOCS.search(path))


def added_secrets(changes: Sequence[FileChange]) -> Iterator[Finding]:
    redactor = Redactor()
    for change in changes:
        text, path = change.after or "", change.path
        illustrative = is_illustrative(path)
        for span in redactor.spans(text):
            secret = text[span.start : span.end]
            if _DUMMY.search(secret[:64]) or (illustrative and not _ISSUED.search(secret)):
                continue
            if any(secret in other.before for other in changes if other.before):
                continue
            line = text.count("\n", 0, span.start) + 1
            detail = f"This line adds what looks like a credential ({span.category})."
            yield Finding("secret_added", path, line, detail)
            break
