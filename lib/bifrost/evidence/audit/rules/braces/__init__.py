"""Reads JavaScript, TypeScript, Go and Rust, which share enough syntax to share a reader."""

import re
from typing import Literal

Language = Literal["js", "go", "rust"]


def language_of(path: str) -> Language | None:
    if re.search(r"\.[cm]?[jt]sx?$", path):
        return "js"
    return "go" if path.endswith(".go") else "rust" if path.endswith(".rs") else None
