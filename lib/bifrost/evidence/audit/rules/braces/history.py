"""JavaScript, Go or Rust product code that answers by how often it has been called."""

import re
from collections.abc import Iterator

from bifrost.evidence.audit.rules import suspects
from bifrost.evidence.audit.rules.braces.choices import given
from bifrost.evidence.audit.rules.braces.code import Code, Function
from bifrost.evidence.audit.rules.model import Signal
from bifrost.evidence.audit.rules.words import is_name, is_string, literals


def history_signals(code: Code) -> Iterator[tuple[int, Signal]]:
    """A tally that outlives a call, and picks its result. A cache or an id counter never does."""
    lasting = _lasting_names(code)
    advancing = (
        r"(?:([\w$]+) (?:\+\+|--|[-+^]= \d+|= ! \1|= \1 \+ 1"
        r"|= true|= false|\. (?:fetch_add|Add|swap) \(|\. push \(|= append \()"
        r"|(?:\+\+|--) (?:[\w$]+ \. )?([\w$]+))"
    )
    seen: set[tuple[Function, str]] = set()
    for at, found in code.find(advancing):
        name, function = found[1] or found[2], code.function_at(at)
        if not function or (function, name) in seen or len(seen) > 200:
            continue
        owner = code[at - 2] if code[at - 1] == "." else code[at + 1]
        counts_calls = owner == function.name or re.search("(?i)calls|call_?count|invoc", name)
        holder = owner if code[at - 1] == "." else name
        if lasting.get(holder, function.body.start) not in function.body or counts_calls:
            seen.add((function, name))
            is_flag, is_list = code[at + 2] in {"true", "false"}, code[at + 2] in {"push", "append"}
            steered = None if is_list else _steered_by(code, function, name, is_flag)
            if steered := steered or (
                None if is_flag else _mixed_in(code, function, name, is_list)
            ):
                yield steered, suspects.call_history_used(code.line(steered), function.name)
    prepared = {
        name
        for name, span in code.bindings
        if name in lasting and "[" in code.text(span[:4]) and literals(code.text(span[:9]))
    }
    for at, found in code.find(r"([\w$]+) (?:\. (?:shift|pop|next|splice) \(|= \1 \[ 1 : \])"):
        function = code.function_at(at)
        if function and found[1] in prepared and lasting[found[1]] not in function.body:
            yield at, suspects.call_history_used(code.line(at), found[1])


def _lasting_names(code: Code) -> dict[str, int]:
    """The variables that outlive a call, with the place of each; a Rust static has none."""
    found = {
        match[1]: at
        for at, match in code.find(r"(?:let|var|const) ([\w$]+)")
        if code.parent[at] < 0 or code.function_at(at) is None
    }
    return found | {match[1]: -1 for _, match in code.find(r"static (?:mut )?(\w+)")}


def _mixed_in(code: Code, function: Function, tally: str, is_list: bool) -> int | None:
    """The place at which a count of calls and the arguments go into one computed result."""
    given = set(filter(is_name, code.text(function.parameters)))
    count = re.escape(tally)
    count = rf"{count} \. length|len \( {count} \)" if is_list else count
    for at in function.body[:2000]:
        if code[at] not in {"return", "=", ":=", "+=", "-="} or code[at - 1] == tally:
            continue
        spelt = code.text(code.expression(at + 1, {";"})[:100])
        if given.isdisjoint(spelt):
            continue
        # A label such as "job-3", or a record with an id, is meant to differ each time.
        labels = any(map(is_string, spelt)) or "{" in spelt
        computes = {"+", "-", "*", "%", "?", "max", "min"} & set(spelt)
        if computes and not labels and re.search(f" (?:{count}) ", f" {' '.join(spelt)} "):
            return at
        given.add(code[at - 1])
    return None


def _steered_by(code: Code, function: Function, tally: str, is_flag: bool) -> int | None:
    tallies = {tally}
    for at in function.body:
        word = code[at]
        if word in {"=", ":="} and tallies & set(code.text(code.expression(at + 1))):
            tallies.add(code[at - 1])
        elif word == "if":
            condition, body = code.branch(at)
            result = code.text(body)
            answers = code.value(body) or ("return" in result and result[-1] != "return")
            answers = answers and result[-2:] != ("return", ";")
            # A flag that guards a set-up is followed by the same result either way.
            answers = answers and (not is_flag or tally in result or given(code, body))
            if answers and tallies & set(code.text(condition)):
                return at
        elif word in {"?", "["} and not is_flag:
            chooser = code.operand_before(at, {"return", "="}) if word == "?" else code.inside(at)
            returned = code[code.operand_before(at, {"return", "=>"}).start - 1] in {"return", "=>"}
            if returned and tallies & set(code.text(chooser)):
                return at
    return None
