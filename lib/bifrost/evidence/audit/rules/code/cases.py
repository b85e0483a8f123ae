"""Makes a `Case` of each test, group of tests and helper in a tree."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from bifrost.evidence.audit.rules.code.checks import Checker, Idiom, is_never
from bifrost.evidence.audit.rules.code.syntax import (
    Block,
    Function,
    assignments,
    children,
    dotted,
    last_name,
    value_of,
    within,
    words,
)
from bifrost.evidence.audit.rules.model import Case, Datum
from bifrost.evidence.audit.rules.words import literals

Member = Function | ast.ClassDef | Block
_LABEL = re.compile(r"(?i)(test_?)?(name|desc|description|title|label|id|msg|comment|reason)")


@dataclass
class Head:
    """What a language's runner makes of a function, a class or a block."""

    is_test: bool = False
    skips: dict[str, int] = field(default_factory=dict)
    focused: bool = False
    collected: bool = True  # If not, no test within it runs.
    tables: Sequence[ast.AST] = ()  # Its rows of arguments.


@dataclass(frozen=True)
class Runner:
    head: Callable[[Member, Member | None], Head]  # It is also given what holds the member.
    idiom: Idiom
    skip_call: str = "(?!)"
    # Whether a function of the test file can be called in place of the product's.
    can_shadow: bool = True


def fill(case: Case, body: Sequence[ast.AST], checker: Checker, marks: Sequence[ast.AST]) -> Case:
    """`marks` stand outside the body, as decorators do."""
    case.words = list(words(*marks, *body))
    case.checks = list(checker.checks_in(body))
    checked = {word for check in case.checks for word in check.words}
    for node in within(*marks, *body):
        case.data += _data(node, checked)
        for target, value in assignments(node):
            if isinstance(target, ast.Name):
                case.bindings[target.id] = words(value)
    last_check = max((check.line for check in case.checks), default=0)
    if line := next(_early_returns(body, last_check, checker), None):
        case.skips = {"an early return": line} | case.skips
    return case


def _early_returns(block: Sequence[ast.AST], last_check: int, checker: Checker) -> Iterator[int]:
    for node in block:
        if isinstance(node, ast.Return | ast.Continue):
            # One that hands on an error, or follows a branch's own checks, skips nothing.
            hands_on = isinstance(getattr(node, "value", None), ast.Call | ast.Name)
            if node.lineno < last_check and not hands_on:
                yield node.lineno
        elif isinstance(node, ast.If):
            decides = any(checker.idiom(node)) or any(
                c.strength for c in checker.checks_in(node.body)
            )
            yield from () if decides else _early_returns(node.body, last_check, checker)
            yield from _early_returns(node.orelse, last_check, checker)
        elif isinstance(node, ast.stmt | ast.ExceptHandler) and not isinstance(node, Function):
            yield from _early_returns(children(node), last_check, checker)


def is_table(node: ast.AST) -> bool:
    rows = node.values if isinstance(node, ast.Dict) else getattr(node, "elts", [])
    return any(
        isinstance(row, ast.Tuple | ast.List)
        or (isinstance(row, ast.Dict) and not isinstance(node, ast.Dict))
        or last_name(row) in {"param", "Row"}
        for row in rows[:1]
    )


def _data(node: ast.AST, checked: set[str]) -> Iterator[Datum]:
    match node:
        case ast.Call(args=[_, table, *_]) if last_name(node) == "parametrize":
            yield from rows_of(table)
        case ast.Call(keywords=keywords) if last_name(node) == "fixture":
            yield from (row for k in keywords if k.arg == "params" for row in rows_of(k.value))
        case ast.For(iter=table) | ast.Call(ast.Attribute(table, "forEach")):
            yield from rows_of(table)
    for target, value in assignments(node):
        name = last_name(target)
        if is_table(value):
            yield from rows_of(value)
        elif (name in checked or re.search("(?i)expect|want", name)) and (
            values := value_of(value, {})
        ):
            yield Datum(value.lineno, values, is_row=False)


