"""The values in a text that no reader knows: data of any format, or another language's code."""

import re
from collections.abc import Iterator

from bifrost.evidence.audit.rules.model import Value
from bifrost.evidence.audit.rules.words import number, string

_CELL = re.compile(r""""((?:[^"\\]|\\.)*+)"|'([^']*+)'|([^\s,;=|"'()\[\]{}<>]++)""")
_NUMBER = re.compile(r"-?\d{1,15}(\.\d{1,15})?")


def data_values(text: str) -> Iterator[Value]:
    for line, content in enumerate(text.splitlines(), 1):
        if content.lstrip().startswith(("#", "//")):
            continue
        for double, single, bare in _CELL.findall(content):
            cell = double or single or bare.strip(":")
            is_number = bare and _NUMBER.fullmatch(cell)
            yield Value(number(float(cell)) if is_number else string(cell), line)
