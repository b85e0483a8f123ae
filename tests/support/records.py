"""A record's type as a JSON schema, to compare with a shipped one or to check a reply by."""

import dataclasses
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


def schema_of(kind):
    origin, args = get_origin(kind), get_args(kind)
    if is_typeddict(kind) or dataclasses.is_dataclass(kind):
        return {
            "type": "object",
            "properties": {name: schema_of(t) for name, t in get_type_hints(kind).items()},
            "required": sorted(getattr(kind, "__required_keys__", ())),
            "additionalProperties": False,
        }
    if origin is Literal:
        return {"enum": list(args)}
    if origin in (Union, UnionType):
        return {"anyOf": [schema_of(arg) for arg in args]}
    if origin is list:
        return {"type": "array", "items": schema_of(args[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": schema_of(args[1])}
    return {} if kind is object else {"type": _SCALARS[kind]}


def facts(schema, place="$", shared=None):
    """What a schema says of the shape of its values, as a set of lines. Bounds are left out."""
    shared = schema.get("$defs", shared)
    schema = shared[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    found = {line for choice in schema.get("anyOf", ()) for line in facts(choice, place, shared)}
    if "enum" in schema or "const" in schema:
        values = schema["enum"] if "enum" in schema else [schema["const"]]
        return {f"{place} may be {'null' if value is None else repr(value)}" for value in values}
    kinds = schema.get("type", [])
    found |= {f"{place} may be {kind}" for kind in ([kinds] if isinstance(kinds, str) else kinds)}
    found |= {f"{place}.{name} is required" for name in schema.get("required", ())}
    inner = {
        **{f".{name}": child for name, child in schema.get("properties", {}).items()},
        "[]": schema.get("items"),
        ".*": schema.get("additionalProperties"),
    }
    found |= {
        line
        for step, child in inner.items()
        if child
        for line in facts(child, place + step, shared)
    }
    # Saving a record adds its format.
    return {line for line in found if not line.split()[0].endswith(".format")}
