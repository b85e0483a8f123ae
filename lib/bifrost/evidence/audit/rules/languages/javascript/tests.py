"""The tests of node:test, jest, vitest, mocha, tap and their like."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from bifrost.evidence.audit.rules.code.cases import Head, Member, Runner, read_cases
from bifrost.evidence.audit.rules.code.checks import assertion, chain_of, guard
from bifrost.evidence.audit.rules.code.syntax import Block, Function, dotted, last_name, words
from bifrost.evidence.audit.rules.model import Case, Check, Strength
from bifrost.evidence.roles import is_test

_SKIPPING = {"skip", "todo", "failing", "fails", "fixme", "skipIf", "runIf", "expectFailure"}
_ASSERTING = re.compile(
    r"(assert|strict|t|tt|st|s2t)(\.(assert|strict))?\.\w+"
    r"|assert\w*|ok|(notS|s|deepS)trictEqual|(deepE|e)qual|throws|rejects"
)
_NOT_CHECKS = re.compile(
    r"test|plan|end|skip|todo|only|comment|diagnostic|log|teardown|after.*|before.*|set.*|run.*"
)
_EXPECT = r"expect(\.soft|\.poll)?"


def cases(path: str, tree: ast.Module) -> list[Case]:
    if not is_test(path):
        return []
    # A function of the file's own that is called `test` may run nothing.
    own = [getattr(node, "value", node) for node in tree.body]
    idle = {f.name for f in own if isinstance(f, Function) and not {"test", "it"} & set(words(f))}
    runner = Runner(
        lambda member, _: _head(member, idle),
        _checks,
        skip_call=r"(t|tt|self|ctx|context|test)\.(skip|todo)",
    )
    return read_cases(path, tree, runner, {})


def _head(member: Member, idle: set[str]) -> Head:
    if not isinstance(member, Block):
        return Head()
    names = dotted(member.call).split(".")
    for options in member.call.args[1:]:
        if isinstance(options, ast.Dict):
            pairs = zip(options.keys, options.values, strict=True)
            names += [words(k)[0].strip('"') for k, v in pairs if k and words(v) != ("false",)]
    how = _SKIPPING.intersection(names) | ({names[0]} if names[0].startswith("x") else set())
    is_table = isinstance(member.call.func, ast.Call) and {"each", "for"} & set(names)
    return Head(
        is_test=not re.search("describe|suite|context", dotted(member.call)),
        skips=dict.fromkeys(how, member.lineno),
        focused="only" in names or names[0].startswith("f"),
        collected=names[0] not in idle,
        tables=getattr(member.call.func, "args", ()) if is_table else (),
    )


def _checks(node: ast.AST) -> Iterator[Check]:
    match node:
        case ast.If():
            yield from guard(node, lambda s: isinstance(s, ast.Raise) or last_name(s) == "exit")
        case ast.Expr(ast.Call() as call) if {"rejects", "resolves"} & set(dotted(call).split(".")):
            # Nothing waits for its promise.
            yield from (replace(check, conditional=True) for check in _checks(call))
        case ast.Call() | ast.Attribute() if chain := chain_of(node, _EXPECT):
            yield from _expectation(node, *chain)
        case ast.Call(ast.Attribute(ast.Call() as request, "expect"), arguments):
            # Each link of supertest's chain.
            yield from _checks(request)
            given = [part for part in arguments if not isinstance(part, Function)]
            yield Check(node.func.end_lineno or node.lineno, ("response",), words(*given))
        case ast.Call(ast.Name() | ast.Attribute(ast.Name() | ast.Attribute()), arguments):
            if _ASSERTING.fullmatch(dotted(node)) and not _NOT_CHECKS.fullmatch(last_name(node)):
                yield from assertion(node, last_name(node), arguments)


def _expectation(node: ast.expr, subject: ast.Call, chain: list[str]) -> Iterator[Check]:
    is_called = isinstance(node, ast.Call)
    if not chain or (not is_called and re.match("to[A-Z]", chain[-1])):
        yield Check(node.lineno, words(*subject.args), (), Strength.VACUOUS)
    else:
        method = "not" * ("not" in chain) + re.sub("^to(?=[A-Z])", "", chain[-1])
        call = node if isinstance(node, ast.Call) else subject
        yield from assertion(call, method, [*subject.args[:1], *(call.args if is_called else ())])
