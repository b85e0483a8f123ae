"""What several documents share."""

from collections.abc import Mapping
from typing import Literal, NotRequired, TypedDict, TypeVar, cast

Verdict = Literal["pass", "warn", "fail"]
EndStatus = Literal["done", "failed", "failed_verification", "failed_scope_violation", "canceled"]
TaskStatus = Literal["pending", "running", EndStatus]
Confinement = Literal["none", "bubblewrap", "srt"]
Record = TypeVar("Record", bound=Mapping[str, object])


class Stored(TypedDict):
    """A whole file. Saving it adds the format."""

    format: NotRequired[int]


class Identity(TypedDict):
    """Which task it is, whose, and where."""

    task_id: str
    agent: str
    workspace_root: str
    repo_path: str
    resolved_repo_path: str


def part(kind: type[Record], whole: Mapping[str, object]) -> Record:
    """Those fields of a record that another kind of record declares."""
    return cast(Record, {name: whole[name] for name in kind.__annotations__ if name in whole})
