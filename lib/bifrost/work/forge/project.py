"""A project on a code host, as its own CLI reaches it. Each kind of host is a subclass."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

from bifrost.base.documents import Json
from bifrost.base.errors import Blocked
from bifrost.base.system import programs
from bifrost.work.forge import remotes


class Comment(NamedTuple):
    author: str
    is_by_a_collaborator: bool
    text: str
    # When it was last written. The times of one host sort as text.
    at: str
    # The file and line, for a comment on a diff.
    place: str = ""


class Issue(NamedTuple):
    # The host's own, which outlasts a change of address.
    id: str
    url: str
    title: str
    is_open: bool
    report: Comment
    comments: list[Comment]
    # When its title or its text changed.
    edits: list[str]
    # By a label's name in lower case: when it was last put on, and by which person.
    labels: dict[str, tuple[str, str]]
    is_confidential: bool = False


class Pull(NamedTuple):
    number: int
    url: str
    # open, merged or closed.
    state: str
    body: str


@dataclass(frozen=True)
class Project(ABC):
    top: Path
    host: str
    path: str
    program: ClassVar[str]

    @property
    def has_a_cli(self) -> bool:
        return bool(programs.find(self.program))

    def text(self, endpoint: str, *options: str, feed: str = "") -> str:
        argv = [self.program, "api", "--hostname", self.host, endpoint, *options]
        return remotes.run(argv, self.top, feed)

    def get(self, endpoint: str, *options: str, feed: str = "") -> list[Json]:
        """The items of every page, or else the one reply."""
        rest = self.text(endpoint, *(options or ["--paginate"]), feed=feed).strip()
        found: list[Json] = []
        while rest:
            try:
                page, end = json.JSONDecoder().raw_decode(rest)
            except ValueError:
                message = f"The reply of {self.host} is not JSON, or was cut off."
                raise Blocked("forge_failed", message, "Try again.") from None
            found += page if isinstance(page, list) else [page]
            rest = rest[end:].lstrip()
        return found

    def send(self, method: str, endpoint: str, body: Mapping[str, object]) -> Json:
        options = ("--method", method, "--header", "Content-Type: application/json", "--input", "-")
        return self.get(endpoint, *options, feed=json.dumps(body))[0]

    @abstractmethod
    def form(self, source: "Project", branch: str, base: str) -> str:
        """The address at which a person opens the pull request. `source` has the branch."""

    @abstractmethod
    def pulls(self, source: "Project", branch: str) -> list[Pull]: ...

    @abstractmethod
    def open(self, source: "Project", branch: str, base: str, title: str, body: str) -> Pull: ...

    @abstractmethod
    def describe(self, number: int, body: str) -> None: ...

    @abstractmethod
    def labelled(self, label: str) -> dict[int, str]:
        """The id of each open issue that has it, by number."""

    @abstractmethod
    def issue(self, number: int) -> Issue: ...

    @abstractmethod
    def review(self, number: int) -> Iterator[Comment]:
        """A pull request's comments, but for those that were resolved."""

    @abstractmethod
    def failed_checks(self, number: int) -> Iterator[tuple[str, str]]:
        """The name and the output of each that failed on a pull request's last commit."""
