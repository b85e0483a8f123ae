"""Files with a sensitive name that are as committed, and so can be read in git's history anyway."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from bifrost.base.files import read_small
from bifrost.evidence.git import Git, GitError
from bifrost.evidence.store import blob_reader
from bifrost.evidence.walk import is_closed, walk
from bifrost.guard.sensitive import SensitivePaths

_MAX_BYTES = 8 << 20


def split(
    sensitive: Sequence[Path], tops: Collection[Path], root: Path, owners_rules: Sequence[str]
) -> tuple[list[Path], dict[Path, bytes]]:
    """What stays hidden of the sensitive paths under `root`, and the content of what need not.

    `tops` are the repositories. Only a built-in rule gives way.
    """
    owners, rules = {line.strip() for line in owners_rules}, SensitivePaths(owners_rules)
    inside = {path: _files_in(path) for path in sensitive}
    by_repository: dict[Path, list[Path]] = {}
    for file in (file for files in inside.values() for file in files):
        top = next((parent for parent in file.parents if parent in tops), None)
        if top and not (owners and rules.rule_for(file.relative_to(root).as_posix()) in owners):
            by_repository.setdefault(top, []).append(file)
    shown = dict(pair for top, files in by_repository.items() for pair in _committed(top, files))
    hidden = [
        file
        for path, files in inside.items()
        for file in (files if any(file in shown for file in files) else [path])
        if file not in shown
    ]
    return hidden, shown


def _files_in(path: Path) -> list[Path]:
    if path.is_symlink() or not path.is_dir():
        return [path]
    with suppress(OSError):
        listing = walk(path)
        return [path / n for n, mark in listing.items() if not n.endswith("/") or is_closed(mark)]
    return []


def _committed(top: Path, files: list[Path]) -> Iterator[tuple[Path, bytes]]:
    with suppress(GitError, OSError):
        if not (ids := _ids_at_head(top, files)):
            return
        with blob_reader(Git(top)) as blobs:
            for file, blob_id in ids.items():
                if os.path.isfile(file) and not file.is_symlink():
                    content = read_small(file, _MAX_BYTES + 1)
                    # With core.autocrlf, git itself wrote the CRs.
                    is_committed = blobs.find(blob_id) in (content, content.replace(b"\r\n", b"\n"))
                    if is_committed and len(content) <= _MAX_BYTES:
                        yield file, content


def _ids_at_head(top: Path, files: list[Path]) -> dict[Path, str]:
    """Asked all at once, since most were never committed."""
    names = {file: "/".join(file.parts[len(top.parts) :]) for file in files}
    asked = {file: f"HEAD:{name}\n" for file, name in names.items() if name.isprintable()}
    questions = os.fsencode("".join(asked.values()))
    answers = Git(top).run("cat-file", "--batch-check=%(objectname)", "--buffer", feed=questions)
    lines = zip(asked, answers.splitlines(), strict=True)
    return {file: line.decode() for file, line in lines if line.isalnum()}
