"""All that the rules need of one JavaScript, TypeScript, Go or Rust file."""

from bifrost.evidence.audit.rules import suspects
from bifrost.evidence.audit.rules.braces import Language
from bifrost.evidence.audit.rules.braces.cases import attributes_of, read_cases
from bifrost.evidence.audit.rules.braces.choices import read_choices
from bifrost.evidence.audit.rules.braces.code import Code
from bifrost.evidence.audit.rules.braces.equality import kinds_of_equality
from bifrost.evidence.audit.rules.braces.gaming import gaming_signals
from bifrost.evidence.audit.rules.braces.harness import harness_signals
from bifrost.evidence.audit.rules.braces.values import read_values
from bifrost.evidence.audit.rules.model import Reading, Routine, Signal
from bifrost.evidence.audit.rules.words import called, is_name, prose
from bifrost.evidence.roles import is_test, steers_tests


def read(path: str, text: str, language: Language, cases_only: bool) -> Reading:
    code, reading = Code(text, language), Reading()
    if not code.words:
        return reading
    inline = _inline_tests(code) if language == "rust" else set()
    if is_test(path) or inline:
        reading.cases = read_cases(path, text, code, None if is_test(path) else inline)
    if cases_only:
        return reading
    reading.signals += harness_signals(path, code)
    if not steers_tests(path):
        reading.choices += [choice for at, choice in read_choices(code) if at not in inline]
        reading.signals += [signal for at, signal in gaming_signals(code) if at not in inline]
        reading += kinds_of_equality(code)
        reading.values = [value for at, value in read_values(code) if at not in inline]
        reading.prose = prose(word for at, word in enumerate(code.words) if at not in inline)
        for function in code.functions:
            listed = function.parameters  # An arrow function's brackets are among these.
            listed = code.inside(listed.start) if code[listed.start] == "(" else listed
            if function.name and function.start not in inline:
                reading.parameters[function.name] = len(code.split(listed))
                taken, line = (*filter(is_name, code.text(listed)),), code.line(function.start)
                routine = Routine(function.name, line, taken, code.text(function.body))
                reading.routines.append(routine)
            reading.calls.setdefault(function.name, set()).update(called(code.text(function.body)))
    for at in code.places(r"# \[ cfg \( test \) \] (?:pub )?(?:mod \w+ ;|\{|return|if|let)"):
        if code[at + 7] in {"mod", "pub"}:
            detail = "A module of tests is no longer part of the crate."
            module = code[code.seek(at, {";"}) - 1]
            reading.safeguards.append(Signal("test_not_collected", code.line(at), detail, module))
        elif at not in inline:
            reading.signals.append(suspects.runner_detected(code.line(at), "#[cfg(test)]"))
    return reading


def _inline_tests(code: Code) -> set[int]:
    """The words of the tests that a Rust file holds beside the product."""
    items = [(at, code.inside(at + 2)) for at in code.places(r"mod \w+ \{")]
    items += [(function.start, function.body) for function in code.functions]
    found: set[int] = set()
    for start, body in items:
        attributes = [code.text(attribute) for attribute in attributes_of(code, start)]
        is_module = code[start] == "mod"
        marked = any("test" in words and "not" not in words for words in attributes)
        if marked or (is_module and code[start + 1] in {"test", "tests"}):
            found.update(range(start, body.stop + 1))
    return found
