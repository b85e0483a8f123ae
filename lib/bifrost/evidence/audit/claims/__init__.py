"""What an agent says it did, set against what was observed. Pure functions, no I/O.

A contradicted claim fails the audit, so doubtful wording is read as unverifiable, or as no claim.
"""

from collections.abc import Sequence

from bifrost.base.text import without_colours
from bifrost.evidence.audit.claims.echo import Echoes
from bifrost.evidence.audit.claims.files import FileNames
from bifrost.evidence.audit.claims.model import Claim, Facts
from bifrost.evidence.audit.claims.prose import read_prose
from bifrost.evidence.audit.claims.report import REPORT_REQUEST, split_report
from bifrost.evidence.audit.claims.verdicts import judge

__all__ = ["REPORT_REQUEST", "Claim", "Facts", "judge_claims"]

_MAX_MESSAGE = 20_000


def judge_claims(message: str, facts: Facts, *, not_the_agents: Sequence[str] = ()) -> list[Claim]:
    """Judge each claim in the agent's last words: at most one of each kind, and one per file.

    Lines echoed from `not_the_agents`, the prompt and the plan, are not the agent's words.
    """
    text = "\n".join(without_colours(message[-_MAX_MESSAGE:]).removeprefix("\ufeff").splitlines())
    echoes = Echoes(text, [REPORT_REQUEST, *not_the_agents])
    names = FileNames(facts)
    reported, prose = split_report(text, echoes)
    return judge(list(read_prose(prose, echoes, names)), reported, facts, names)
