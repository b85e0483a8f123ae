"""Loading a stored document refuses the damage that jsonschema refuses."""

import json
import random

from bifrost.base import documents
from bifrost.base.errors import InvalidFile
from bifrost.spool.layout import schema_of

ODD_VALUES = [None, True, False, 0, 1, 1.5, -1, 10**6, "", "x", "\0", [], [1], ["x"] * 101, {}]
MISSING = object()


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    for key in list(keys):
        yield value, key
        yield from places(value[key])


def loads(document, name, path):
    path.write_text(json.dumps(document))
    try:
        return documents.load(path, name) == document
    except InvalidFile:
        return False


def test_it_accepts_real_documents_and_no_damage_that_jsonschema_refuses(lunch, tmp_path):
    chance, verdicts, copy = random.Random(9), set(), tmp_path / "copy.json"
    for path in sorted(lunch.cheat.path.glob("*.json")):
        name = schema_of(path.name)
        assert loads(json.loads(path.read_text()), name, copy), path
        for _ in range(60):
            document = json.loads(path.read_text())
            holder, key = chance.choice(list(places(document)))
            holder[key] = chance.choice([*ODD_VALUES, MISSING])
            if holder[key] is MISSING:
                del holder[key]
            verdict = loads(document, name, copy)
            assert verdict == documents.validator(name).is_valid(document), (path, key, holder)
            verdicts.add(verdict)
    assert verdicts == {True, False}
