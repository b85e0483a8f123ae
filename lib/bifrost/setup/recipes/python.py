"""Giving Python steps an environment in the checkout, where CI has a whole machine."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bifrost.base.system import programs
from bifrost.setup.recipes import roles
from bifrost.setup.recipes.reading import text_in
from bifrost.setup.recipes.shell import Step
from bifrost.work.sandbox.toolchains import usual
from bifrost.work.sandbox.toolchains.needs import entries, part, toml_in
from bifrost.work.sandbox.toolchains.python import uses_uv

ENVIRONMENT = ".venv"
# The family of a test command that needs nothing from here.
READY = "python, as it is"
_MANAGERS = {"poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile.lock": "pipenv"}
_COMPILED = r"ext[_-]modules|cythonize|maturin|mesonpy|scikit.build|setuptools.rust"
_WRITES_ITS_VERSION = r"version[-_]file|write_to"
_FOR_TESTS = re.compile(
    r"(?:requirements[-_./]?)?(?:(?:dev|test(?:s|ing)?)[-_]?(?:requirements)?)?"
)
_NOT_NEEDED = re.compile(r"tox(-.*)?|nox|pre-commit|poetry|uv|codecov|coveralls|twine")


def needs_a_set_up(folder: Path) -> bool:
    is_ready = uses_uv(folder) or usual.environment(folder)
    is_wanted = not is_ready and bool(_manager(folder) or _is_package(folder))
    return is_wanted or _declares(folder, _COMPILED)


def completed(repo: Path, folder: str, steps: list[Step]) -> list[Step]:
    """One project's steps, with all that they need installed, and the project itself editable."""
    place = repo / folder

    def added(*words: str, role: str = "setup", at: str = folder) -> Step:
        return Step(words, at, {}, role, "python")

    by_uv = any(step.words[0] == "uv" for step in steps)
    installs = [each for step in steps if step.role == "setup" and (each := _install(step))]
    rest = [
        step if step.words[0] == "uv" else _direct(step) for step in steps if step.role != "setup"
    ]
    has_project = any(s.words[0] != "pip" or re.search(r" -[er]", s.line) for s in installs)
    if not (has_project or by_uv):
        installs += [added(*words) for words in _usual_install(place)]
    named = {re.split(r"[^\w-]", word)[0] for step in installs for word in step.words}
    tools = {
        t
        for s in rest
        if s.words[0] != "uv"
        for t in s.words[:5]
        if re.fullmatch(roles.PYTHON_TOOLS, t)
    }
    installs += [added("pip", "install", *sorted(tools - named))] if tools - named else []
    # Such an install makes files among the source, so each tree needs its own.
    if _declares(place, f"{_COMPILED}|{_WRITES_ITS_VERSION}"):
        rest.append(added("pip", "install", "--no-deps", "-e", ".", role="build"))
    if by_uv:
        syncs = [s for s in installs if s.words[0] == "uv"] or [added("uv", "sync")]
        steps = [*syncs, *(step for step in installs if step.words[0] == "pip"), *rest]
        return [replace(s, words=("uv", *s.words)) if s.words[0] == "pip" else s for s in steps]
    first = [added(programs.PYTHON, "-m", "venv", ENVIRONMENT, at=".")]
    if any(" --group" in step.line for step in installs):
        first.append(added("pip", "install", "pip>=25.1", at="."))
    for tool in sorted({step.words[0] for step in installs} & {*_MANAGERS.values()}):
        # As in CI, it is installed first. It stays apart, since its own dependencies may clash.
        if not programs.find(tool):
            own = f"{ENVIRONMENT}/tools/{programs.VENV_PROGRAMS}"
            first.append(added(programs.PYTHON, "-m", "venv", f"{ENVIRONMENT}/tools", at="."))
            first.append(added(f"{own}/pip", "install", tool, at="."))
            path = "../" * len(Path(folder).parts) + f"{own}/{tool}"
            installs = [
                replace(s, words=(path, *s.words[1:])) if s.words[0] == tool else s
                for s in installs
            ]
    return [*first, *installs, *rest]


def _direct(step: Step) -> Step:
    """The environment is first on the PATH, so a launcher adds nothing."""
    launcher = roles.LAUNCHER.match(step.line)
    return replace(step, words=step.words[len(launcher[0].split()) :]) if launcher else step


def _install(step: Step) -> Step | None:
    step = _direct(step)
    if step.words[0] == "python":
        return replace(step, words=("pip", "install", "-e", "."))
    if step.words[0] == "uv":
        # Otherwise one job's sync would remove what another's installed.
        return replace(step, words=(*(w for w in step.words if w != "--no-editable"), "--inexact"))
    if step.words[0] != "pip":
        return step
    words: list[str] = []
    for before, word in zip(step.words[1:], step.words[2:], strict=False):
        # The tests would import a copy of the project, and never the change.
        is_copied = re.fullmatch(r"\./?(\[.*\])?", word) and before not in ("-e", "--editable")
        is_needed = not _NOT_NEEDED.fullmatch(re.split(r"[=<>~\[]", word)[0])
        words += ["-e", word] if is_copied else [word] * is_needed
    is_empty = all(word in ("-U", "--upgrade", "-q", "--quiet", "pip") for word in words)
    return None if is_empty else replace(step, words=("pip", "install", *words))


def _usual_install(folder: Path) -> Iterator[list[str]]:
    if tool := _manager(folder):
        yield [tool, "install", *["--dev"] * (tool == "pipenv")]
        return
    settings = toml_in(folder / "pyproject.toml")
    extras = _for_tests(entries(part(settings, "project", "optional-dependencies")))
    words = [f"--group={name}" for name in _for_tests(entries(part(settings, "dependency-groups")))]
    for path in sorted([*folder.glob("*requirements*.txt"), *folder.glob("requirements/*.txt")]):
        name = path.relative_to(folder).as_posix()
        words += ["-r", name] if _FOR_TESTS.fullmatch(name.removesuffix(".txt")) else []
    if _is_package(folder):
        words += ["-e", f".[{','.join(extras)}]" if extras else "."]
    if words:
        yield ["pip", "install", *words]


def _for_tests(names: list[object]) -> list[str]:
    """Those for tests, or else the one for development, which holds much more."""
    found = [name for name in map(str, names) if _FOR_TESTS.fullmatch(name)]
    return [name for name in found if name != "dev"] or found


def _manager(folder: Path) -> str | None:
    if "[tool.poetry" in text_in(folder / "pyproject.toml"):
        return "poetry"
    return next((tool for name, tool in _MANAGERS.items() if (folder / name).exists()), None)


def _is_package(folder: Path) -> bool:
    return (folder / "setup.py").exists() or "[build-system]" in text_in(folder / "pyproject.toml")


def _declares(folder: Path, pattern: str) -> bool:
    return any(re.search(pattern, text_in(folder / n)) for n in ("setup.py", "pyproject.toml"))
