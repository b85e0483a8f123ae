"""JSON documents, checked against the shipped schemas as they come in."""

import difflib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import fastjsonschema
from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator

from bifrost.base.errors import InvalidFile, NotJson
from bifrost.base.files import open_regular, write_text
from bifrost.base.text import clip

Json = dict[str, Any]

FORMAT = 1
MAX_DEPTH = 64
_COMMENT_MARKS = ("_", "$", "//")
_SHORTEST_STEM = 5

# A wheel carries the schemas inside the package; a checkout keeps them at its top.
_PACKAGE = Path(__file__).resolve().parents[1]
SCHEMAS = next(p for p in (_PACKAGE / "schemas", _PACKAGE.parents[1] / "schemas") if p.is_dir())


@cache
def schema(name: str) -> Json:
    loaded: Json = json.loads((SCHEMAS / f"{name}.schema.json").read_bytes())
    return loaded


def validator_for(described: Json) -> Validator:
    # JSON Schema counts 2.0 as an integer, which range() and slices do not.
    strict = Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, v: type(v) is int)
    made: Validator = validators.extend(Draft202012Validator, type_checker=strict)(described)  # type: ignore[no-untyped-call]
    return made


@cache
def validator(name: str) -> Validator:
    return validator_for(schema(name))


def first_error(checker: Validator, document: Any) -> ValidationError | None:
    found: ValidationError | None = best_match(checker.iter_errors(document))
    return found


def explain(error: ValidationError) -> str:
    """Where a document breaks its schema and how, without quoting a long value whole."""
    place = error.json_path.removeprefix("$").removeprefix(".")
    problem = error.message.replace(repr(error.instance), clip(repr(error.instance), 80))
    if error.validator in ("maxLength", "maxItems"):
        problem += f" (the limit is {error.validator_value})"
    return f"{place}: {problem}." if place else f"{problem}."


def misspelling(keys: Iterable[str], known: Iterable[str]) -> str | None:
    """A sentence on the first key that looks like a slip for a known one.

    Other unknown keys are ignored, as they always were. A slip is not, because ignoring
    `sandbx` or `verify_command` would silently switch off what the writer asked for.
    """
    names, given = set(known), dict.fromkeys(keys)
    folded = {_fold(name): name for name in sorted(names)}
    for key in given:
        if key not in names and not key.startswith(_COMMENT_MARKS):
            slip = _fold(key[:100])
            # Such as `workspace` in place of `workspaceRoot`.
            longer = [f for f in folded if f.startswith(slip) and folded[f] not in given]
            close = difflib.get_close_matches(slip, folded, n=1, cutoff=0.85)
            for match in close or (longer if len(slip) >= _SHORTEST_STEM else ()):
                return f"{key!r} is not known; did you mean {folded[match]!r}?"
    return None


def _fold(key: str) -> str:
    return re.sub(r"[-_ ]", "", key).lower()


def parse(path: Path, limit: int = -1) -> Any:
    """A file's JSON value. `limit` bounds the bytes of a file that a person wrote."""
    with open_regular(path) as file:
        data = file.read(limit + 1 if limit >= 0 else -1)
    if 0 <= limit < len(data):
        raise InvalidFile(f"{path} is over the limit of {limit:,} bytes.", "Make it smaller.")
    try:
        return json.loads(data) if limit < 0 else _as_people_write_it(path, data)
    except json.JSONDecodeError as raised:
        error = _at_trailing_comma(raised)
        place = f"line {error.lineno}, column {error.colno}"
        raise NotJson(
            f"{path} is not valid JSON at {place}: {error.msg}.", _likely_fix(error)
        ) from None
    except UnicodeDecodeError as error:
        raise NotJson(f"{path} is not UTF-8 at byte {error.start}.", "Save it as UTF-8.") from None
    except (RecursionError, ValueError):
        raise InvalidFile(
            f"{path} is nested too deeply (the limit is {MAX_DEPTH} levels), "
            "or holds too long a number.",
            "Simplify it.",
        ) from None


def _as_people_write_it(path: Path, data: bytes) -> Any:
    # PowerShell and spreadsheets write 60 as 60.0.
    value = json.loads(
        data,
        parse_float=lambda s: int(n) if (n := float(s)).is_integer() else n,
        parse_constant=partial(_refuse_constant, path),
        object_pairs_hook=partial(_without_repeats, path),
    )
    level = [value]
    for _ in range(MAX_DEPTH):
        nests = (
            v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list)
        )
        level = [child for nest in nests for child in nest]
    if level:
        raise RecursionError
    return value


def _refuse_constant(path: Path, name: str) -> None:
    raise InvalidFile(f"{path} holds {name}, which is no number in JSON.", "Write a number there.")


def _without_repeats(path: Path, pairs: list[tuple[str, Any]]) -> Json:
    found: Json = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value and not key.startswith(_COMMENT_MARKS):
            raise InvalidFile(f"{path} gives {clip(key, 80)!r} two values.", "Remove one of them.")
    return found


def _at_trailing_comma(error: json.JSONDecodeError) -> json.JSONDecodeError:
    """Before 3.13, Python blames the bracket after such a comma, which may be lines away."""
    before = error.doc[: error.pos].rstrip()
    if before.endswith(",") and error.doc.startswith(("}", "]"), error.pos):
        return json.JSONDecodeError("Illegal trailing comma", error.doc, len(before) - 1)
    return error


def _likely_fix(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :]
    if not error.doc.strip():
        return "The file is empty."
    if "trailing comma" in error.msg:
        return "Remove the trailing comma."
    if rest.startswith("```"):
        return "Remove the Markdown fence around it."
    if rest.startswith(("//", "/*", "#")):
        return "Remove the comment: JSON has none."
    if "escape" in error.msg:
        return "Write each backslash twice, or use / in paths."
    if rest.startswith(("'", "“", "”", "‘")):
        return 'Use straight double quotes (").'
    return "Correct it there."


def check(document: Any, name: str, path: Path) -> Json:
    if error := first_error(validator(name), document):
        raise InvalidFile(
            f"{path} is not valid: {explain(error)}", f"schemas/{name}.schema.json describes it."
        )
    checked: Json = document
    return checked


@cache
def _compiled(name: str) -> Callable[[object], Json]:
    compiled: Callable[[object], Json] = fastjsonschema.compile(schema(name), use_default=False)
    return compiled


def load(path: Path, name: str) -> Json:
    """A stored document. jsonschema is 25 times slower, so it only explains what is wrong."""
    document = parse(path)
    try:
        return _compiled(name)(document)
    except fastjsonschema.JsonSchemaValueException:
        return check(document, name, path)


def save(path: Path, document: Mapping[str, object]) -> None:
    """Store a document, indented so that `cat` shows it well."""
    text = json.dumps({"format": FORMAT, **document}, indent=2, ensure_ascii=False)
    write_text(path, text + "\n")
