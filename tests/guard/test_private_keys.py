import base64
import json

import pytest

from bifrost.guard.redact import MARK, Redactor
from guard.fakes import pem, pem_lines

redact = Redactor().redact


@pytest.mark.parametrize("kind", ["", "RSA ", "EC ", "OPENSSH ", "ENCRYPTED "])
def test_a_private_key_becomes_one_mark(kind):
    text = f"before\n{pem(kind + 'PRIVATE KEY')}\nafter"
    assert redact(text) == (f"before\n{MARK}\nafter", ["private_key"])


DRESSED_KEYS = {
    "in JSON": json.dumps({"pem": pem()}),
    "in JSON twice": json.dumps(json.dumps({"pem": pem()})),
    "in a diff": "+" + pem().replace("\n", "\n+"),
    "in YAML": "tls: |\n  " + pem().replace("\n", "\n  "),
    "with CRLF": pem().replace("\n", "\r\n"),
    "on one line": pem().replace("\n", " "),
    "in a log": pem().replace("\n", "\n2026-01-01T10:00:00Z INFO "),
    "in joined strings": '"' + pem().replace("\n", '\\n" +\n  "') + '"',
    "with headers": pem().replace("\n", "\nProc-Type: 4,ENCRYPTED\n\n", 1),
    "for PGP": pem("PGP PRIVATE KEY BLOCK"),
    "with no end": pem().rpartition("\n")[0],
    "with no start": pem().partition("\n")[2],
    "for PuTTY": "\n".join(["Private-Lines: 26", *pem_lines(), "Private-MAC: 00"]),
}


@pytest.mark.parametrize("form", DRESSED_KEYS)
def test_no_line_of_a_private_key_survives(form):
    text, _ = redact(DRESSED_KEYS[form])
    assert [line for line in pem_lines() if line[:20] in text] == []


def test_a_short_private_key_is_hidden():
    assert redact(pem(count=0))[0] == MARK


def test_a_private_key_in_base64_is_hidden():
    assert redact(base64.b64encode(pem().encode()).decode()) == (MARK, ["private_key"])


def test_code_between_two_key_markers_stays_visible():
    text = pem().replace("\n", "\nos.system('make install')\n", 1)
    assert "os.system('make install')" in redact(text)[0]
