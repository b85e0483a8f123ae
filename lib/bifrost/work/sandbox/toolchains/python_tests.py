"""What the Python toolchains share: choosing among the tests."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from bifrost.base.files import read_small
from bifrost.evidence.outcomes.commands import program, runner_of, unwrapped
from bifrost.work.sandbox.toolchains.selection import Selection, has_option, operands

_PYTEST_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_ADDED_OPTIONS = re.compile(r"^addopts\b.*(?:\n[ \t].*)*", re.MULTILINE)
_PYTEST_TAKES_A_PATH = (
    *("-c", "-k", "-m", "-p", "--rootdir", "--confcutdir", "--basetemp", "--debug", "--deselect"),
    *("--ignore", "--ignore-glob", "--junitxml", "--junit-xml", "--cov", "--cov-config"),
)


def narrowed(words: Sequence[str], folder: Path, only: Selection) -> list[str] | None:
    runner, own = runner_of(words), only.in_language("py")
    if runner not in ("pytest", "unittest") or not own:
        return None
    if not own.names_are_words or {"and", "or", "not"} & set(own.names):
        return None
    call = range(len(words) - len(unwrapped(words)), len(words))
    start = next(at for at in call if program(words[at]) == runner) + 1
    narrow = _for_pytest if runner == "pytest" else _for_unittest
    arguments = None if "--" in words[start:] else narrow(words[:start], words[start:], folder, own)
    return [*words[:start], *arguments] if arguments else None


def _for_pytest(
    launcher: Sequence[str], given: Sequence[str], folder: Path, only: Selection
) -> list[str] | None:
    settings = [os.fsdecode(read_small(folder / name)) for name in _PYTEST_SETTINGS]
    added = [found for text in settings for found in _ADDED_OPTIONS.findall(text)]
    if only.names and has_option([*launcher, *given, *added], "-[a-z]*k"):
        return None
    names = ["-k", " or ".join(only.names)] if only.names else []
    if not only.files:
        return [*given, *names]
    places = {
        at: given[at]
        for at in operands(given, _PYTEST_TAKES_A_PATH)
        if os.path.exists(folder / given[at].partition("::")[0])
    }
    # pytest runs a file that it is handed even if it was told to ignore it.
    ignored = re.findall(r"""--ignore(?:-glob)?[= ]["']?([^\s"']+)""", " ".join([*given, *added]))
    is_ignored = any(
        file.is_relative_to(place) or fnmatch(f"/{file}", f"*/{place}")
        for file in only.files
        for place in ignored
    )
    if is_ignored or not only.lies_in([*places.values()] or ["."]):
        return None
    # Without the dashes, a last option such as --cov would take the first path for its value.
    return [*(word for at, word in enumerate(given) if at not in places), *names, "--", *only.paths]


def _for_unittest(
    launcher: Sequence[str], given: Sequence[str], folder: Path, only: Selection
) -> list[str] | None:
    if only.names and has_option(given, "-k"):
        return None
    arguments = [*given, *(f"-k={name}" for name in only.names)]
    if not only.files:
        return arguments
    named = [given[at] for at in operands(given, ("-s", "-t", "-k"))]
    if named == ["discover"] and len(only.files) == 1 and not has_option(given, "-p|--"):
        start = given[given.index("-s") + 1] if "-s" in given[:-1] else "."
        is_found = only.lies_in([start]) and only.files[0].match("test*.py")
        return [*arguments, f"--pattern={only.files[0].name}"] if is_found else None
    # unittest imports whatever is not a file that exists, by its name.
    exist = only.source is not None or all((folder / file).is_file() for file in only.files)
    return [*arguments, *map(str, only.files)] if exist and not named else None
