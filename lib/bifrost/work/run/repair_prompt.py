"""What an agent is told of the checker's failures, and reading its answer."""

import re
from collections.abc import Sequence

from bifrost.base.text import clip, fenced
from bifrost.evidence.audit.claims import own_prose
from bifrost.spool.records.verification import Example, reasons_for
from bifrost.work.run.verify.comparison import title_of

_LONGEST_ANSWER = 400
_OPENING = """\
The folder holds your change, and it passes the tests that you can see. A checker wrote more tests \
from the plan alone, and your change fails {caught} of them. Below is a failure for each of up to \
three causes. You do not get the files. All of the checker's tests will run again."""
_CLOSING = """\
For each failure, first decide whether the test is right, by the plan and by what the code did \
before your change. The checker can be wrong.
- If it is right, mend the cause, for every input of that kind. Code that is fitted to the input \
shown will fail the tests that you have not seen.
- If it is wrong, leave your code as it is, and write a line of the form `Dispute N: your reason`, \
where N is the failure's number.
Keep what works: if anything that passed fails afterwards, this work is thrown away. Your final \
message replaces your first, so let it cover the whole change."""
_DISPUTE = re.compile(
    r"""(?i)(?:^\W*failure\W*(?P<before>\d+)\b.*?)?\bdisput(?:e|ed|ing)\b\W*
    (?:(?:failure|test)s?\W*)?(?P<after>\d+(?:(?:,|\ and|\ &)+\ \#?\d+)*\b)?+
    (?!\W*(?:none|n/a)\b)""",
    re.VERBOSE,
)
_DENIAL = re.compile(r"(?i)(?:\b(?:no|not|nothing|none|neither|without)|n't)\b[\w ,]{0,30}$")


def build(failures: Sequence[Example], caught: int, feedback: Sequence[str] = ()) -> str:
    parts = [_OPENING.format(caught=caught)]
    for number, failure in enumerate(failures, 1):
        lines = [f"Failure {number}: {failure['test']}", reasons_for(failure)]
        lines += [fenced(text) for text in (failure["source"], failure["message"]) if text]
        parts.append("\n".join(filter(None, lines)))
    if feedback:
        parts += ["The user has said this since. It outranks the plan and the checker:", *feedback]
    return "<checker>\n" + "\n\n".join([*parts, _CLOSING]) + "\n</checker>"


def note_answers(failures: Sequence[Example], message: str, prompt: str) -> None:
    """Give each failure its dispute, or else the start of what the agent said."""
    lines = own_prose(message, [prompt])
    disputes = [
        (line, found)
        for line in lines
        if (found := _DISPUTE.search(line))
        and not _DENIAL.search(line.lower().partition("disput")[0])
    ]
    for number, failure in enumerate(failures, 1):
        title = re.compile(rf"(?<!\w){re.escape(title_of(failure['test']))}(?!\w)")
        reasons = (
            line[found.end() :].lstrip(":.-—*` ") if found["after"] else line
            for line, found in disputes
            for numbers in [re.findall(r"\d+", found["after"] or found["before"] or "")]
            if (str(number) in numbers if numbers else title.search(line))
        )
        reason = next(reasons, None)
        failure["disputed"] = reason is not None
        if answer := reason or " ".join([line for line, _ in disputes if reason is None] or lines):
            failure["answer"] = clip(answer, _LONGEST_ANSWER)
