"""Python, with pytest and unittest."""

import ast

from bifrost.evidence.audit.rules.code.product import read_product
from bifrost.evidence.audit.rules.languages.python.equality import kinds_of_equality
from bifrost.evidence.audit.rules.languages.python.gaming import gaming_signals
from bifrost.evidence.audit.rules.languages.python.hooks import harness_signals
from bifrost.evidence.audit.rules.languages.python.parsing import parse
from bifrost.evidence.audit.rules.languages.python.tests import cases
from bifrost.evidence.audit.rules.model import Reading

__all__ = ["cases", "harness", "parse", "product"]


def harness(path: str, tree: ast.Module) -> Reading:
    return Reading(signals=list(harness_signals(path, tree)))


def product(tree: ast.Module) -> Reading:
    return read_product(tree, gaming_signals(tree)) + kinds_of_equality(tree)
