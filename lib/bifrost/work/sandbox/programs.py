"""What a program needs to see of the machine: its installation, and the links that lead to it."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.files import read_small
from bifrost.process.sandbox import policy
from bifrost.process.sandbox.policy import Rule, Rules
from bifrost.work.sandbox import home, secrets

_BESIDE_PROGRAMS = ("lib", "lib64", "libexec")
_IN_AN_INSTALLATION = ("include", "share", "conf")
# A Python environment, conda, a JDK, Go and Homebrew, which need all of their folder.
_MARKS = ("pyvenv.cfg", "conda-meta", "jmods", "lib/jvm.cfg", "pkg/tool", "Cellar")
_SCRIPTS = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".jar")
# Their links lead nowhere but into the system. On WSL, Windows' programs could not start anyway.
_NOT_SEARCHED = re.compile(r"(/usr)?/s?bin$|/(nix|gnu)/")
_WINDOWS = re.compile(r"/mnt/[a-z]/")
_STARTS = re.compile(r"^#!.*|\bexec\b.*")
_FULL_PATH = re.compile(r"""(?<![\w$}])(?:/|~/|\$HOME/|\$\{HOME\}/)[^\s"']+""")
_PYTHON = re.compile(r"(python|pypy)[\d.]*t?")


def trail(path: Path) -> tuple[dict[Path, Rule], Path]:
    """The links on the way to a path that exists, and where it really lies."""
    links, real, parts = {}, Path(path.anchor), [*reversed(path.parts)]
    while parts:
        step = real / parts.pop()
        if step.is_symlink():
            links[step] = Rule(link=(text := os.readlink(step)))
            parts += reversed(Path(text).parts)
        else:
            real = real.parent if step.name == ".." else step
    return links, real


def links_to(path: Path) -> dict[Path, Rule]:
    return trail(next(filter(os.path.exists, (path, *path.parents))))[0]


def named_files(words: Iterable[str]) -> Iterator[Path]:
    """The words that are a file's full path, also as the value of an option."""
    paths = (os.path.expanduser(re.sub(r"^-[\w-]+=", "", word)) for word in words)
    return (Path(path) for path in paths if os.path.isabs(path) and os.path.isfile(path))


def is_program(path: Path) -> bool:
    return path.is_file() and (path.suffix in _SCRIPTS or os.access(path, os.X_OK))


class Shown:
    """Gathers read-only rules for what lies outside the workspace."""

    def __init__(self, config: Config) -> None:
        self.rules: dict[Path, Rule] = {}
        self._seen: set[Path] = set()
        self._wide = home.too_wide()
        # There a link could be an agent's, aimed at what it wants to see.
        self._theirs = [p for p in (config.workspace, config.spool_dir) if p not in self._wide]

    def without_secrets(self, known: Rules) -> Rules:
        """What it adds to the `known` rules, with the credentials in those folders hidden."""
        rules = dict(known)
        for path in sorted(self.rules.keys() - rules.keys()):
            rules |= {} if policy.is_shown(path, rules) else {path: self.rules[path]}
        new = {path: rule for path, rule in rules.items() if path not in known}
        roots = (path for path, rule in self.rules.items() if rule.source)
        found = secrets.named_so(path for path in roots if not policy.is_shown(path, known))
        return {path: policy.hiding(path) for path in found if path not in self.rules} | new

    def _follow(self, path: Path) -> list[Path]:
        """Its links and then itself. Nothing if a task could have laid the way."""
        if not path.is_absolute() or not os.path.exists(path) or _WINDOWS.match(str(path)):
            return []
        links, real = trail(path)
        if any(step.is_relative_to(place) for step in (*links, real) for place in self._theirs):
            return []
        self.rules |= links
        return [*links, real]

    def place(self, path: Path) -> None:
        if (steps := self._follow(path)) and steps[-1] not in self._wide:
            self.rules[steps[-1]] = Rule(steps[-1])

    def program(self, path: Path) -> None:
        if path in self._seen:
            return
        self._seen.add(path)
        if not (steps := self._follow(path)) or not steps[-1].is_file():
            return
        self.rules[steps[-1]] = Rule(steps[-1])
        for step in steps:
            if packages := [parent for parent in step.parents if parent.name == "node_modules"]:
                self.place(packages[-1])
            elif step.parent.name in ("bin", "shims"):
                self._toolchain(step.parent)
            elif home.standard()["data"] in step.parents:  # Where installers unpack.
                self.place(step.parent)
        self._interpreters(steps[-1])

    def _interpreters(self, script: Path) -> None:
        lines = " ".join(_STARTS.findall(os.fsdecode(read_small(script, 1024))))
        for name in _FULL_PATH.findall(lines):
            path = Path(os.path.expanduser(re.sub(r"^\$\{?HOME\}?", "~", name)))
            if path not in self._seen and is_program(path):
                self.program(path)

    def programs_in(self, folder: Path) -> None:
        """One that is on the PATH."""
        if not (steps := self._follow(folder)):
            self.environment(folder.parent)
        elif (real := steps[-1]) not in self._wide and not _NOT_SEARCHED.match(str(real)):
            self._toolchain(real)
            with suppress(OSError), os.scandir(real) as entries:
                for entry in entries:
                    if entry.is_symlink():
                        if is_program(Path(entry.path)):
                            self.program(Path(entry.path))
                    elif entry.is_file():
                        self._interpreters(Path(entry.path))

    def _toolchain(self, programs: Path) -> None:
        if programs in self._seen:
            return
        self._seen.add(programs)
        prefix = programs.parent
        self.place(programs)
        if programs.name == "shims":
            self.place(prefix)
        elif programs.name == "bin" and prefix not in home.homes():
            if any((prefix / mark).exists() for mark in _MARKS):
                self.place(prefix)
            is_installed = (prefix / "lib").is_dir()
            for name in (*_BESIDE_PROGRAMS, *_IN_AN_INSTALLATION * is_installed):
                self.place(prefix / name)
            self.environment(prefix)

    def environment(self, folder: Path) -> None:
        """The Python of a virtual environment. A task may have made it, so it opens no other."""
        python = folder / "bin" / "python"
        if not (folder / "pyvenv.cfg").is_file() or not python.exists():
            return
        said = re.search(rb"^home *= *(.*\S)", read_small(folder / "pyvenv.cfg"), re.M)
        links, real = trail(python)
        for each in (real, *Path(os.fsdecode(said[1]) if said else folder).glob("python3")):
            if _PYTHON.fullmatch(each.name) and any(each.resolve().parent.glob("../lib*/py*")):
                self.rules |= links
                self.program(each)
