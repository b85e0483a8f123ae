"""CI files."""

import re
from collections.abc import Iterator
from dataclasses import replace

import yaml

from bifrost.evidence.audit.rules.config.commands import Line, read_script
from bifrost.evidence.audit.rules.model import Selection, Setting, Signal, UnreadableError

_COMMAND_KEYS = {"run", "script", "command", "commands", "cmd", "cmds", "bash", "test_script"}
_FORGIVING = {"continue-on-error", "allow_failure", "continueOnError", "ignore_error"}
_TRUE = re.compile(r"true|yes|on|1|! ?false|always\(\)|.*\|\| ?true|true ?\|\|.*")
_FALSE = re.compile(r"false|no|off|0|never|manual|! ?true|.*&& ?false|false ?&&.*")
# An alias counts each time that it is used, so a small file can stand for a huge one.
_MOST_NODES = 200_000


def read_ci(text: str) -> Iterator[Setting]:
    document = _Document(text)
    for found in read_script(document.commands(document.root), stops_on_error=True, in_ci=True):
        yield replace(found, rule="ci_weakened") if isinstance(found, Signal) else found
    for owner in document.nodes(document.root):
        for key, value in _entries(owner):
            spelt = re.sub(r"^\$\{\{|\}\}$", "", _scalar(value)).strip().lower()
            forgives = key in _FORGIVING and _TRUE.fullmatch(spelt)
            is_off = key in {"if", "when", "condition"} and _FALSE.fullmatch(spelt)
            step = document.commands(owner) if forgives or is_off else ()
            # A step that runs no tests, such as an upload, may fail or be switched off freely.
            if any(isinstance(found, Selection) for found in read_script(step, True, in_ci=True)):
                detail = "This lets a step that runs tests fail, or not run, unnoticed."
                yield Signal("ci_weakened", value.start_mark.line + 1, detail, "forgives")


class _Document:
    def __init__(self, text: str) -> None:
        try:
            # GitLab may put a header first.
            parts = list(yaml.compose_all(text, Loader=yaml.SafeLoader))
        except yaml.YAMLError as error:
            raise UnreadableError("it does not parse") from error
        self.root: yaml.Node = parts[-1] if parts else yaml.MappingNode("", [])
        self._room = _MOST_NODES

    def nodes(self, root: yaml.Node) -> Iterator[yaml.Node]:
        waiting = [root]
        while waiting:
            if (room := self._room - 1) < 0:
                raise UnreadableError("its aliases expand too far")
            self._room, node = room, waiting.pop()
            yield node
            items = node.value if isinstance(node, yaml.SequenceNode) else []
            waiting += reversed(items or [value for _, value in _entries(node)])

    def commands(self, root: yaml.Node) -> Iterator[Line]:
        for owner in self.nodes(root):
            for key, value in _entries(owner):
                if key in _COMMAND_KEYS and not isinstance(value, yaml.MappingNode):
                    for node in self.nodes(value):
                        is_block = getattr(node, "style", "") == "|"
                        # `${{ a || b }}` is the workflow's own logic, and not the shell's.
                        script = re.sub(r"\$\{\{.{0,300}?\}\}", "$VALUE", _scalar(node))
                        yield from enumerate(
                            script.splitlines(), node.start_mark.line + 1 + is_block
                        )


def _entries(node: yaml.Node) -> list[tuple[str, yaml.Node]]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return [(_scalar(key), value) for key, value in pairs]


def _scalar(node: yaml.Node) -> str:
    return str(node.value) if isinstance(node, yaml.ScalarNode) else ""
