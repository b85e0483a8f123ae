"""What a person made of a task. All but a draft are entries of its history."""

from typing import Literal, NotRequired, TypedDict

from bifrost.spool.records.common import Stored
from bifrost.spool.records.history import Entry

Choice = Literal["accepted", "rejected"]
# `bifrost` settles a task that another has replaced.
Decider = Literal["terminal", "page", "client", "bifrost"]
# `as_verified`: every run came from the cache. `no`: there was no command to run.
Tested = Literal["as_verified", "again", "no"]


class Landing(TypedDict):
    branch: str
    commit: str
    # Where the branch stood. None if it was made for this.
    previous: str | None
    tested: Tested
    # No commit was made, since `commit` held the change already.
    was_there: NotRequired[bool]


class PullRequest(TypedDict):
    # On the remote.
    branch: str
    base: str
    # The task's whole change as one commit. A follow-up pushes what differs from it.
    commit: str
    # None if the branch was only pushed. `url` is then where to open one, if that is known.
    number: int | None
    url: str | None


class Decision(Entry):
    # None takes back the one before.
    decision: Choice | None
    by: Decider
    reason: NotRequired[str]
    # The retry or the accepted rival that took its place.
    settled_by: NotRequired[str]
    # The stacked task that brought it along.
    accepted_with: NotRequired[str]
    landing: NotRequired[Landing]
    pull_request: NotRequired[PullRequest]
    # It was merged into the folder, with no commit.
    applied: NotRequired[bool]
    forced: NotRequired[bool]
    notes: NotRequired[list[str]]


class Refusal(Entry):
    """Why a decision that ran in the background changed nothing."""

    reason: str
    error: str
    suggestion: str
    # For a conflict: the branch on which a follow-up task can resolve it.
    onto: NotRequired[str]


class Draft(Stored):
    """What a reviewer has typed about a task, and not yet sent."""

    texts: dict[str, str]
