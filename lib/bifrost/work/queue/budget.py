"""What agents have used in the last 24 hours, and whether that holds further ones.

Each run leaves an empty file, named for its time, tokens and cost. One listing then gives the sum,
whatever became of the tasks.
"""

import os
import re
import secrets
import time
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from bifrost.base.config import Config
from bifrost.spool.records.run import Usage

_DAY_SECONDS = 86_400
_NAME = re.compile(r"(\d{1,11})-(\d{1,18})-(\d{1,18})-\w+")
_MILLION = 1_000_000


class _Run(NamedTuple):
    at: int
    tokens: int
    microdollars: int


def note(config: Config, used: Usage) -> None:
    tokens = (used["input_tokens"] or 0) + (used["output_tokens"] or 0)
    cost, folder = round((used["cost_usd"] or 0) * _MILLION), config.spool_dir / "spent"
    if tokens or cost:
        folder.mkdir(mode=0o700, exist_ok=True)
        (folder / f"{int(time.time())}-{tokens}-{cost}-{secrets.token_hex(4)}").touch()
        for name, run in _runs(config).items():
            if run.at <= time.time() - _DAY_SECONDS:
                (folder / name).unlink(missing_ok=True)


def hold(config: Config) -> str | None:
    """Why no agent may start, and until when. It goes on from "waits for"."""
    most_tokens, most_dollars = map(config.daily_budget.get, ("tokens", "usd"))
    if most_tokens is None and most_dollars is None:
        return None
    tokens, microdollars, until = 0, 0, None
    for run in sorted(_runs(config).values(), reverse=True):
        if run.at > time.time() - _DAY_SECONDS:
            tokens, microdollars = tokens + run.tokens, microdollars + run.microdollars
            amounts = (tokens, most_tokens), (microdollars / _MILLION, most_dollars)
            if not until and any(most and used >= most for used, most in amounts):
                until = datetime.fromtimestamp(run.at + _DAY_SECONDS).astimezone()
    if until is None:
        return None
    used = [f"{tokens:,} of {most_tokens:,} tokens"] if most_tokens else []
    used += [f"${microdollars / _MILLION:,.2f} of ${most_dollars:,.2f}"] if most_dollars else []
    return (
        f"the daily budget, which is spent ({' and '.join(used)} in 24 hours), "
        f"until {until:%Y-%m-%d %H:%M %Z} or a higher dailyBudget in {config.path.name}"
    )


def refusal(config: Config, what: str) -> str | None:
    """For a further agent of a task that has begun. That task cannot wait, so it ends without."""
    why = hold(config)
    return why and f"{what} was not started, since agents wait for {why}. Retry the task then."


def _runs(config: Config) -> dict[str, _Run]:
    with suppress(FileNotFoundError):
        names = filter(None, map(_NAME.fullmatch, os.listdir(config.spool_dir / "spent")))
        return {name[0]: _Run(*map(int, name.groups())) for name in names}
    return {}
