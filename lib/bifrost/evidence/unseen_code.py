"""Files that no patch shows and that a test run would load, so that a pass may rest on them."""

import base64
import csv
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from bifrost.base.files import read_small, sha256_of
from bifrost.evidence import roles
from bifrost.evidence.generated import Generated
from bifrost.evidence.snapshot import Snapshot
from bifrost.evidence.walk import Listing

_INSTALLED = re.compile(r"(^|/)(node_modules|site-packages|\.?venv/bin)/")
_CACHED = re.compile(r"(^|/)(__pycache__|\.\w*cache|node_modules/\.(?!bin/|pnpm/)[^/]+)(/|$)")
_ONLY_WRITTEN = re.compile(r"\.log$|(^|/)(\.coverage[^/]*|\.DS_Store)$")
# What a new Python environment holds before anything is installed.
_BARE_ENVIRONMENT = re.compile(
    r"""\.gitignore | \.lock | CACHEDIR\.TAG | pyvenv\.cfg | lib64
      | (bin|Scripts)/((de)?activate[^/]* | pydoc\.bat)
      | .*/site-packages/(_virtualenv\.(py|pth) | [^/]+\.(virtualenv|dist-info/RECORD))""",
    re.VERBOSE | re.IGNORECASE,
)
_NOT_COLLECTED = re.compile(r"(^|/)(\.[^/]+|build)/")
_INTERPRETER = re.compile(r"(bin|Scripts)/(pythonw?|pypy|𝜋thon)[\d.t]*(\.exe)?")
# What npm, pnpm and yarn write last.
_INSTALL_STAMPS = (
    *(".package-lock.json", ".modules.yaml", ".pnpm-workspace-state-v1.json"),
    *(".pnpm-workspace-state.json", ".yarn-integrity", ".yarn-state.yml"),
)


def is_loaded_by_tests(path: str) -> bool:
    """Whether a new file could be code or settings that the next test run takes up."""
    steers = roles.steers_tests(path) and not roles.is_test_data(path)
    return (roles.is_source(path) or steers) and not _CACHED.search(path)


def could_be_loaded(path: str) -> bool:
    """Whether a test run could read a file, as code or as data, for more than to save time."""
    return not _CACHED.search(path) and not _ONLY_WRITTEN.search(path)


def to_remove(
    made: Generated, before: Listing, changed: Collection[str], commands: Collection[str]
) -> tuple[str, ...]:
    """The generated folders that a task made, without which its worktree is to be verified.

    Installed packages stay, and so does a program that a command names: no run remakes those.
    """
    homes = {made.home_of(path) for path in changed if path in made.listing}
    return tuple(
        folder
        for folder, kind in filter(None, homes)
        if folder not in before and kind != "packages"
        if kind == "marked" or not any(_names(command, folder) for command in commands)
    )


def _names(command: str, folder: str) -> bool:
    return bool(re.search(rf"""(^|[\s/"'=]){re.escape(folder)}\w""", command.replace("\\", "/")))


