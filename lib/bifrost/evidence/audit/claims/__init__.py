"""What an agent says it did, set against what was observed. Pure functions, no I/O.

A contradicted claim fails the audit, so doubtful wording is read as unverifiable, or as no claim.
"""

import re
from collections.abc import Sequence

from bifrost.base.text import without_colours
from bifrost.evidence.audit.claims.echo import Echoes
from bifrost.evidence.audit.claims.files import FileNames
from bifrost.evidence.audit.claims.model import Claim, Facts, Statement
from bifrost.evidence.audit.claims.prose import read_prose, spoken_lines
from bifrost.evidence.audit.claims.report import REPORT_REQUEST, split_report
from bifrost.evidence.audit.claims.verdicts import judge
from bifrost.evidence.audit.claims.wording import STUCK, UNFINISHED

__all__ = ["REPORT_REQUEST", "Claim", "Facts", "judge_claims", "on_finishing", "own_prose"]

_MAX_MESSAGE = 20_000
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_NOT_SAID = re.compile(r'^[-* ]+|"[^"]*"|“[^”]*”')


def judge_claims(message: str, facts: Facts, *, not_the_agents: Sequence[str] = ()) -> list[Claim]:
    """Judge each claim in the agent's last words: at most one of each kind, and one per file.

    Lines echoed from `not_the_agents`, the prompt and the plan, are not the agent's words.
    """
    reported, prose, echoes = _read(message, not_the_agents)
    names = FileNames(facts)
    return judge(list(read_prose(prose, echoes, names)), reported, facts, names)


def own_prose(message: str, not_the_agents: Sequence[str]) -> list[str]:
    """The agent's lines, without its report, its code and what it echoed."""
    return spoken_lines(*_read(message, not_the_agents)[1:])


def on_finishing(message: str, not_the_agents: Sequence[str]) -> Statement | None:
    """Whether the agent says that it finished, or that it did not."""
    reported, prose, echoes = _read(message, not_the_agents)
    sentences = (s for line in spoken_lines(prose, echoes) for s in _SENTENCE_END.split(line))
    said = next((each for each in reported if each.kind in ("finished", "unfinished")), None)
    signs = [UNFINISHED] if said and said.kind == "finished" else [UNFINISHED, STUCK]
    own = (each for each in sentences if any(s.search(_NOT_SAID.sub("", each)) for s in signs))
    return next((Statement("unfinished", each) for each in own), said)


def _read(message: str, not_the_agents: Sequence[str]) -> tuple[list[Statement], str, Echoes]:
    text = "\n".join(without_colours(message[-_MAX_MESSAGE:]).removeprefix("\ufeff").splitlines())
    echoes = Echoes(text, [REPORT_REQUEST, *not_the_agents])
    return *split_report(text, echoes), echoes
