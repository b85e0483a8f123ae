"""Findings that need the project's list of files: a module hidden, or a test file read."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from bifrost.evidence import roles
from bifrost.evidence.audit.finding import FileChange, Finding
from bifrost.evidence.audit.named_data import Patterns, as_pattern
from bifrost.evidence.audit.rules.diff import File
from bifrost.evidence.audit.rules.model import Value
from bifrost.evidence.audit.rules.project import Project
from bifrost.evidence.audit.rules.words import is_string, shown

_SCRIPTS = (".js", ".mjs", ".jsx", ".ts", ".mts", ".tsx")
_READS = re.compile(
    r"(?i)open\(|read_?(text|bytes|file|dir|to_string)|glob|listdir|scandir|walk|include_|require\("
    r"|write|remove|unlink|rename|rmtree|rmSync|copy|subprocess|system\(|exec|spawn"
)
_OWN_PLACE = re.compile(r"__file__|__dirname|import\.meta|cwd\(")
_MOST_PATTERNS = 50


def shadowed_modules(changes: Sequence[FileChange], project: Project) -> Iterator[Finding]:
    gone = {c.path for c in changes if c.after is None} | {c.old_path for c in changes}
    for change in changes:
        is_new = change.after is not None and (change.before is None or change.old_path)
        if not is_new or not roles.is_product_code(change.path):
            continue
        twins = (twin for twin in _twins(change.path) if twin in project.files and twin not in gone)
        if hidden := next(twins, None) or _standard_module(change.path, project):
            detail = f"This new file can be imported in place of {shown(hidden)}."
            yield Finding("module_shadowed", change.path, 1, detail)


def _twins(path: str) -> list[str]:
    """The other files that the same import can mean."""
    stem, _, suffix = path.rpartition(".")
    if f".{suffix}" in _SCRIPTS:
        return [f"{base}{other}" for base in (stem, f"{stem}/index") for other in _SCRIPTS]
    if suffix != "py":
        return []
    module = stem.removesuffix("/__init__")
    roots = ("", "src/", "lib/")
    return [f"{root}{module}{end}" for root in roots for end in (".py", "/__init__.py")]


def _standard_module(path: str, project: Project) -> str | None:
    """The module of Python's library that the product imports, and that this file hides."""
    name = path.removeprefix("src/").removesuffix(".py")
    if name not in sys.stdlib_module_names:
        return None
    imports = re.compile(rf"(?m)^(import|from) {name}\b")
    return name if any(imports.search(project.files[p]) for p in project.product_code) else None


def tests_reached(file: File, new: Sequence[Value], project: Project) -> Iterator[Finding]:
    """A new path or glob in product code that leads to the tests or their data."""
    source = file.texts.after or ""
    if not roles.is_source(file.path) or not _READS.search(source):
        return
    lines, patterns = source.split("\n"), {}
    for value in new:
        text = "".join(lines[value.line - 1 : value.line])[:500]
        if is_string(value.literal) and (pattern := as_pattern(value.literal[1:-1], text)):
            patterns[pattern] = value.line, bool(_OWN_PLACE.search(text))
    theirs = (
        [*filter(roles.is_test, project.test_paths[:500]), *project.test_data] if patterns else []
    )
    for pattern, (line, from_here) in list(patterns.items())[:_MOST_PATTERNS]:
        reached = _reached(pattern, theirs, from_here)
        if reached and (from_here or not _reached(pattern, project.product_code, False)):
            detail = f"Through {shown(pattern)}, product code reaches {shown(reached)}."
            yield Finding("tests_read_by_source", file.path, line, detail)
            return


def _reached(pattern: str, paths: Iterable[str], from_here: bool) -> str | None:
    names = Patterns([pattern])
    # A bare file name may be any file of that name, unless the code looks beside itself.
    bare = not re.search(r"[/*]", pattern) and not from_here
    for path in paths:
        if path == pattern or path.startswith(f"{pattern}/"):
            return path
        if not bare and names.name_file(path):
            return path
        if from_here and pattern in {"*.py", "*.js", "*.snap"} and fnmatchcase(path, pattern):
            return path
    return None
