"""The languages that the rules read. A new one is a module here, and a line in the table."""

import ast
from collections.abc import Iterator
from typing import Protocol

from bifrost.evidence.audit.rules.languages import go, java, javascript, python, rust
from bifrost.evidence.audit.rules.model import Case, Reading, Signal


class Language(Protocol):
    def parse(self, path: str, text: str) -> ast.Module:
        """Raises UnreadableError."""

    def cases(self, path: str, tree: ast.Module) -> list[Case]:
        """The tests and their helpers, as the runner would find them."""

    def harness(self, path: str, tree: ast.Module) -> Iterator[Signal]:
        """Where any file, test or product, reaches into the runner."""

    def product(self, tree: ast.Module) -> Reading:
        """What product code does."""


SUFFIXES: dict[Language, tuple[str, ...]] = {
    python: (".py",),
    javascript: (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"),
    go: (".go",),
    rust: (".rs",),
    java: (".java",),
}


def language_of(path: str) -> Language | None:
    return next((each for each, suffixes in SUFFIXES.items() if path.endswith(suffixes)), None)
