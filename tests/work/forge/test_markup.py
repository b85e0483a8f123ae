"""What an agent or a stranger wrote does nothing on a code host, as a Markdown parser reads it."""

import re

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bifrost.work.forge import markup

PIECES = [
    *(
        "@all",
        "#12",
        "GH-12",
        "fixes ",
        "/merge",
        "<img src=x>",
        "<!--",
        "-->",
        "&#64;",
        "&commat;",
    ),
    *("![a](http://x.invalid/a)", "[a]", "(b)", ": c", "http://x.invalid", "www.x.invalid", "all"),
    *(
        "`",
        "``",
        "```",
        "~~~",
        "\\",
        "|",
        "-",
        "- ",
        "> ",
        "*",
        "_",
        " ",
        "    ",
        "\n",
        "\n\n",
        "@",
    ),
]
PARSER = MarkdownIt("commonmark").enable("table")


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_prose_pings_closes_loads_and_hides_nothing(text):
    shown = markup.prose(text)

    *blocks, _, last, _ = PARSER.parse(f"{shown}\n\nThe verdict")
    tokens = [each for block in blocks for each in (block, *(block.children or ()))]
    assert last.content == "The verdict"
    assert not {t.type for t in tokens} & {"html_block", "html_inline", "image", "link_open"}
    active = r"(?<![^\W_])(@\w|GH-\d|http://\w|www\.\w)|#\d"
    assert not [t.content for t in tokens if t.type == "text" and re.search(active, t.content)]
    assert not markup.CLOSED.search(shown)
    assert not re.search(r"^/merge(\s|$)", shown, re.M)


def test_a_title_or_a_commits_message_pings_closes_and_skips_nothing():
    text = "[CI skip] `@cache` for me@example.invalid, `@all. Fixes:#3, closes GL-4, fixture#5"
    assert markup.plain(text) == (
        "(CI skip) `@cache` for me@example.invalid, `@ all. "
        "Fixes the issue #3, closes the issue GL-4, fixture#5"
    )


def test_ordinary_markdown_is_kept():
    text = "It **adds** `a < b`, for me@example.invalid.\n\n- One\n- Two\n\n```\n@property\n```"
    assert markup.prose(text) == text


def test_a_description_with_no_template_is_brought_up_to_date_in_place():
    first = markup.filled("", "Why.", "- pass")
    assert re.sub(r"<!--.*-->\n*", "", first) == "Why.\n\n## Checks\n\n- pass\n\n"
    assert markup.filled(f"Mine.\n{first}", "New \\1.", "- pass") == (
        f"Mine.\n{first}".replace("Why.", "New \\1.")
    )
