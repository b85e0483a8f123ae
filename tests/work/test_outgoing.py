"""A secret that is coloured, cut or misplaced leaves through no exit."""

import json
import re
import subprocess
import sys

import pytest

from bifrost.base.text import clip, end_of
from bifrost.guard.redact import MARK, Redactor
from bifrost.work.outgoing import redacted, redactor_for
from cli.cases import SECRET, submit
from server.dashboard.served import Dashboard, page_of
from support.world import until, write

KNOWN = "purple-monkey-dishwasher"
CODES = {
    "grep": ("\x1b[01;31m\x1b[K", "\x1b[m\x1b[K"),
    "tput": ("\x1b[1m", "\x1b(B\x1b[m"),
    "true colour": ("\x1b[38;2;255;255;255;48;2;100;100;100m", "\x1b[0m"),
    "colons": ("\x1b[38:5:196m", "\x1b[39m"),
    "link": ("\x1b]8;;file:///a\x1b\\", "\x1b]8;;\x07"),
    "in JSON": ("\\u001b[31m", "\\u001b[0m"),
    "spelt out": ("\\x1b[31m", "\\x1b[0m"),
    "tput under tmux": ("\x1b[1m\x0e", "\x1b[m\x0f"),
    "tput under tmux, in JSON": ("\\u001b[1m", "\\u001b[m\\u000f"),
    "octal": ("\\033[31m", "\\033[m\\017"),
    "a shell's": ("\\e[31m", "\\E[0m"),
    "cat -v": ("^[[31m", "^[[m^O"),
    "pytest's JUnit": ("#x1B[31m", "#x1B[0m"),
    "XML": ("&#x1b;[31m", "&#27;[0m"),
    "Rust": ("\\u{1b}[31m", "\\u{1b}[0m"),
}


def coloured(text, start, end, codes=CODES["grep"]):
    return text[:start] + codes[0] + text[start:end] + codes[1] + text[end:]


@pytest.mark.parametrize("codes", CODES.values(), ids=CODES)
@pytest.mark.parametrize("secret", [SECRET, KNOWN], ids=["by its form", "known"])
def test_a_colour_anywhere_in_a_secret_does_not_hide_it(secret, codes):
    for start in range(1, len(secret) - 2):
        text = f"a {codes[0]}b{codes[1]} {coloured(secret, start, start + 2, codes)} c"
        assert Redactor([KNOWN]).redact(text)[0] == f"a {codes[0]}b{codes[1]} {MARK} c"


@pytest.mark.slow
def test_no_output_shows_a_token_that_grep_has_coloured(world, client):
    world.configure(notifyCommand="sh -c 'cat > partial; mv partial told.json'")
    write(world.root, {"found": f"key: {coloured(SECRET, 0, 3)}\n"})
    found = world.root / "found"
    script = f"cat {found}; cat {found} >&2; cp {found} notes.txt; echo All tests pass."
    task = submit(world, script, "--verify", *world.allow(f"cat {found}"))
    world.drain()
    told = world.config.with_name("told.json")
    until(told.exists)
    tools = ("get_task_summary", "get_result", "get_result_json", "get_diff", "get_test_log")
    commands = (["tail"], ["tail", "--json"], ["diff"], ["diff", "--findings"], ["show", "--json"])

    outputs = {
        **{tool: json.dumps(client.call(tool, task_id=task.id)) for tool in tools},
        **{" ".join(c): world.script("bifrost", *c, task.id).stdout for c in commands},
        "verify": world.script("bifrost-verify", task.id).stdout,
        "page": re.sub("<[^>]*>", "", Dashboard(world).request(page_of(task)).text),
        "notifier": told.read_text(),
    }

    assert [name for name, text in outputs.items() if SECRET[4:] in text] == []
    assert [name for name, text in outputs.items() if MARK not in text] == []


