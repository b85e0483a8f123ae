"""The files that hold test commands: package.json and makefiles."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from bifrost.evidence.audit.rules.config.commands import Line, read_script
from bifrost.evidence.audit.rules.model import Selection, Setting, Signal

_TEST_TASK = re.compile(r"tests?|check|verify|ci")


def _read_tasks(tasks: Mapping[str, tuple[list[str], list[Line]]]) -> Iterator[Setting]:
    """Named tasks, each with those that it starts and its own commands."""
    for name in filter(_TEST_TASK.fullmatch, tasks):
        reached = [name]
        for task in reached:
            reached += [t for t in dict.fromkeys(tasks[task][0]) if t in tasks and t not in reached]
            if len(reached) > 100:
                break
        for found in read_script([line for task in reached for line in tasks[task][1]], True):
            if isinstance(found, Selection):
                yield replace(found, name=name)
            else:
                yield replace(found, key=name) if found.is_safeguard else found


def read_package_scripts(text: str, scripts: Mapping[str, object]) -> Iterator[Setting]:
    tasks = {}
    for name, command in list(scripts.items())[:300]:
        started = re.findall(
            r"(?:npm run|yarn(?: run)?|pnpm(?: run)?) (?:-\S+ )*([\w:-]+)", str(command)
        )
        started = [task for task in started if task in scripts]
        own = str(command)
        for task in started[:20]:
            # The task's own commands stand for it, unless more is made of its result here.
            own = re.sub(rf"\w+(?: run)? {re.escape(task)} *(&&|$)", "", own)
        line = line_of(text, f'"{name}"', text.find('"scripts"'))
        tasks[name] = ([*started, f"pre{name}", f"post{name}"], [(line, own)])
    return _read_tasks(tasks)


def read_makefile(text: str) -> Iterator[Setting]:
    tasks: dict[str, tuple[list[str], list[Line]]] = {}
    variables = dict(re.findall(r"(?m)^(\w+) *[:?]?= *(.{0,300})", text))
    recipe: list[Line] = []
    for number, line in enumerate(text.splitlines(), 1):
        if re.match(r"\.IGNORE|MAKEFLAGS.{0,80} -(i|n|-ignore)|\.?SHELL.{0,20}true", line):
            detail = "This makes the recipes succeed even when the tests fail."
            yield Signal("test_command_neutered", number, detail, "masks")
        elif rule := re.match(r"([\w./ -]{1,200}):(?!=)([^;#]*);?(.*)", line):
            recipe = [(number, rule[3])]
            # Of two recipes for one target, make runs the later.
            tasks |= dict.fromkeys(rule[1].split(), (rule[2].split(), recipe))
        elif line[:1].isspace():
            command = re.sub(r"\$[({](\w+)[)}]", lambda m: variables.get(m[1], m[0]), line[:2000])
            recipe.append((number, command.strip()))
    yield from _read_tasks(tasks)


def line_of(text: str, needle: str, start: int = 0) -> int:
    return text.count("\n", 0, max(text.find(needle, max(start, 0)), 0)) + 1
