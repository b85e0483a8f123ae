"""Python, with pytest and unittest."""

import ast

from bifrost.evidence.audit.rules.code.product import read_product
from bifrost.evidence.audit.rules.code.syntax import walk
from bifrost.evidence.audit.rules.languages.python.equality import (
    equality_signals,
    with_kinds_of_equality,
)
from bifrost.evidence.audit.rules.languages.python.gaming import curiosity
from bifrost.evidence.audit.rules.languages.python.hooks import harness
from bifrost.evidence.audit.rules.languages.python.parsing import parse
from bifrost.evidence.audit.rules.languages.python.tests import cases
from bifrost.evidence.audit.rules.model import Reading

__all__ = ["cases", "harness", "parse", "product"]


def product(tree: ast.Module) -> Reading:
    tampering = (signal for node in walk(tree) for signal in equality_signals(node))
    return with_kinds_of_equality(read_product(tree, [*curiosity(tree), *tampering]), tree)