@pytest.mark.parametrize("cut", [clip, end_of])
@pytest.mark.parametrize(
    "form", ["key {} ok", "密钥是{}。好", "at https://me:{}@db/x y", '"k":"{}"']
)
@pytest.mark.parametrize("secret", [SECRET, KNOWN, coloured(SECRET, 20, 22)])
def test_no_cut_leaves_a_part_of_a_secret(secret, form, cut):
    text = form.format(secret)
    for length in range(1, len(text)):
        short = cut(text, length)
        shown = Redactor([KNOWN]).redact(short)[0]
        assert len(short) <= length and secret[:4] not in shown and secret[-4:] not in shown


@pytest.mark.slow
def test_a_secret_at_the_end_of_a_shortened_finding_is_not_shown(world, client):
    # One of them lies across the cut, wherever that falls.
    task = world.run(f"echo {f'{SECRET} ' * 12} >&2; exit 1")

    shown = [client.call(tool, task_id=task.id) for tool in ("get_task_summary", "audit_task")]
    shown += [world.script("bifrost", "show", task.id, status=None).stdout]

    assert all(MARK in str(text) and SECRET[:5] not in str(text) for text in shown), shown


@pytest.mark.parametrize("runner", ["pytest -q -p no:cacheprovider", "unittest"])
def test_a_token_that_the_runner_has_shortened_is_hidden(tmp_path, runner):
    token, known = "ghp_" + "k3Zq9Xw2Lm7Pv5Rt8Yb4Nc6Hd1Jf0Gs3Ae9U", KNOWN * 4
    lines = [f"assert {value!r} == 'other'" for value in (token, known)]
    lines = lines if "pytest" in runner else [f"self.assertEqual({known!r}, {known + '!'!r})"]
    tests = "".join(f"    def test_{n}(self): {line}\n" for n, line in enumerate(lines))
    write(tmp_path, {"test_a.py": f"import unittest\nclass T(unittest.TestCase):\n{tests}"})
    argv = [sys.executable, "-m", *runner.split()]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, env={})
    said = done.stdout + done.stderr

    shown = Redactor([known]).redact(f"{said} Well...that is 12345678...90123456")[0]

    assert re.search(r"\w(\.\.\.|\[\d+ chars\])[\w-]", said), said
    assert not any(part in shown for part in (token[4:10], token[-8:], "dishwasher"))
    assert shown.endswith("Well...that is 12345678...90123456")


def test_a_secret_in_a_key_is_hidden_and_its_neighbour_is_kept():
    outcomes = {f"test[{SECRET}]": "passed", f"test[{KNOWN}]": "failed"}

    assert redacted({"some_field": outcomes}, Redactor([KNOWN, "some_field"])) == {
        "some_field": {f"test[{MARK}]": "passed", f"test[{MARK}] (2)": "failed"}
    }


@pytest.mark.parametrize("word", ["postgres", "password", "example", "Development", "rabbitmq"])
def test_a_password_that_is_an_ordinary_word_is_hidden_only_as_a_password(word, monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", word)
    monkeypatch.setenv("OTHER_PASSWORD", "xkqjzvwpa")
    code = f"import {word}  # see db/{word}/init.sql"

    assert redacted(f"{code} xkqjzvwpa", redactor_for(None)) == f"{code} {MARK}"
    assert "postgres" not in redacted("PGPASSWORD=postgres", redactor_for(None))


@pytest.mark.parametrize("bug", ["1 / 0", "report_bug(error)"], ids=["uncaught", "caught"])
def test_the_traceback_of_a_bug_is_redacted(bug, world):
    program = f"""
from bifrost.base.errors import report_bug
from bifrost.cli import script
def job(_):
    try:
        raise ValueError("{SECRET}")
    except ValueError as error:
        {bug}
script.run(script.parser_for("any", ""), [], job)
"""
    done = subprocess.run([sys.executable, "-c", program], env=world.env, capture_output=True)

    assert b"Traceback" in done.stderr and f"ValueError: {MARK}".encode() in done.stderr
