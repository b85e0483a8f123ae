"""The commits that BASE..HEAD names, and what their authors said of them."""

import re
from dataclasses import dataclass

from bifrost.base.errors import BifrostError
from bifrost.base.text import clip, counted
from bifrost.evidence.git import GitError
from bifrost.evidence.repository import Repository

_MOST_MESSAGES = 500
_MOST_CHARACTERS = 200_000


@dataclass(frozen=True)
class Span:
    repository: Repository
    # Where the commits left BASE. What BASE has gained since is no part of their change.
    base: str
    head: str
    count: int

    @classmethod
    def named(cls, repository: Repository, given: str) -> "Span":
        """Either end defaults to HEAD, as in git."""
        first, *rest = re.split(r"\.{2,3}", given, maxsplit=1)
        names = first or "HEAD", "".join(rest) or "HEAD"
        base, head = (_commit(repository, name) for name in names)
        try:
            fork = repository.git.run("merge-base", base, head).decode().strip()
        except GitError:
            message = f"{names[0]} and {names[1]} have no commit in common."
            raise BifrostError(message, _how_to_find(repository, "Check their names.")) from None
        if fork == head:
            raise BifrostError(
                f"{names[1]} has no commit that {names[0]} lacks, so there is nothing to check.",
                "Give the base first, as in main..feature.",
            )
        count = int(repository.git.run("rev-list", "--count", f"{base}..{head}"))
        return cls(repository, fork, head, count)

    def as_plan(self) -> tuple[str, str]:
        """A title and content, from the commit messages, oldest first."""
        messages = self._messages("--no-merges") or self._messages() or ["No message was given."]
        subject = clip(messages[0].splitlines()[0], 80)
        more = f" (and {counted(self.count - 1, 'more commit')})" if self.count > 1 else ""
        return subject + more, "\n\n".join(messages)[:_MOST_CHARACTERS] + "\n"

    def _messages(self, *options: str) -> list[str]:
        how = ("--reverse", f"--max-count={_MOST_MESSAGES}", "--encoding=UTF-8", *options)
        form = ("--no-commit-header", "--format=%B%x00")
        output = self.repository.git.run("rev-list", *how, *form, f"{self.base}..{self.head}")
        return [
            text for each in output.decode(errors="replace").split("\0") if (text := each.strip())
        ]


def _commit(repository: Repository, name: str) -> str:
    if commit := repository.git.commit_named(name):
        return commit
    remedy = "Give BASE..HEAD, each a branch, a tag or a commit's id. Bifrost fetches nothing."
    if repository.git.commit_named(f"origin/{name}"):
        remedy = f"Did you mean origin/{name}?"
    raise BifrostError(
        f"{clip(name, 200)!r} is no commit of {repository.top}.", _how_to_find(repository, remedy)
    )


def _how_to_find(repository: Repository, otherwise: str) -> str:
    if (repository.common_dir / "shallow").exists():
        return (
            "This clone is shallow. Fetch its history: `git fetch --unshallow`, or in GitHub "
            "Actions, `fetch-depth: 0`."
        )
    return otherwise
