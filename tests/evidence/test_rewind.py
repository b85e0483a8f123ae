"""Taking one change out of a text that was edited again."""

import pytest

from bifrost.evidence.rewind import text_without


@pytest.mark.parametrize(
    ("old", "new", "now", "expected"),
    [
        ("abc", "aXc", "aXM", "abM"),
        ("abc", "aXYc", "MaXYMc", "MabMc"),
        ("abc", "ac", "acM", "abcM"),
        ("abc", "bc", "bcM", "abcM"),
        ("abc", "ac", "abcM", "abcM"),
        ("abc", "aXc", "aMc", "aMc"),
        ("abcd", "aXYd", "aXMd", "abMd"),
        ("", "XY", "XMY", "M"),
        ("abc", "cab", "cabM", "abcM"),
        ("a\0", "X\0", "X\0M", "X\0M"),
    ],
)
def test_the_change_goes_and_the_later_edit_stays(old, new, now, expected):
    *texts, result = (
        "".join(f"{c}\n" for c in text).encode() for text in (old, new, now, expected)
    )

    assert text_without(*texts) == result
