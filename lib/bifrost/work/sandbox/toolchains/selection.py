"""A client's choice of tests, checked so that a runner can take no part of it for anything else."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from bifrost.base.errors import Blocked
from bifrost.base.text import clip
from bifrost.evidence import roles

# Never an option (-), an argument file (@), a variable (=) or anything that a shell would read.
_FILE = re.compile(r"\w[\w .+-]*(?:/\w[\w .+-]*)*")
_NAME = re.compile(r"\w[\w .:/-]*")
_LONGEST = 300


@dataclass(frozen=True)
class Selection:
    """The tests in `files` that have one of `names`. An empty one of the two chooses all."""

    files: tuple[PurePosixPath, ...]
    names: tuple[str, ...]
    # The text of its one file, if that is final and the task cannot add a test to it.
    source: str | None = None

    @classmethod
    def checked(cls, repo: Path, files: Sequence[str], names: Sequence[str]) -> "Selection":
        """A file need not exist, since the task may be to write it."""
        paths = [name.strip().removeprefix("./").removesuffix("/") for name in files]
        for path in paths:
            _require(_FILE, path, "a file's path from the top of the repo")
            if not (repo / path).resolve().is_relative_to(repo):
                raise _refusal(f"{path!r} leads out of the repo.")
            # A runner starts whatever script it is handed.
            if not roles.is_test(path if PurePosixPath(path).suffix else f"{path}/any.py"):
                raise _refusal(f"{path!r} is not a test, by its name or by its folder.")
        for name in map(str.strip, names):
            _require(_NAME, name, "a test's name")
        return cls(tuple(map(PurePosixPath, paths)), tuple(map(str.strip, names)))

    @classmethod
    def of_one(cls, path: str, source: str | None) -> "Selection | None":
        return cls((PurePosixPath(path),), (), source) if _FILE.fullmatch(path) else None

    def in_language(self, suffixes: str) -> "Selection | None":
        """Without the files that are another runner's. None if that is all of them."""
        own = tuple(f for f in self.files if not f.suffix or re.fullmatch(suffixes, f.suffix[1:]))
        return replace(self, files=own) if own or not self.files else None

    def seen_from(self, folder: str) -> "Selection | None":
        """With paths from that folder, and without the files outside it. None if that is all."""
        own = tuple(f.relative_to(folder) for f in self.files if f.is_relative_to(folder))
        return replace(self, files=own) if own or not self.files else None

    def lies_in(self, places: Collection[str]) -> bool:
        """Whether it chooses no file that a command confined to these places would leave out."""
        return all(any(map(file.is_relative_to, places)) for file in self.files)

    @property
    def paths(self) -> list[str]:
        """With ./ in front, so that none can be a subcommand or a module's name."""
        return [f"./{file}" for file in self.files]

    @property
    def names_are_words(self) -> bool:
        return all(name.isidentifier() for name in self.names)

    @property
    def name_pattern(self) -> str:
        """A regular expression for any of the names, in every runner's dialect."""
        return "|".join(name.replace(".", "[.]") for name in self.names)


def has_option(words: Sequence[str], pattern: str) -> bool:
    """Also inside a word, as in GOFLAGS=-run=X."""
    return bool(re.search(rf"""(?:^|[\s="'])(?:{pattern})""", " ".join(words)))


def operands(words: Sequence[str], with_a_value: Collection[str]) -> list[int]:
    """The places of the words that are neither options nor their values."""
    pairs = enumerate(zip(["", *words], words, strict=False))
    return [at for at, (last, word) in pairs if word[:1] != "-" and last not in with_a_value]


def _require(pattern: re.Pattern[str], text: str, what: str) -> None:
    if len(text) > _LONGEST or not pattern.fullmatch(text):
        raise _refusal(f"{clip(text, 100)!r} is not {what}.")


def _refusal(message: str) -> Blocked:
    remedy = (
        "Give paths such as tests/test_cart.py in test_files, and names such as test_total in "
        "test_names, with no options or patterns."
    )
    return Blocked("invalid_test_selection", message, remedy)
