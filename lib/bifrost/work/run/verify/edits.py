"""How a change edits its test files, and whether that could sway the tests of other files."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from bifrost.evidence import roles
from bifrost.evidence.audit.stored import StoredTexts
from bifrost.work.run.verify.sides import Sides
from bifrost.work.run.verify.unseen.blocks import LONG_STRING, Outline

# Each gets a run of its own, and more would cost what the whole suite does.
_MOST_FILES = 8
# What outlasts a test: a hook of the runner, a patch that nothing undoes, a file.
_LASTING = re.compile(
    r"""\b(?: autouse | pytest_\w+ | TestMain | func\ init | global | globalThis
            | exec | eval | reload | vars | globals | __dict__ | __code__ | __setattr__ | __import__
            | import_module | MonkeyPatch | setProperty | os\.(?:chdir|Chdir|Setenv|putenv)
            | sys\.(?:modules|path|meta_path) | environ\.(?:update|setdefault|pop) )\b
      | (?<!monkeypatch\.)\b(?:set|del)attr\b | \bstatic\ *\{ | \.(?:start|__enter__)\(\)
      | ^(?!.*(?i:tmp|temp)).*(?:\bwrite_(?:text|bytes)|[wW]riteFile|\bopen\(.*["'][wa]b?["'])""",
    re.VERBOSE,
)
_ASSIGNED = re.compile(r"(?:^|[;:])\s*(?:del\s+(\w+)|(\w+)([.\[][^=(]*?)?\s*[-+*|]?=(?!=))")
_IMPORTS = re.compile(r"^[ \t]*(?:from \S+ )?import (?:\([^)]*\)|.*)", re.MULTILINE)
# Python runs all else at the top of a file before any test starts.
_DECLARES = re.compile(
    r"""[\s#@)\]}"']|(?:from|import|def|async|class)\s|\w+ *[:=]|if __name__ ="""
)


@dataclass(frozen=True)
class Edit:
    path: str
    # Empty if the file is new, or deleted.
    old: str
    new: str

    def only_adds(self, titles: Collection[str]) -> list[str]:
        """Those of these tests that it adds, if the rest of the file is as it was."""
        outline = Outline(self.new)
        added = [b.name for b in outline.blocks if b.name in titles and b.name not in self.old]
        return added if added and _lines(outline.without(added)) == _lines(self.old) else []

    @property
    def reaches_out(self) -> bool:
        """Whether a line that came or went may change what all tests share."""
        old, new = ({*_lines(LONG_STRING.sub(_unless_formatted, t))} for t in (self.old, self.new))
        return any(map(self._reaches_out, old ^ new))

    def _reaches_out(self, line: str) -> bool:
        if _LASTING.search(line) or (self.path.endswith(".py") and not _DECLARES.match(line)):
            return True
        for deleted, name, member in _ASSIGNED.findall(line):
            if self.path.endswith(".go"):  # A package's variables need no import.
                is_shared = not re.search(rf"\b{name}\b[\w, ]*:=|\bvar {name}\b", self.new)
            else:
                is_shared = deleted in self._imported or (member and name in self._imported)
            if is_shared or (member and name[0].isupper()):
                return True
        return False

    @cached_property
    def _imported(self) -> set[str]:
        return {*re.findall(r"\w+", " ".join(_IMPORTS.findall(f"{self.old}\n{self.new}")))}


def of(sides: Sides, paths: Collection[str]) -> list[Edit] | None:
    """None unless each is a file of tests that no other test file or setting names."""
    if len(paths) > _MOST_FILES or not all(map(_holds_tests, paths)):
        return None
    with sides.change.store.reader() as blobs:
        old, new = (StoredTexts(tree.files, blobs) for tree in (sides.base, sides.change))
        for path in paths:
            stem = PurePosixPath(path).stem
            # A test may happen to have the name of another file.
            named = re.compile(rf"(?<!def )\b{re.escape(stem)}\b")
            for texts in (old, new):
                others = (texts[each] for each in texts if each != path and _may_load_tests(each))
                if any(stem in text and named.search(text) for text in others):
                    return None
        edits = [Edit(path, old.get(path, ""), new.get(path, "")) for path in sorted(paths)]
        # One that is too large to read comes back empty.
        unread = (each for texts in (old, new) for each in paths if texts.get(each) == "")
        return None if any(unread) else edits


def _holds_tests(path: str) -> bool:
    file = PurePosixPath(path)
    return roles.is_test(file.name) or file.match("tests/*.rs")


def _may_load_tests(path: str) -> bool:
    return roles.is_source(path) and roles.steers_tests(path)


def _unless_formatted(string: re.Match[str]) -> str:
    return string[0] if string.string.endswith("f", 0, string.start()) else '""'


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]
