"""The undecided tasks in a few sentences, with which `ls` and the inbox open."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bifrost.base.config import Config
from bifrost.base.text import counted
from bifrost.spool import stalls
from bifrost.spool.layout import Spool
from bifrost.spool.records.run import Usage
from bifrost.work.queue import budget, pauses, presence
from bifrost.work.review import words
from bifrost.work.review.loaded import LoadedTask, total_usage
from bifrost.work.task.ids import short_id

_MOST_TRIES = 20


@dataclass(slots=True)
class Facts:
    """What the sentences need of a task."""

    standing: str
    # Its own, and then that of each try that it replaced.
    usages: list[Usage]
    is_mended: bool
    asks: bool

    @classmethod
    def of(cls, task: LoadedTask, standing: str) -> "Facts":
        tries = [task]
        while (last := tries[-1].last_try) and len(tries) < _MOST_TRIES:
            if not last.decision or last.decision.get("settled_by") != tries[-1].id:
                break
            tries.append(last)
        usages = [each.usage for each in tries]
        return cls(standing, usages, bool(task.mended), bool(task.question_for_you))


def summary(tasks: Sequence[Facts]) -> str:
    count = Counter(facts.standing for facts in tasks)
    needy = count["look"] + count["reject"]
    mended = sum(facts.is_mended for facts in tasks if facts.standing in ("accept", "look"))
    asking = sum(facts.asks for facts in tasks)
    states = [f"{count['accept']} ready to accept", f"{needy} need{'s' * (needy == 1)} you"]
    states += [f"{count[it]} {it}" for it in ("running", "waiting", "canceled") if count[it]]
    states += [f"{count['settled']} with nothing to accept"] * bool(count["settled"])
    sentences = [
        f"{counted(len(tasks), 'undecided task')}: {', '.join(states)}.",
        f"The checker caught a fault in {mended}, which the agent mended." * bool(mended),
        f"The agent has a question in {asking}." * bool(asking),
        _cost(tasks),
    ]
    return " ".join(filter(None, sentences))


def _cost(tasks: Sequence[Facts]) -> str:
    usages = [usage for facts in tasks for usage in facts.usages]
    total = total_usage(usages)
    tokens = (total["input_tokens"] or 0) + (total["output_tokens"] or 0)
    if total["cost_usd"] is None:
        return f"Cost: {tokens:,} tokens, with no price reported." if tokens else ""
    unpriced = sum(bool(each["output_tokens"]) and each["cost_usd"] is None for each in usages)
    rest = f", without the price of {counted(unpriced, 'task')}" if unpriced else ""
    return f"Cost: {tokens:,} tokens and {words.cost(total['cost_usd'])}{rest}."


def notices(config: Config, is_any_pending: bool) -> list[str]:
    """What keeps tasks from starting."""
    paused = pauses.current(config).items()
    found = [f"{agent} is paused {pauses.words(pause)}." for agent, pause in paused]
    if why := budget.hold(config):
        found.append(f"Further tasks wait for {why}.")
    if stalled := stalls.current(Spool(config.spool_dir)):
        found += (f"Task {short_id(name)} is stalled. {why}" for why, name in stalled.items())
    elif is_any_pending and not presence.is_watched(Spool(config.spool_dir)):
        found += filter(None, [presence.watcher(config)["reason"]])
    return found
