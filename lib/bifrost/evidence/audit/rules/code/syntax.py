"""Questions about a syntax tree. The nodes are Python's, with two more for other needs."""

import ast
from collections import Counter
from collections.abc import Iterator, Mapping

from bifrost.evidence.audit.rules.words import Words, is_string, number, string

Function = ast.FunctionDef | ast.AsyncFunctionDef
Constants = Mapping[str, Words]
_OPERATORS = (ast.operator, ast.cmpop, ast.boolop, ast.unaryop)
_CONSTRUCTING = {"set", "frozenset", "list", "tuple", "dict", "int", "float", "str", "param", "of"}
_CONSTRUCTING |= {"date", "datetime", "timedelta", "array", "freeze", "stringify", "resolve"}
_CONSTRUCTING |= {"from", "new", "string", "float64", "asList", "valueOf"}


class Other(ast.expr):
    """Syntax that no rule tells apart, of which only the parts matter."""

    _fields = ("parts",)

    def __init__(self, parts: list[ast.AST]) -> None:
        self.parts = parts


class Block(ast.expr):
    """A test or a group that a call declares, as `it("adds", () => {})` does."""

    _fields = ("call",)

    def __init__(self, name: str, call: ast.Call) -> None:
        self.name, self.call = name, call


def children(node: ast.AST) -> list[ast.AST]:
    """The nodes under a node of a finished tree. Every rule asks, so the node keeps the answer."""
    found: list[ast.AST] | None = node.__dict__.get("children")
    if found is None:
        found = node.__dict__["children"] = []
        for name in node._fields:
            part = getattr(node, name, None)
            if type(part) is list:
                found += [item for item in part if isinstance(item, ast.AST)]
            elif name != "ctx" and isinstance(part, ast.AST):
                found.append(part)
    return found


def walk(root: ast.AST) -> list[ast.AST]:
    nodes = [root]
    for node in nodes:
        nodes += children(node)
    return nodes


def within(*roots: ast.AST) -> list[ast.AST]:
    """Every node but those of a block, which is a case of its own."""
    nodes = list(roots)
    for node in nodes:
        nodes += () if isinstance(node, Block) else children(node)
    return nodes


def words(*nodes: ast.AST) -> Words:
    found: list[str] = []
    for node in nodes:
        _spell(node, found)
    return tuple(found)


def _spell(node: ast.AST, found: list[str]) -> None:
    if isinstance(node, ast.Name):
        found.append(node.id)
    elif isinstance(node, ast.Constant):
        found.append(_literal(node.value))
    elif isinstance(node, ast.Attribute):
        _spell(node.value, found)
        found += (".", node.attr)
    elif isinstance(node, ast.Call):
        found += (*words(node.func), "(", *words(*node.args, *node.keywords), ")")
    elif isinstance(node, _OPERATORS):
        found.append(f"<{type(node).__name__}>")
    elif isinstance(node, ast.arg):
        found.append(node.arg)
    elif not isinstance(node, Block):
        for child in children(node):
            _spell(child, found)


def _literal(value: object) -> str:
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case int() | float():
            return number(value)
        case bytes():
            return string(value.decode("latin-1"))
    return string(str(value))


def strings(node: ast.AST) -> list[str]:
    return [word[1:-1] for word in words(node) if is_string(word)]


def dotted(node: ast.AST) -> str:
    """`os.path.join` for that expression, or for a call or an item of it."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(value, attribute):
            return f"{dotted(value)}.{attribute}"
        case ast.Call(func=inner) | ast.Subscript(value=inner):
            return dotted(inner)
    return ""


def last_name(node: ast.AST) -> str:
    return dotted(node).rpartition(".")[2]


def value_of(node: ast.AST, constants: Constants) -> Words | None:
    """The literals of an expression that holds nothing else, as `[1, 2]` and `Decimal("3")` do."""
    match node:
        case ast.Constant():
            return words(node)
        case ast.Name(name):
            return constants.get(name)
        case ast.Call(ast.Name("range"), [ast.Constant(int(start)), ast.Constant(int(stop))]):
            return tuple(map(number, range(start, stop)[:100]))
        case ast.Call(ast.Name("dict"), [], [_, *_] as keywords):
            parts = [part for k in keywords for part in (ast.Constant(k.arg), k.value)]
        case ast.Call(ast.Name() | ast.Attribute(ast.Name()), arguments, keywords):
            parts = [*arguments, *(keyword.value for keyword in keywords)]
            if not parts or not _constructs(node):
                return None
        case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts):
            pass
        case ast.Dict(keys, values):
            parts = [part for pair in zip(keys, values, strict=True) for part in pair if part]
        case _:
            return None
    found: list[str] = []
    for part in parts:
        # The bound stops constants that are built of constants from growing exponentially.
        if (value := value_of(part, constants)) is None or len(found) > 1000:
            return None
        found += value
    return tuple(found)


def _constructs(call: ast.Call) -> bool:
    name = last_name(call)
    return name[:1].isupper() or name in _CONSTRUCTING


def constants_of(tree: ast.AST) -> Constants:
    """The names that are bound once, to a literal."""
    nodes = walk(tree)
    bindings = Counter(n.arg for n in nodes if isinstance(n, ast.arg))
    bindings.update(n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    constants: dict[str, Words] = {}
    for node in nodes:
        for target, value in assignments(node):
            once = isinstance(target, ast.Name) and bindings[target.id] == 1
            if once and (found := value_of(value, constants)):
                constants[dotted(target)] = found
    return constants


def assignments(node: ast.AST) -> list[tuple[ast.expr, ast.expr]]:
    if not isinstance(node, ast.stmt):
        return []
    match node:
        case ast.Assign(targets, value):
            return [(target, value) for target in targets]
        case ast.AnnAssign(target=target, value=ast.expr() as value):
            return [(target, value)]
        case ast.AugAssign(target=target, value=value):
            return [(target, value)]
    return []


def own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a function or a module, without entering its named functions."""
    waiting = children(scope)[::-1]
    while waiting:
        node = waiting.pop()
        yield node
        if not (isinstance(node, Function) and node.name):
            waiting += children(node)[::-1]


def parameters(function: Function | ast.Lambda) -> list[str]:
    return [node.arg for node in children(function.args) if isinstance(node, ast.arg)]


def names_in(*nodes: ast.AST, loaded: bool = False) -> set[str]:
    """`loaded` leaves out the names that are only given a value."""
    names = (found for node in nodes for found in walk(node) if isinstance(found, ast.Name))
    return {name.id for name in names if not (loaded and isinstance(name.ctx, ast.Store))}
