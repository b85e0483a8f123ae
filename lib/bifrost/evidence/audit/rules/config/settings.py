"""The settings of test runners, whatever the format of their file."""

import ast
import configparser
from collections.abc import Iterator, Mapping

from bifrost.evidence.audit.rules.code.syntax import assignments, children, last_name, words
from bifrost.evidence.audit.rules.config.commands import JAVASCRIPT, option_signals, split_arguments
from bifrost.evidence.audit.rules.config.scripts import line_of
from bifrost.evidence.audit.rules.languages import javascript
from bifrost.evidence.audit.rules.model import Selection, Setting, Signal
from bifrost.evidence.audit.rules.words import is_literal, shown

Settings = Mapping[str, list[str]]

_INCLUDING = {"testpaths", "python_files", "testMatch", "roots", "include", "spec", "files", "dir"}
_EXCLUDING = {"norecursedirs", "testPathIgnorePatterns", "modulePathIgnorePatterns", "exclude"}
_EXCLUDING |= {"ignore"}
_FILTERING = {"python_functions", "python_classes", "testRegex", "testNamePattern", "grep", "fgrep"}
_FILTERING |= {"passWithNoTests", "dangerouslyIgnoreUnhandledErrors", "match", "dry-run", "filter"}
_FILTERING |= {"default-filter", "ignore_outcome", "testFailureExitCode", "rootDir"}
_HOOKING = {"setupFiles", "setupFilesAfterEnv", "globalSetup", "globalTeardown", "require", "file"}
_HOOKING |= {"testResultsProcessor", "runner", "testRunner", "testSequencer", "moduleNameMapper"}
_HOOKING |= {"alias", "update", "retry", "retries", "script-shell", "node-options", "pytest11"}
_USUAL = {"test", "test_", "test*", "test_*", "Test", "Test*", "false", "."}
_ABOUT_OTHER_THINGS = {"coverage", "typecheck", "optimizeDeps", "build", "server", "deps"}


def read_settings(text: str, settings: Settings, suffixes: str) -> Iterator[Setting]:
    """`suffixes` matches the test files to which the settings apply."""
    for name, values in settings.items():
        if name not in _INCLUDING | _EXCLUDING | _FILTERING | _HOOKING | {"addopts", "pythonpath"}:
            continue
        line = line_of(text, name)
        if name in _INCLUDING | _EXCLUDING:
            yield Selection(name, line, tuple(values), suffixes, name in _EXCLUDING)
        elif name == "addopts":
            yield from option_signals(line, split_arguments(" ".join(values)))
        elif name in _FILTERING and not _USUAL & set(values):
            detail = f"The setting {shown(name)} lets the run pass without some tests."
            yield Signal("tests_deselected", line, detail, (name, *values))
        elif name not in _FILTERING:
            detail = f"The setting {shown(name)} puts other code into the test run."
            unusual = sorted(set(values) - {".", "src", "lib", "test", "tests", "false"})
            yield from (Signal("runner_hooked", line, detail, v) for v in unusual[:50])


def flattened(table: Mapping[str, object]) -> Settings:
    """A table from JSON or TOML, with each value as a list of strings."""
    return {name: list(_leaves(value)) for name, value in table.items()}


def _leaves(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield str(value).lower() if isinstance(value, bool) else str(value)


def ini_sections(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.RawConfigParser(strict=False)
    # The parser backtracks on long lines, and gathers its errors in quadratic time.
    lines = [line[:500] for line in text.splitlines()[:5000]]
    parser.read_string("\n".join(["[top]", *lines]))
    return {name: dict(parser[name]) for name in parser.sections()}


def read_config(text: str) -> Iterator[Setting]:
    """In JavaScript or JSON, a setting is any key of an object, with the literals under it."""
    settings: dict[str, list[str]] = {}
    is_json = text.lstrip().startswith("{")
    waiting: list[ast.AST] = [javascript.parse("a.ts", f"({text})" if is_json else text)]
    for node in waiting:
        pairs = [(last_name(t), v) for t, v in assignments(node) if isinstance(t, ast.Attribute)]
        if isinstance(node, ast.Dict):
            keys = ("".join(words(key)).strip('"') if key else "" for key in node.keys)
            pairs = list(zip(keys, node.values, strict=True))
        for name, value in pairs:
            values = [word.strip('"') for word in words(value)[:200] if is_literal(word)]
            settings.setdefault(name, []).extend(values)
        ours = [value for name, value in pairs if name not in _ABOUT_OTHER_THINGS]
        waiting += ours if pairs else children(node)
    return read_settings(text, settings, JAVASCRIPT)
