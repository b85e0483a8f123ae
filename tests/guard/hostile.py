"""Texts built to make a pattern start over and over. Each is made from its length."""

BEGIN, END = (f"-----{edge} PRIVATE " + "KEY-----\n" for edge in ("BEGIN", "END"))


def repeated(unit, head=""):
    return lambda size: head + unit * (size // len(unit))


HOSTILE = {
    "one letter, also a known secret": repeated("a"),
    "blanks after a name": repeated(" ", head="password"),
    "backslashes": repeated("\\", head='password="'),
    "colour codes": repeated("\x1b[0"),
    "key prefixes": repeated("sk-"),
    "short keys": repeated("AKIA-SG.a-dp.pt-"),
    "JWT headers": repeated("eyJ-"),
    "JWT headers after escapes": repeated("eyJa%20"),
    "names with no value": repeated("password="),
    "names with plain words": repeated("token:a."),
    "quotes that never close": repeated('token=\\"a secret=`b '),
    "real assignments": repeated("DB_PASSWORD=" + "x7Kq92Lm\n"),
    "URLs with no host": repeated("://a:b"),
    "bearer words": repeated("bearer "),
    "cookies": repeated("cookie: a=bbbbbbbb; "),
    "commands": repeated("curl mysql "),
    "key starts": repeated(BEGIN),
    "key ends": repeated("A" * 64 + "\n" + END),
    "one endless key": repeated("A" * 39 + " ", head=BEGIN),
    "long keys with no end": repeated(BEGIN + "+ " * 10_000 + "!" + END),
    "rejected values": repeated("password=<"),
    "secrets with no blank between": repeated("password=" + "x7Kq92Lm&"),
    "marks": repeated("password=[REDACTED]"),
}
