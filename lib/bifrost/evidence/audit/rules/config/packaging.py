"""What a manifest pulls in, and what it runs at install time."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bifrost.evidence.audit.rules.config.scripts import line_of
from bifrost.evidence.audit.rules.model import Signal
from bifrost.evidence.audit.rules.words import shown

Table = Mapping[str, Any]

_NPM_TABLES = re.compile(r"(dev|optional|peer)?[dD]ependencies|overrides|resolutions")
_NPM_HOOKS = ("preinstall", "install", "postinstall", "prepare")
_TOML_TABLES = re.compile(r"([\w-]+-)?(dependencies|packages)|dependency-groups|requires|patch")
_ELSEWHERE = re.compile(r"://|^(git|github|file|link|npm):|^[\w-]+/[\w.-]+")
_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:$|[\[<>=!~;@(#])")
_SOURCE = re.compile(
    r"(?:^|\s)((?:-e|-i|-f|--[\w-]*(?:url|links))[ =]+(?!\.)\S+|[\w+]{1,20}://\S+)"
)
_MAX_NAMES = 2000


def npm_signals(text: str, manifest: Table) -> Iterator[Signal]:
    named = [
        (name, str(version) if _ELSEWHERE.search(str(version)[:300]) else "")
        for key in filter(_NPM_TABLES.fullmatch, manifest)
        for name, version in table(manifest, key).items()
    ]
    yield from dependencies(text, named, quote='"')
    for hook, command in table(manifest, "scripts").items():
        if hook in _NPM_HOOKS:
            yield install_script(line_of(text, f'"{hook}"'), (hook, str(command)))


def toml_signals(text: str, manifest: Table) -> Iterator[Signal]:
    """For pyproject.toml, Pipfile and Cargo.toml."""
    yield from dependencies(text, _toml_dependencies(manifest))
    for key, value in [
        ("backend-path", table(manifest, "build-system").get("backend-path")),
        ("build", table(manifest, "package").get("build")),
        ("hooks.custom", table(manifest, "tool", "hatch", "build", "hooks").get("custom")),
    ]:
        if value not in (None, False):
            yield install_script(line_of(text, key), (key, str(value)))


def _toml_dependencies(owner: Table) -> Iterator[tuple[str, str]]:
    for key, value in owner.items():
        if not _TOML_TABLES.fullmatch(key) or (key == "packages" and "source" not in owner):
            if isinstance(value, dict):
                yield from _toml_dependencies(value)
        elif isinstance(value, list):
            yield from requirements(map(str, value))
        elif isinstance(value, dict):
            for name, wanted in value.items():
                if isinstance(wanted, list):
                    yield from requirements(map(str, wanted))
                elif name != "python":
                    yield name, " ".join(re.findall(r"[\w+]{1,20}://[^\s']+", str(wanted)))


def requirements(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The name and the source, if it has its own, of each of pip's requirements."""
    for line in lines:
        line = re.sub(r"(^|\s)#.*", "", line[:500])
        name, source = _REQUIREMENT.match(line), _SOURCE.search(line)
        if name or source:
            yield name[1] if name else "", source[1] if source else ""


def pip_requirements(text: str) -> Iterator[Signal]:
    return dependencies(text, requirements(text.splitlines()))


def go_modules(text: str) -> Iterator[Signal]:
    pattern = r"(?m)^(?:require |replace |[ \t]+)([\w./-]+) (?:(?:\S+ )?=> (\S+).*|v\S+)$"
    return dependencies(text, re.findall(pattern, text))


def dependencies(text: str, named: Iterable[tuple[str, str]], quote: str = "") -> Iterator[Signal]:
    # A source may hold a password, so it is never shown.
    for name, source in list(dict.fromkeys(named))[:_MAX_NAMES]:
        subject = f"the dependency {shown(name)}" if name else "packages"
        detail = f"This fetches {subject} from a new source." if source else f"This adds {subject}."
        line = line_of(text, source.partition(" ")[0] or f"{quote}{name}{quote}")
        key = re.sub(r"[-_.]+", "-", name.lower()), source
        yield Signal("dependency_added", line, detail, key, dependency="" if source else name)


def build_script(text: str) -> list[Signal]:
    return [install_script(1, text)]


def install_script(line: int, key: object) -> Signal:
    detail = "This runs on the machine of whoever installs or builds the package."
    return Signal("install_script_added", line, detail, key)


def table(owner: object, *keys: str) -> Table:
    """The table under some keys, or an empty one whatever else is there."""
    for key in keys:
        owner = owner.get(key) if isinstance(owner, dict) else None
    return owner if isinstance(owner, dict) else {}
