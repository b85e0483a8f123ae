import json
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bifrost.base.errors import BifrostError
from bifrost.guard.excerpt import MARGIN, read_page, read_tail
from bifrost.guard.redact import MARK, Redactor
from guard.fakes import noise, pem, provider_keys

KNOWN = "known plain words"
REDACTOR = Redactor([KNOWN])
KEY = provider_keys()["GitHub"]
SECRETS = [KEY, KNOWN, pem(count=2), f"DB_PASSWORD={noise(14)}", f"ftp://ann:{noise(9)}@host"]
LOGS = st.lists(
    st.sampled_from([*map(str.encode, [*SECRETS, "語😀", '"\\\x01', "\n", "\r\n"]), b"\xff\xe8"]),
    max_size=8,
).map(b" ".join)
seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def pages(data, budget):
    offset = 0
    while offset is not None:
        page = read_page(BytesIO(data), offset, budget, REDACTOR)
        yield page.text
        offset = page.next_offset


def whole(data):
    return REDACTOR.redact(data.decode(errors="replace"))[0]


def size_in_json(text):
    return len(json.dumps(text, ensure_ascii=False).encode())


@seeded
@given(LOGS, st.integers(12, 90))
def test_pages_fit_their_budget_and_join_to_the_redacted_file(data, budget):
    texts = list(pages(data, budget))
    assert "".join(texts) == whole(data)
    assert max(map(size_in_json, texts)) <= budget


@seeded
@given(LOGS, st.integers(1, 6), st.integers(12, 200))
def test_a_tail_fits_its_budget_and_ends_the_redacted_file(data, lines, budget):
    tail = read_tail(BytesIO(data), lines, budget, REDACTOR).text
    assert whole(data).endswith(tail)
    assert size_in_json(tail) <= budget
    assert tail.removesuffix("\n").count("\n") < lines
    assert bool(tail) == bool(data)


@pytest.mark.parametrize("secret", [KEY, KNOWN, pem(count=2)], ids=["key", "known", "pem"])
def test_a_page_that_starts_anywhere_in_a_secret_shows_only_its_mark(secret):
    file = BytesIO(f"a {secret} z".encode())
    texts = {read_page(file, 2 + skip, 999, REDACTOR).text for skip in range(len(secret))}
    assert texts == {f"{MARK} z"}


def test_a_tail_that_starts_inside_a_private_key_shows_only_its_mark():
    tail = read_tail(BytesIO(f"start\n{pem()}\nend\n".encode()), 5, 999, REDACTOR)
    assert (tail.text, tail.categories) == (f"{MARK}\nend\n", ["private_key"])


def test_a_file_larger_than_any_window_is_redacted_like_a_small_one():
    data = f"{'語' * 301} {KEY}\n{pem()}\n".encode() * 70
    assert len(data) > 2 * MARGIN
    assert "".join(pages(data, 19_000)) == whole(data)
    assert read_tail(BytesIO(data), 10**6, 10**6, REDACTOR).text == whole(data)


def test_a_tail_of_a_huge_file_reads_only_its_end(tmp_path):
    with (tmp_path / "log").open("w+b") as file:
        file.seek(2**36)
        file.write(b"\none\ntwo\nthree\n")
        assert read_tail(file, 2, 999, REDACTOR).text == "two\nthree\n"


def test_a_budget_too_small_for_one_character_still_moves_on():
    assert list(pages("語語".encode(), 1)) == ["語", "語"]


@pytest.mark.parametrize("offset", [-1, 4])
def test_an_offset_outside_the_file_is_explained(offset):
    with pytest.raises(BifrostError, match="has 3 bytes"):
        read_page(BytesIO(b"abc"), offset, 99, REDACTOR)
