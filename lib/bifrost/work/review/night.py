"""The undecided tasks in a few sentences, with which `ls` and the inbox open."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bifrost.base.config import Config
from bifrost.base.text import counted
from bifrost.spool.layout import Spool
from bifrost.spool.records.run import Usage
from bifrost.work.queue import budget, pauses, presence
from bifrost.work.review import words
from bifrost.work.review.loaded import LoadedTask, total_usage


@dataclass(frozen=True, slots=True)
class Facts:
    """What the sentences need of a task, besides its standing."""

    usage: Usage
    is_mended: bool
    asks: bool

    @classmethod
    def of(cls, task: LoadedTask) -> "Facts":
        return cls(task.usage, bool(task.mended), bool(task.question_for_you))


def summary(tasks: Sequence[tuple[str, Facts]]) -> str:
    """Each task comes with its standing."""
    count = Counter(standing for standing, _ in tasks)
    needy = count["look"] + count["reject"]
    mended = sum(facts.is_mended for standing, facts in tasks if standing in ("accept", "look"))
    asking = sum(facts.asks for _, facts in tasks)
    parts = [
        f"{count['accept']} ready to accept",
        mended and f"{mended} mended after the checker caught a fault",
        f"{needy} {'needs' if needy == 1 else 'need'} you",
        asking and f"{asking} with a question from the agent",
        count["running"] and f"{count['running']} running",
        count["waiting"] and f"{count['waiting']} waiting",
    ]
    said = ", ".join(part for part in parts if part)
    return f"{counted(len(tasks), 'undecided task')}: {said}. {_cost(tasks)}".strip()


def _cost(tasks: Sequence[tuple[str, Facts]]) -> str:
    usages = [facts.usage for _, facts in tasks]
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
    if is_any_pending and not presence.is_watched(Spool(config.spool_dir)):
        found += filter(None, [presence.watcher(config)["reason"]])
    return found
