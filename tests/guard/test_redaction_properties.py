from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bifrost.guard.redact import MARK, Redactor
from guard.fakes import noise, pem, provider_keys
from guard.hostile import HOSTILE

KEYS = list(provider_keys().values())
FRAGMENTS = [
    *("password", "API_TOKEN", "Bearer ", "cookie: a=", "://ann:", "@host", "sk-", "eyJ", MARK),
    *"=:\"'\\ \n;,.",
    *("\\n", "\\u0041", "\x1b[0m", "\ud800", noise(12), KEYS[0], pem(count=1)),
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=12).map("".join)
seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


@seeded
@given(TEXTS)
def test_spans_are_in_order_and_redacting_twice_changes_nothing_more(text):
    edges = [edge for span in Redactor().spans(text) for edge in span[:2]]
    assert all(low <= high for low, high in pairwise([0, *edges, len(text)]))
    once, _ = Redactor().redact(text)
    assert Redactor().redact(once)[0] == once


@seeded
@given(TEXTS, st.sampled_from(KEYS), TEXTS)
def test_no_surrounding_text_lets_a_key_through(before, key, after):
    assert key[-16:] not in Redactor().redact(f"{before} {key} {after}")[0]


@seeded
@given(TEXTS, st.text("xyz'\"\\é$1", min_size=6, max_size=20), TEXTS)
def test_no_surrounding_text_lets_a_known_value_through(before, value, after):
    assert value not in Redactor([value]).redact(before + value + after)[0]


@pytest.mark.parametrize("shape", HOSTILE)
def test_a_key_after_hostile_text_is_still_found(shape):
    text, _ = Redactor().redact(f"{HOSTILE[shape](25_000)}\n{KEYS[0]}")
    assert text.endswith(MARK)
