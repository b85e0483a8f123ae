"""Looking through task runners and scripts, at the commands that they run."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path

from bifrost.setup.recipes import roles, tox
from bifrost.setup.recipes.reading import text_in
from bifrost.setup.recipes.shell import Step, steps_in
from bifrost.work.sandbox.toolchains import npm

_TASK_FILES = {"make": ("GNUmakefile", "Makefile", "makefile"), "just": ("justfile", "Justfile")}
_ONE_OFF = re.compile(r"(?:uvx|pipx run)(?: --with[ =]\S+)* (([a-z][\w-]*)\S*)(.*)")
_DEEPEST, _MOST_STEPS = 3, 40


def steps(
    repo: Path, script: str, folder: str, env: Mapping[str, str], depth: int = 0
) -> Iterator[Step]:
    """A script's steps, each with its role."""
    for written in islice(steps_in(script, folder, env), _MOST_STEPS >> depth):
        step = roles.described(roles.respelled(written))
        body = _body(step, repo / step.folder) if depth < _DEEPEST else ""
        inner = list(steps(repo, body, step.folder, step.env, depth + 1))
        hidden = _package_scripts(step, repo / step.folder)
        if roles.BARRED.search(f"{step.line}\n{hidden}") or roles.UNSUITED.search(hidden):
            yield replace(step, role="")
        # A plain call of the runner lets Bifrost read the tests' names, and choose among them.
        elif any(each.role and each.family != "c" for each in inner):
            yield from (_launched_as(step, each) for each in inner)
        else:
            yield replace(step, role="") if roles.BARRED.search(body) else step


def _launched_as(outer: Step, step: Step) -> Step:
    launcher = roles.LAUNCHER.match(outer.line)
    is_bare = step.family == "python" and step.role != "setup" and step.words[0] != "uv"
    words = launcher[0].split() if launcher and is_bare else []
    return replace(step, words=(*words, *step.words))


def _body(step: Step, folder: Path) -> str:
    program, *arguments = roles.bare(step).split() or [""]
    if one_off := _ONE_OFF.fullmatch(step.line):
        return f"pip install {one_off[1].replace('@', '==')}\n{one_off[2]}{one_off[3]}"
    if program == "tox":
        return tox.script(step, folder)
    if program in _TASK_FILES and "-C" not in arguments:
        rules = next(filter(None, (text_in(folder / name) for name in _TASK_FILES[program])), "")
        return _recipes(rules, arguments)
    name = arguments[0] if program in ("sh", "bash") and arguments else program
    is_inside = re.fullmatch(r"[\w.][\w./-]*", name) and ".." not in name
    is_script = name.endswith(".sh") or name.startswith(("script", "./script", "bin/", "./bin/"))
    return text_in(folder / name) if is_inside and is_script and not step.role else ""


def _recipes(rules: str, arguments: list[str]) -> str:
    """Of a Makefile or a justfile: the targets' commands, after those of their prerequisites."""
    rules = rules.replace("\\\n", " ")
    found = re.findall(r"^(\w[\w-]*) *:(?!=)(.*)((?:\n[ \t].*)*)", rules, re.M)
    targets = {name: (needed.split(), lines) for name, needed, lines in found}
    asked = [word for word in arguments if re.fullmatch(r"[a-z][\w-]*", word)] or [*targets][:1]
    for _ in range(_DEEPEST):
        needed = [each for name in asked if name in targets for each in targets[name][0]]
        asked = [*dict.fromkeys([*needed, *asked])]
    values = re.findall(r"^(\w+) *[:?]?= *([^'\n]*)$", rules, re.M)
    lines = [line for name in asked if name in targets for line in targets[name][1].splitlines()]
    # Each line has a shell of its own.
    commands = (f"{line.strip().lstrip('@')}\ncd $PWD" for line in lines if line.strip())
    return "\n".join([*(f"{name}='{value}'" for name, value in values[:50]), *commands])


def _package_scripts(step: Step, folder: Path) -> str:
    """The text of those that a step may run."""
    found = step.line
    for _ in range(_DEEPEST if step.family == "node" else 0):
        members = re.findall(r"(?:--filter|--workspace|--prefix|--cwd|cd)[ =](\w[\w/-]*)", found)
        names = {at + name for name in re.findall(r"[\w:-]+", found) for at in ("", "pre", "post")}
        known = (npm.scripts(folder / member) for member in (".", *members[:5]))
        found = "\n".join([step.line, *(each[n] for each in known for n in names & each.keys())])
    return found.removeprefix(step.line)
