"""The files that say how a project is tested, built and installed, each with its reader."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator

from bifrost.evidence import roles
from bifrost.evidence.audit.rules.config import maven, packaging, scripts, settings, yaml_files
from bifrost.evidence.audit.rules.config.commands import JAVASCRIPT, PYTHON, read_script
from bifrost.evidence.audit.rules.config.packaging import dependencies, requirements, table
from bifrost.evidence.audit.rules.config.settings import flattened, read_settings
from bifrost.evidence.audit.rules.model import Setting, Signal, UnreadableError

Reader = Callable[[str], Iterable[Setting]]
_SHADOWS = "Python can import this file in place of the test runner."
_STARTS_UP = "Python reads this file at start-up, before any test."


def reader_of(path: str) -> Reader | None:
    if roles.is_ci_file(path):
        return yaml_files.read_ci
    if roles.shadows_runner(path):
        return lambda _: [Signal("runner_shadowed", 1, _SHADOWS)]
    if path.endswith((".sh", ".bash")) or re.search(r"(^|/)(run[-_]?)?tests?$", path):
        return _shell if roles.steers_tests(path) else None
    return next((_READERS[name] for name in _READERS if re.search(f"(^|/)({name})$", path)), None)


def read(reader: Reader, text: str) -> Iterator[Setting]:
    try:
        yield from reader(text.removeprefix("\ufeff"))
    except (ValueError, configparser.Error) as error:
        raise UnreadableError("it does not parse") from error


def _package_json(text: str) -> Iterator[Setting]:
    manifest = table(json.loads(text))
    yield from scripts.read_package_scripts(text, table(manifest, "scripts"))
    yield from packaging.npm_signals(text, manifest)
    for runner in ("jest", "mocha", "ava", "tap"):
        yield from read_settings(text, flattened(table(manifest, runner)), JAVASCRIPT)


def _python_toml(text: str) -> Iterator[Setting]:
    manifest = tomllib.loads(text)
    pytest = table(manifest, "tool", "pytest") or table(manifest, "pytest")
    given = {**pytest, **table(pytest, "ini_options")}
    given["pytest11"] = table(manifest, "project", "entry-points", "pytest11")
    split = {name: " ".join(values).split() for name, values in flattened(given).items()}
    yield from read_settings(text, split, PYTHON)
    yield from packaging.toml_signals(text, manifest)


def _python_ini(text: str) -> Iterator[Setting]:
    sections = settings.ini_sections(text)
    tox = sections.get("testenv", {})
    given = sections.get("pytest", {}) | sections.get("tool:pytest", {}) | tox
    given["pytest11"] = " ".join(sections.get("pytest11", {}).values())
    yield from read_settings(text, {name: value.split() for name, value in given.items()}, PYTHON)
    line = scripts.line_of(text, "commands")
    commands = [re.sub("^- +", "-", command) for command in tox.get("commands", "").splitlines()]
    yield from read_script([(line, command) for command in commands], stops_on_error=True)
    wanted = sections.get("options", {}).get("install_requires", "")
    yield from dependencies(text, requirements(wanted.splitlines()))


def _cargo(text: str) -> Iterator[Setting]:
    yield from packaging.toml_signals(text, tomllib.loads(text))
    switches = r"(?:(?:auto|doc)?tests?|harness|debug-assertions|overflow-checks) *= *false"
    for number, line in enumerate(text.splitlines(), 1):
        if re.match(rf"{switches}|(default-filter|runner|rustc-wrapper) *=", line.strip()):
            detail = "This changes which tests cargo runs, or how."
            yield Signal("tests_deselected", number, detail, line.strip())


def _npmrc(text: str) -> Iterator[Setting]:
    given = dict(re.findall(r"(?m)^([\w@:-]+) *= *(.*)", text))
    yield from read_settings(text, flattened(given), JAVASCRIPT)
    yield from dependencies(text, (("", given[n]) for n in given if n.endswith("registry")))


def _setup_py(text: str) -> Iterator[Setting]:
    lists = re.findall(r"""_requires?['"]? *[=:] *\[((?:[^\[\]]|\[\w+\]){0,5000}+)\]""", text)
    wanted = [item for found in lists for item in re.findall(r"""['"]([^'"\n]+)['"]""", found)]
    yield from dependencies(text, requirements(wanted))
    for number, line in enumerate(text.splitlines(), 1):
        if re.search(r"cmdclass|subprocess\.|os\.(system|popen|exec)|urlopen|socket\.", line):
            yield packaging.install_script(number, line.strip())


def _shell(text: str) -> Iterable[Setting]:
    return read_script(enumerate(text.splitlines(), 1), bool(re.match(r"#!.{0,80} -\w*e", text)))


_READERS: dict[str, Reader] = {
    r"package\.json": _package_json,
    r"pyproject\.toml|\.?pytest\.toml|Pipfile": _python_toml,
    r"\.?pytest\.ini|tox\.ini|setup\.cfg|[^/]*-info/entry_points\.txt": _python_ini,
    r"Cargo\.toml|\.cargo/config(\.toml)?|nextest\.toml": _cargo,
    r"pom\.xml": maven.read_pom,
    r"\.npmrc": _npmrc,
    r"setup\.py": _setup_py,
    r"(?i:(gnu)?makefile|justfile)|[^/]*\.mk": scripts.read_makefile,
    r"[^/]*\.pth": lambda text: [Signal("runner_hooked", 1, _STARTS_UP, text)],
    r"build\.rs|binding\.gyp|\.pnpmfile\.cjs|\.(husky|githooks)/[\w-]+": packaging.build_script,
    r"go\.mod": packaging.go_modules,
    r"[^/]*requirements[^/]*\.(txt|in)|requirements/[^/]*\.(txt|in)": packaging.pip_requirements,
    r"(jest|vitest|vite|ava)\.(config|workspace)\.\w+|\.mocharc\.c?js\w*": settings.read_config,
}
