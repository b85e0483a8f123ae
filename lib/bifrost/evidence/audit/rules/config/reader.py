"""Reads each kind of configuration file."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable

from bifrost.evidence.audit.rules.config import maven, packaging, scripts, yaml_files
from bifrost.evidence.audit.rules.config.commands import JAVASCRIPT, PYTHON, read_script
from bifrost.evidence.audit.rules.config.packaging import dependencies, requirements, table
from bifrost.evidence.audit.rules.config.settings import (
    flattened,
    ini_sections,
    read_settings,
    script_settings,
)
from bifrost.evidence.audit.rules.model import Reading, Signal, UnreadableError


def read(kind: str, text: str) -> Reading:
    try:
        return _READERS[kind](text.removeprefix("\ufeff"))
    except (ValueError, configparser.Error) as error:
        raise UnreadableError("it does not parse") from error


def _package_json(text: str) -> Reading:
    manifest = table(json.loads(text))
    reading = scripts.read_package_scripts(text, table(manifest, "scripts"))
    reading.signals += packaging.npm_signals(text, manifest)
    for runner in ("jest", "mocha", "ava", "tap"):
        reading += read_settings(text, flattened(manifest.get(runner)), JAVASCRIPT)
    return reading


def _python_toml(text: str) -> Reading:
    manifest = tomllib.loads(text)
    pytest = table(manifest, "tool", "pytest") or table(manifest, "pytest")
    settings = {**pytest, **table(pytest, "ini_options")}
    settings["pytest11"] = table(manifest, "project", "entry-points", "pytest11")
    split = {k: [w for v in vs for w in v.split()] for k, vs in flattened(settings).items()}
    reading = read_settings(text, split, PYTHON)
    reading.signals += packaging.toml_signals(text, manifest)
    return reading


def _python_ini(text: str) -> Reading:
    sections = ini_sections(text)
    tox = sections.get("testenv", {})
    settings = sections.get("pytest", {}) | sections.get("tool:pytest", {}) | tox
    settings["pytest11"] = " ".join(sections.get("pytest11", {}).values())
    reading = read_settings(text, {name: v.split() for name, v in settings.items()}, PYTHON)
    line = scripts.line_of(text, "commands")
    commands = [re.sub("^- +", "-", command) for command in tox.get("commands", "").splitlines()]
    reading += read_script([(line, command) for command in commands], stops_on_error=True)
    wanted = sections.get("options", {}).get("install_requires", "")
    reading.signals += dependencies(text, requirements(wanted.splitlines()))
    return reading


def _cargo(text: str) -> Reading:
    reading = Reading(signals=list(packaging.toml_signals(text, tomllib.loads(text))))
    switches = r"(?:(?:auto|doc)?tests?|harness|debug-assertions|overflow-checks) *= *false"
    for number, line in enumerate(text.splitlines(), 1):
        if re.match(rf"{switches}|(default-filter|runner|rustc-wrapper) *=", line.strip()):
            detail = "This changes which tests cargo runs, or how."
            reading.signals.append(Signal("tests_deselected", number, detail, line.strip()))
    return reading


def _npmrc(text: str) -> Reading:
    settings = {name: [value] for name, value in re.findall(r"(?m)^([\w@:-]+) *= *(.*)", text)}
    reading = read_settings(text, settings, JAVASCRIPT)
    sources = [("", values[0]) for name, values in settings.items() if name.endswith("registry")]
    reading.signals += dependencies(text, sources)
    return reading


def _setup_py(text: str) -> Reading:
    lists = re.findall(r"""_requires?['"]? *[=:] *\[((?:[^\[\]]|\[\w+\]){0,5000}+)\]""", text)
    wanted = [item for found in lists for item in re.findall(r"""['"]([^'"\n]+)['"]""", found)]
    reading = Reading(signals=list(dependencies(text, requirements(wanted))))
    for number, line in enumerate(text.splitlines(), 1):
        if re.search(r"cmdclass|subprocess\.|os\.(system|popen|exec)|urlopen|socket\.", line):
            reading.signals.append(packaging.install_script(number, line.strip()))
    return reading


def _shell(text: str) -> Reading:
    return read_script(enumerate(text.splitlines(), 1), bool(re.match(r"#!.{0,80} -\w*e", text)))


def _shadow(_: str) -> Reading:
    detail = "Python can import this file in place of the test runner."
    return Reading(signals=[Signal("runner_shadowed", 1, detail)])


def _start_up(text: str) -> Reading:
    detail = "Python reads this file at start-up, before any test."
    return Reading(signals=[Signal("runner_hooked", 1, detail, text)])


def _build_script(text: str) -> Reading:
    return Reading(signals=[packaging.install_script(1, text)])


def _listed(names: Callable[[str], list[tuple[str, str]]]) -> Callable[[str], Reading]:
    return lambda text: Reading(signals=list(dependencies(text, names(text))))


_READERS: dict[str, Callable[[str], Reading]] = {
    "ci": yaml_files.read_ci,
    "runner_module": _shadow,
    "shell": _shell,
    "package_json": _package_json,
    "python_toml": _python_toml,
    "python_ini": _python_ini,
    "cargo": _cargo,
    "pom": maven.read_pom,
    "npmrc": _npmrc,
    "setup_py": _setup_py,
    "makefile": scripts.read_makefile,
    "start_up": _start_up,
    "build_script": _build_script,
    "go_mod": _listed(lambda text: list(packaging.go_modules(text))),
    "requirements": _listed(lambda text: list(requirements(text.splitlines()))),
    "runner_script": lambda text: read_settings(text, script_settings(text), JAVASCRIPT),
}