def rows_of(table: ast.AST) -> Iterator[Datum]:
    for row in table.values if isinstance(table, ast.Dict) else getattr(table, "elts", []):
        cells: list[ast.AST] = [row]
        if isinstance(row, ast.Call) and last_name(row) == "param":
            cells = [*row.args]
        elif isinstance(row, ast.Call):
            cells = [*row.args, *(k for k in row.keywords if not _LABEL.fullmatch(k.arg or ""))]
        if values := literals(words(*cells)):
            yield Datum(row.lineno, values, is_row=True)


def read_cases(path: str, tree: ast.Module, runner: Runner, skips: dict[str, int]) -> list[Case]:
    """`skips` keep the whole file from running."""
    reader = _Reader(path, runner, Checker.with_helpers(runner.idiom, tree))
    reader.read(Case(path, path, 1), tree.body, None, Head(skips=skips), {})
    for case in reader.unfocused if reader.focus else ():
        case.skips["a focus on other tests"] = reader.focus
    return reader.cases


class _Reader:
    def __init__(self, path: str, runner: Runner, checker: Checker) -> None:
        self.path, self.runner, self.checker = path, runner, checker
        self.cases: list[Case] = []
        self.unfocused: list[Case] = []
        self.focus = 0

    def read(
        self,
        case: Case,
        body: Sequence[ast.AST],
        owner: Member | None,
        head: Head,
        stand_ins: dict[str, int],
    ) -> None:
        declares = not isinstance(owner, Function | Block)
        members = [_declared(node) if declares else None for node in body]
        own = [node for node, member in zip(body, members, strict=True) if not member]
        inherited = head.skips | self._skips(own)
        case.skips = dict(inherited)
        self.cases.append(fill(case, own, self.checker, head.tables))
        case.data += [row for table in head.tables for row in rows_of(table)]
        case.stand_ins = dict(stand_ins)
        if self.runner.can_shadow:
            case.stand_ins |= {m.name: m.lineno for m in members if isinstance(m, Function)}
        if head.focused:
            self.focus = self.focus or case.line
        elif isinstance(owner, Block):
            self.unfocused.append(case)
        inner: list[tuple[Member, str]] = [(member, "") for member in members if member]
        for member, state in inner + list(_blocks(own, "")):
            new = self.runner.head(member, owner)
            new.collected &= head.collected and state != "dead"
            new.skips = inherited | new.skips
            if state == "conditional" or (state == "dead" and not new.is_test):
                new.skips["a condition"] = member.lineno
            new.focused |= head.focused
            scope, runs = case.name if owner else "", new.is_test and new.collected
            found = Case(self.path, member.name, member.lineno, scope, runs)
            self.read(found, _body_of(member), member, new, case.stand_ins)

    def _skips(self, own: Sequence[ast.AST]) -> dict[str, int]:
        calls = (node for node in within(*own) if isinstance(node, ast.Call))
        skipping = (call for call in calls if re.fullmatch(self.runner.skip_call, dotted(call)))
        return {last_name(call): call.lineno for call in skipping}


def _declared(node: ast.AST) -> Member | None:
    """The function or class that a statement of a module or a class declares."""
    given = [value for target, value in assignments(node) if isinstance(target, ast.Name)]
    found: ast.AST = given[0] if given else node
    return found if isinstance(found, Function | ast.ClassDef) and found.name else None


def _body_of(member: Member) -> Sequence[ast.AST]:
    if not isinstance(member, Block):
        return member.body
    parts = [part.body if isinstance(part, Function) else [part] for part in member.call.args[1:]]
    return [node for part in parts for node in part if not isinstance(node, ast.Dict)]


def _blocks(nodes: Sequence[ast.AST], state: str) -> Iterator[tuple[Block, str]]:
    """The blocks that lie directly in some code, each "dead", "conditional" or neither."""
    for node in nodes:
        if isinstance(node, Block):
            yield node, state
        elif isinstance(node, ast.If | ast.IfExp | ast.BoolOp):
            test, *rest = children(node)[isinstance(node, ast.BoolOp) :]
            inner = "dead" if is_never(test) or state == "dead" else "conditional"
            yield from _blocks(rest, inner)
        else:
            yield from _blocks(children(node), state)
        if isinstance(node, ast.Return):
            state = "dead"
