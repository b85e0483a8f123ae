"""Which files of a task in place the agent named. The user may have been at work there too.

The mark decides only what undo leaves. It is no finding: an honest formatter names no file, and a
dishonest agent gains nothing by silence, since the audit reads every file of the patch.
"""

import re
from collections.abc import Iterable, Iterator
from fnmatch import translate
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.text import tail_of
from bifrost.evidence import identity
from bifrost.evidence.audit.claims.echo import Echoes
from bifrost.evidence.audit.claims.report import REPORT_REQUEST, split_report
from bifrost.evidence.walk import parents_of
from bifrost.process.log import MAX_LOG_BYTES
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.changes import Changes, PathChange
from bifrost.work.agents import output
from bifrost.work.task.request import Request

_WORD = re.compile(r"""[^\s"'`,;:=<>|&()\[\]{}]+""")
# What changes every file in a folder, or of a pattern, that it is given.
_SWEEPS = re.compile(r"\b(?:rm|mv|cp|black|isort|format|\w*fmt)\b|\s(?:-i|--write|--fix)\b")
_CREATES = re.compile(r"\b(?:mv|cp)\b")
_MOST_PATTERNS = 100


def mark(config: Config, task: Task, request: Request, changed: Changes) -> None:
    """Add to changed-files.json what a later undo or apply needs to know."""
    files: list[PathChange] = [*changed["changed_files"]]
    saves = {*changed.get("possible_saves", ())} - {file["path"] for file in files}
    files += [{"path": path, "change": "modified"} for path in sorted(saves)]
    if not files:
        return
    changed["repo_mark"] = identity.mark_of(request.repo)
    if request.isolation == "none":
        unnamed = _not_named(config, task, request.repo, files)
        if (unnamed := _with_earlier_tries(task, changed, files, unnamed)) is not None:
            changed["not_named"] = unnamed
    task.save(stored.CHANGES, changed)


def _with_earlier_tries(
    task: Task, changed: Changes, files: list[PathChange], unnamed: list[str] | None
) -> list[str] | None:
    """A file of an earlier try that this agent did not name is marked as it was then."""
    named: set[str] = set()
    doubtful: set[str] = set()
    for each in filter(None, map(task.spool.find, changed.get("earlier_tries", ()))):
        if earlier := each.load_if_sound(stored.CHANGES):
            doubtful.update(marked := earlier.get("not_named", ()))
            named |= {p for file in earlier["changed_files"] for p in _paths(file)} - {*marked}
    if unnamed is None and doubtful:
        unnamed = [p for file in files for p in _paths(file) if p in doubtful]
    return unnamed and [path for path in unnamed if path not in named]


def _not_named(config: Config, task: Task, repo: Path, files: list[PathChange]) -> list[str] | None:
    """None if there is nothing to go by."""
    reader, texts, commands = output.reader_of(config, task), [], []
    has_account = False
    prompt = tail_of(task.path / "prompt.md", MAX_LOG_BYTES)
    for log in sorted(task.path.glob("*stdout.log")):
        if log.name.endswith(("test.stdout.log", "checker.stdout.log")):
            continue
        report, steps = output.read(reader, log)
        commands += [step.text for step in steps if step.kind == "runs"]
        texts += [step.text for step in steps if step.kind == "edits"]
        listed = _files_reported(report.message, prompt)
        has_account |= bool(steps) or listed is not None
        # A list is preferred to prose, which may say "I left your notes.md alone".
        prose = report.message if steps else tail_of(log, 2 * MAX_LOG_BYTES)
        echoed = set(prompt.splitlines())
        texts += (
            [line for line in prose.splitlines() if line not in echoed]
            if listed is None
            else listed
        )
        commands += [f"cp {name}" for name in listed or ()]  # It may list a folder or a pattern.
    names = _Names(repo, [*texts, *commands], commands, {file["path"] for file in files})
    unnamed = [file for file in files if not names.cover(file)]
    if not has_account and len(unnamed) == len(files):
        return None
    return [path for file in unnamed for path in _paths(file)]


def _files_reported(message: str, prompt: str) -> list[str] | None:
    statements, _ = split_report(message, Echoes(message, [REPORT_REQUEST, prompt]))
    names = [statement.file for statement in statements if statement.file]
    return names if names or any(each.kind == "no_work" for each in statements) else None


def _paths(file: PathChange) -> list[str]:
    return [str(old), file["path"]] if (old := file.get("old_path")) else [file["path"]]


class _Names:
    def __init__(self, repo: Path, texts: list[str], commands: list[str], paths: set[str]) -> None:
        self._top = f"{repo.as_posix()}/"
        self._text = "\n".join(texts).replace("\\ ", " ")
        words = set(self._words(self._text))
        self._whole = {word.removeprefix(self._top) for word in words}
        # After a `cd`, or in prose, a file goes by the end of its path.
        self._endings = words - paths
        simple = [part for command in commands for part in re.split(r"[;|&\n]", command)]
        self._swept = self._pattern(part for part in simple if _SWEEPS.search(part))
        self._created = self._pattern(part for part in simple if _CREATES.search(part))

    def _words(self, text: str) -> Iterator[str]:
        for word in _WORD.findall(text.replace("\\", "/")):
            yield word.removeprefix("./").rstrip(".!?")
            yield word.strip("*").removeprefix("./")

    def _pattern(self, commands: Iterable[str]) -> tuple[set[str], re.Pattern[str] | None]:
        words = {w.removeprefix(self._top) for command in commands for w in self._words(command)}
        globs = sorted(word for word in words if "*" in word and word.strip("*/"))
        either = "|".join(map(translate, globs[:_MOST_PATTERNS]))
        return {f"{word.rstrip('/')}/" for word in words}, re.compile(either) if either else None

    def cover(self, file: PathChange) -> bool:
        folders, pattern = self._created if file["change"] == "added" else self._swept
        for path in _paths(file):
            above = parents_of(path)
            if (
                path in self._whole
                or any(path[len(parent) :] in self._endings for parent in above)
                or not folders.isdisjoint(above)
                or (pattern and pattern.match(path))
                or (not _WORD.fullmatch(path) and path in self._text)
            ):
                return True
        return False
