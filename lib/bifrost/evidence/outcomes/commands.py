"""Which test runner a command line starts."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path, PurePath

from bifrost.base.commands import folder_of, split_command
from bifrost.evidence.outcomes.files import parse_object, read_text

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_PYTHON = re.compile(r"(python|pypy)[\d.]*|py|coverage")
_WRAPPERS = {"env", "cross-env", "npx", "exec"}
_SUBCOMMAND_WRAPPERS = {
    *((tool, "run") for tool in ("uv", "poetry", "pdm", "pipenv")),
    *((tool, "exec") for tool in ("npm", "pnpm", "yarn")),
}
# A launcher's options that name the folder to run in, and all of them that take a value.
_FOLDER_OPTIONS = ("--directory", "--dir", "-C")
_VALUED = {*_FOLDER_OPTIONS, "--project", "--package", "--group", "--extra", "--with", "--python"}
_LINTER = re.compile(
    r"\b(ruff|flake8|black|isort|mypy|pyright|prettier|biome|rubocop|shellcheck|pre-commit"
    r"|\w*lint|\w*fmt|format|clippy|vet|type-?check|types|noEmit)\b"
)
# With one of these a runner is not meant to run tests, so silence proves nothing.
_NO_RUN = {"--help", "-h", "--version", "--no-run", "--list", "-list", "--listTests"}


def program(word: str) -> str:
    return PurePath(word).name.removesuffix(".exe").removesuffix(".cmd")


def runner_of(words: Sequence[str]) -> str | None:
    """The runner, if this is certainly one plain call of it."""
    words = unwrapped(words)
    if not words or _NO_RUN.intersection(words):
        return None
    name, arguments = program(words[0]), words[1:]
    if _PYTHON.fullmatch(name):
        module = _python_module(arguments)
        return module if module in ("pytest", "unittest") else None
    if name in ("pytest", "jest", "vitest"):
        return name
    if name in ("cargo", "cargo-nextest") and arguments[:2] in (
        ["nextest", "run"],
        ["nextest", "r"],
    ):
        return "nextest"
    if name in ("go", "cargo") and arguments[:1] == ["test"]:
        return None if "-c" in arguments else name
    return "node" if name == "node" and "--test" in arguments else None


def unwrapped(words: Sequence[str]) -> list[str]:
    """The command without the variables and launchers in front of it."""
    plain = [
        (at, word)
        for at, word in enumerate(words)
        if not at or not (word.startswith("-") or words[at - 1] in _VALUED)
    ]
    while plain:
        (at, word), following = plain[0], [word for _, word in plain[1:2]]
        if (program(word), *following) in _SUBCOMMAND_WRAPPERS:
            del plain[:2]
        elif _ASSIGNMENT.match(word) or program(word) in _WRAPPERS:
            del plain[0]
        else:
            return list(words[at:])
    return []


def is_a_linter(command: str) -> bool:
    """One reads every file, and builds or runs none."""
    return bool(_LINTER.search(command))


def working_folder(command: str) -> str:
    """Where its runner starts, from the repo: after `cd`, `uv run --directory` and the like."""
    words = split_command(command)
    launcher = words[: len(words) - len(unwrapped(words))]
    parts = [part for word in launcher for part in word.split("=", 1)]
    folders = (value for option, value in pairwise(parts) if option in _FOLDER_OPTIONS)
    return posixpath.normpath(posixpath.join(folder_of(command), *folders))


def _python_module(arguments: list[str]) -> str | None:
    """What follows -m, unless a script comes first and the -m is its own."""
    for before, word, after in zip(["", *arguments], arguments, arguments[1:], strict=False):
        if word == "-m":
            return _python_module(arguments[2:]) if arguments[:2] == [word, "coverage"] else after
        if not (word.startswith("-") or word == "run" or before in ("-W", "-X")):
            break
    return None


def package_script(argv: Sequence[str], cwd: Path) -> str:
    """The text of the package.json script that the command runs, if it runs one."""
    if not argv or program(argv[0]) not in ("npm", "pnpm", "yarn"):
        return ""
    names = [word for word in argv[1:] if word not in ("run", "run-script", "-s", "--silent")]
    if not names or names[1:2] not in ([], ["--"]):  # another option may choose another package
        return ""
    scripts = parse_object(read_text(cwd / "package.json", 2**20)).get("scripts")
    script = scripts.get(names[0]) if isinstance(scripts, dict) else None
    return script if isinstance(script, str) else ""


def split_words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        return []


def plain_call(script: str) -> list[str]:
    """The words of a shell line that is a single command; none otherwise."""
    return [] if re.search(r"[;&|<>`$#\n]", script) else split_words(script)


def calls_in(script: str) -> Iterator[list[str]]:
    """The commands of a shell line that always start and whose output reaches the log."""
    for step in re.split(r"&&|;", script):
        if words := plain_call(step.partition("||")[0].replace("2>&1", "")):
            yield words