@dataclass
class Inspection:
    """Tells what a tool wrote from what was written by hand, as far as the files show it."""

    made: Generated
    before: Listing
    after: Snapshot
    patched: Collection[str]
    removed: tuple[str, ...]

    def __post_init__(self) -> None:
        # Each is asked for every file of a folder.
        self._is_named, self._records = cache(self._find_name), cache(self._read_records)

    def reason(self, path: str, left_out: str) -> str:
        """A tool's folder is of no interest to a reviewer, whether or not git ignores it too."""
        if left_out not in ("ignored", "empty_folder") or path not in self.made:
            return left_out
        home = self.made.home_of(path)
        return left_out if home and home[1] == "packages" else "generated"

    def sways_tests(self, path: str) -> bool:
        """Whether an ignored or generated file is code that a test run loads."""
        if path.endswith("/") or path.startswith(self.removed):
            return False
        if _sways_by_its_place(path, self.before):
            return True
        home = self.made.home_of(path)
        if home is None or path not in self.after.listing or path.endswith(".pyc"):
            return False  # The verifier does not trust bytecode.
        folder, kind = home
        if kind == "environment":
            return not self._is_installed(path, folder)
        if kind in ("packages", "build") and self.after.left_out.get(path) == "ignored":
            return False  # The project itself keeps it out of git.
        if kind == "packages":
            return self._is_later(path, folder)
        if path.endswith(".egg-info/entry_points.txt"):
            return b"pytest11" in read_small(self.made.folder / path)
        # A build's output holds code, but pytest would collect Python from most such folders.
        is_collected = path.endswith(".py") and not _NOT_COLLECTED.search(folder)
        if is_collected if kind == "build" else roles.is_source(path):
            return True
        return kind != "cache" and self._is_named(folder)

    def _is_installed(self, path: str, environment: str) -> bool:
        """Whether a file in a Python environment is as its package's RECORD says."""
        name, listing = path.removeprefix(environment), self.after.listing
        if _INTERPRETER.fullmatch(name):
            return not read_small(self.made.folder / path, 2).startswith(b"#!")
        if _BARE_ENVIRONMENT.fullmatch(name):
            # Python runs this at each start, and it is written before any package is.
            return "/_virtualenv." not in name or listing[path][3] <= self._set_up_at(environment)
        if name.endswith(("/sitecustomize.py", "/usercustomize.py")):
            return False
        digest = bytes.fromhex(sha256_of(self.made.folder / path) or "")
        recorded = self._records(environment).get(path)
        return recorded == f"sha256={base64.urlsafe_b64encode(digest).decode().rstrip('=')}"

    def _set_up_at(self, environment: str) -> float:
        """When the last package was installed. With none, a second after it was made."""
        times = [
            mark[3]
            for path, mark in self.after.listing.items()
            if path.endswith(".dist-info/RECORD") and path.startswith(environment)
        ]
        made = self.after.listing.get(f"{environment}pyvenv.cfg")
        return max(times, default=made[3] + 1e9 if made else 0)

    def _read_records(self, environment: str) -> dict[str, str]:
        hashes = {}
        for record in self.after.listing:
            if record.endswith(".dist-info/RECORD") and record.startswith(environment):
                lines = os.fsdecode(read_small(self.made.folder / record, 1 << 24)).splitlines()
                for row in csv.reader(line for line in lines if len(line) < 4096):
                    if len(row) == 3:
                        path = os.path.normpath(f"{record}/../../{row[0]}")
                        hashes[path.replace(os.sep, "/")] = row[1]
        return hashes

    def _is_later(self, path: str, packages: str) -> bool:
        """Whether a file in node_modules was written after the installer had finished."""
        listing = self.after.listing
        # A workspace's installer leaves its stamp at the top only.
        stamps = [at + name for at in (packages, "node_modules/") for name in _INSTALL_STAMPS]
        finished = max((listing[stamp][3] for stamp in stamps if stamp in listing), default=0)
        return listing[path][3] > finished and not _CACHED.search(path)

    def _find_name(self, folder: str) -> bool:
        """Whether the files in the patch speak of a folder, in a path or an import."""
        name = re.escape(os.fsencode(Path(folder).name))
        pattern = rb"""["'`/]%s["'`/]|(?m:^)\s*(import|from|use|mod) \S*\b%s\b""" % (name, name)
        return bool(re.search(pattern, self._patched_code))

    @cached_property
    def _patched_code(self) -> bytes:
        code = (path for path in self.patched if not roles.is_paperwork(path))
        return b"\n".join(read_small(self.made.folder / path) for path in code)


def _sways_by_its_place(path: str, before: Listing) -> bool:
    if _CACHED.search(path):
        return False
    folder = path.rpartition("/")[0]
    if _INSTALLED.search(path):
        at_start_up = path.endswith((".pth", "customize.py")) and f"{folder}/" in before
        return path in before or at_start_up
    if folder.endswith(".egg-info"):
        return False  # Each editable install rewrites it.
    # In a new folder it is a build's copy of the tests.
    return roles.steers_tests(path) and (not folder or f"{folder}/" in before)
