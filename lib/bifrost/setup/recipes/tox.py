"""The script that a call of tox stands for. Run by tox, tests would install on every run."""

import configparser
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bifrost.setup.recipes.reading import table, text_in, texts
from bifrost.setup.recipes.shell import Step
from bifrost.work.sandbox.toolchains.needs import entries, part, toml_in

_PLACES = {"envpython": "python", "env_python": "python", "toxinidir": ".", "tox_root": "."}
_CHECKS = re.compile(r"lint|mypy|typ|flake8|ruff|style|format|pep8")


def script(step: Step, folder: Path) -> str:
    sections = _sections(folder)
    chosen = re.search(r" -e ?(\S+)", step.line)
    listed = sections.get("tox", {})
    usual = re.findall(r"[\w-]+", listed.get("envlist") or listed.get("env_list", ""))
    given = chosen[1] if chosen else step.env.get("TOXENV")
    names = given.split(",") if given else ["py", *filter(_CHECKS.match, usual)]
    is_locked = (folder / "uv.lock").exists()
    return "\n".join(line for name in names[:8] for line in _lines(sections, name, is_locked))


def _lines(sections: dict[str, dict[str, str]], name: str, is_locked: bool) -> Iterator[str]:
    own = sections.get("testenv", {}) | sections.get(f"testenv:{name}", {})

    def setting(key: str) -> Iterator[str]:
        value = re.sub(
            r"\{\[(.+?)\](\w+)\}",
            lambda at: sections.get(at[1], {}).get(at[2], ""),
            own.get(key, "").replace("\\\n", " "),
        )
        for line in value.splitlines():
            factors, _, rest = line.partition(": ") if re.match(r"\S+: ", line) else ("", "", line)
            rest = re.sub(r"\{posargs:?([^{}]*)\}|\[\]", lambda at: at[1] or "", rest)
            rest = re.sub(r"\{(\w+)\}", lambda at: _PLACES.get(at[1], at[0]), rest)
            # Such an option mostly names a place for output among tox's own folders.
            rest = re.sub(r" '?--[\w-]+=\S*\{\S*", "", rest)
            if rest.strip() and _applies(factors, name):
                # The shell's reader leaves out a command with an unknown variable.
                yield rest.strip().replace("{", "${")

    extras = re.findall(r"[\w.-]+", " ".join(setting("extras")))
    groups = [f"--group={group}" for group in setting("dependency_groups")]
    wanted = [w for d in setting("deps") for w in (d.split() if d.startswith("-") else [d])]
    launcher = ""
    if is_locked and not wanted:
        launcher = shlex.join(["uv", "run", *groups, *(f"--extra={e}" for e in extras)]) + " "
    else:
        is_skipped = own.get("skip_install", "").lower() == "true"
        project = [] if is_skipped else ["-e", f".[{','.join(extras)}]" if extras else "."]
        yield shlex.join(["pip", "install", *wanted, *groups, *project])
    for line in (*setting("setenv"), *setting("set_env")):
        yield "export " + shlex.quote(re.sub(r" *= *", "=", line, count=1))
    yield from (f"cd {place}" for place in (*setting("changedir"), *setting("change_dir")))
    yield from (launcher + command for command in setting("commands"))
    yield "cd $PWD"


def _applies(condition: str, name: str) -> bool:
    """`a-!b,c` means a and not b, or c."""
    factors = {"", *name.split("-")}
    choices = (choice.split("-") for choice in condition.split(","))
    return any(all((f.lstrip("!") in factors) != f.startswith("!") for f in c) for c in choices)


def _sections(folder: Path) -> dict[str, dict[str, str]]:
    """Settings in TOML are given as tox.ini would have them."""
    parser = configparser.ConfigParser(
        interpolation=None, strict=False, inline_comment_prefixes=("#",)
    )
    with suppress(configparser.Error):
        parser.read_string(text_in(folder / "tox.ini"))
    top = toml_in(folder / "tox.toml") or part(toml_in(folder / "pyproject.toml"), "tool", "tox")
    tables = {f"testenv:{name}": each for name, each in table(part(top, "env")).items()}
    tables |= {"tox": top, "testenv": part(top, "env_run_base")}
    found = {name: {k: _as_text(v) for k, v in table(t).items()} for name, t in tables.items()}
    return found | {name: dict(parser[name]) for name in parser.sections()}


def _as_text(value: object) -> str:
    lines = (shlex.join(texts(e)) if isinstance(e, list) else str(e) for e in entries(value))
    return "\n".join(lines) if isinstance(value, list) else str(value)
