"""The plain test commands that a folder's manifests suggest."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from bifrost.base.files import read_small
from bifrost.base.system import programs
from bifrost.work.sandbox.toolchains import npm
from bifrost.work.sandbox.toolchains.needs import entries, part, toml_in
from bifrost.work.sandbox.toolchains.python import uses_uv

# For each toolchain: a file, a pattern for its text, and the command. The first that fits is used.
_BY_FILE = (
    # At the top of a workspace that is a package too, cargo would test that package alone.
    (("Cargo.toml", r"^\[workspace\]", "cargo test --workspace"), ("Cargo.toml", "", "cargo test")),
    (("go.mod", "", "go test ./..."),),
    (
        ("mvnw", "", "./mvnw -B test"),
        ("pom.xml", "", "mvn -B test"),
        ("gradlew", "", "./gradlew test"),
        ("build.gradle", "", "gradle test"),
        ("build.gradle.kts", "", "gradle test"),
    ),
)
_MAKE = (("Makefile", r"^test *:", "make test"),)
_ALSO = {"cargo test --workspace": "cargo test", "mvn -B test": "mvn test"}
_CHECKS = ("lint", "typecheck", "check", "build")
# What `npm init` writes in place of a test.
_NO_TEST = "Error: no test specified"
_PATTERNS = ("test_*.py", "*_test.py", "test*/test_*.py", "test*/*/test_*.py", "conftest.py")
_MORE_PATTERNS = ("*/tests/test_*.py", "src/*/tests/test_*.py", "test*/*_test.py")
_MOST_READ = 20


def verify_commands(folder: Path) -> list[str]:
    """What runs all of a project's tests, each once."""
    found = [_for_node(folder), _for_python(folder), *(_first(folder, rows) for rows in _BY_FILE)]
    # Beside another toolchain, a Makefile mostly calls that one.
    return [*filter(None, found)] or [*filter(None, [_first(folder, _MAKE)])]


def likely_commands(folder: Path) -> Iterator[str]:
    """All that its developers may run to check a change."""
    for command in filter(None, [*verify_commands(folder), _first(folder, _MAKE)]):
        yield from (command, _ALSO.get(command, command))
    yield from (
        f"{npm.manager(folder)} run {name}" for name in _CHECKS if name in npm.scripts(folder)
    )
    if _python_tests(folder) and uses_uv(folder):
        yield "uv run pytest"
    elif _python_tests(folder):
        yield from [] if environment(folder) else ["pytest", f"{programs.PYTHON} -m pytest"]
        yield from [f"{programs.PYTHON} -m unittest"] if _by_unittest(folder) else []


def _first(folder: Path, rows: Sequence[tuple[str, str, str]]) -> str | None:
    for name, pattern, command in rows:
        text = read_small(folder / name).decode("utf-8-sig", "replace")
        if (folder / name).is_file() and re.search(pattern, text, re.M):
            return command
    return None


def _for_node(folder: Path) -> str | None:
    tool = npm.manager(folder)
    if _NO_TEST not in npm.scripts(folder).get("test", _NO_TEST):
        return "bun run test" if tool == "bun" else f"{tool} test"
    if tool == "pnpm" and (folder / "pnpm-workspace.yaml").is_file():
        return "pnpm -r test"
    if tool == "npm" and b'"workspaces"' in read_small(folder / "package.json"):
        return "npm test --workspaces --if-present"
    return None


def environment(folder: Path) -> str | None:
    """The folder of a virtual environment's programs."""
    places = (f"{name}/{programs.VENV_PROGRAMS}" for name in (".venv", "venv"))
    return next((place for place in places if programs.find(f"{folder}/{place}/python")), None)


def _for_python(folder: Path) -> str | None:
    if not _python_tests(folder):
        return None
    if uses_uv(folder):
        has_pytest = b'name = "pytest"' in read_small(folder / "uv.lock")
        other = not has_pytest and _by_unittest(folder)
        return f"uv run python {other}" if other else f"uv run {_option_for_pytest(folder)}pytest"
    place = environment(folder)
    python = f"{place}/python" if place else programs.PYTHON
    pytest = programs.find(f"{folder}/{place}/pytest" if place else "pytest")
    if not pytest and (arguments := _by_unittest(folder)):
        return f"{python} {arguments}"
    # As a module, pytest finds an uninstalled project. But it may have a Python of its own.
    apart = pytest and not place and Path(pytest).parent != Path(programs.find(python) or "").parent
    return "pytest" if apart else f"{python} -m pytest"


def _python_tests(folder: Path) -> list[Path]:
    # In a folder of projects, those patterns would match each project's own tests.
    is_project = any((folder / n).is_file() for n in ("pyproject.toml", "setup.py", "setup.cfg"))
    patterns = (*_PATTERNS, *(_MORE_PATTERNS if is_project else ()))
    return [path for pattern in patterns for path in folder.glob(pattern)]


def _by_unittest(folder: Path) -> str | None:
    """Python's arguments, if the tests use unittest. By itself, it looks only in packages."""
    files = _python_tests(folder)
    if not any(b"unittest" in read_small(path) for path in files[:_MOST_READ]):
        return None
    loose = (path.parent for path in files if not (path.parent / "__init__.py").exists())
    start = next((place.name for place in loose if place.parent == folder), "")
    return f"-m unittest discover -s {start}" if start.isidentifier() else "-m unittest"


def _option_for_pytest(folder: Path) -> str:
    """uv installs the default groups by itself, and any other group or extra only if asked."""
    settings = toml_in(folder / "pyproject.toml")
    project, groups = part(settings, "project"), part(settings, "dependency-groups")
    own = part(settings, "tool", "uv")
    defaults = part(own, "default-groups")
    lists = [part(project, "dependencies"), part(own, "dev-dependencies")]
    lists += [part(groups, str(n)) for n in entries(["dev"] if defaults is None else defaults)]
    lists += [part(groups, str(part(e, "include-group"))) for each in lists for e in entries(each)]
    if defaults != "all" and not any(map(_holds_pytest, lists)):
        for flag, table in (("group", groups), ("extra", part(project, "optional-dependencies"))):
            for name in map(str, entries(table)):
                if _holds_pytest(part(table, name)) and re.fullmatch(r"\w[\w.-]*", name):
                    return f"--{flag} {name} "
    return ""


def _holds_pytest(requirements: object) -> bool:
    return any(str(each).lower().startswith("pytest") for each in entries(requirements))
