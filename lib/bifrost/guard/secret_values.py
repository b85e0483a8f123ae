"""Find the values given to names such as `password`, and tell them from ordinary code."""

import re
from collections.abc import Iterator, Mapping

_OPERATOR = (
    r"(?:\\{0,7}[\"'])?\]?(?:: ?(?:str|string|String|&str)(?= ?=))?(?P<operator>"
    # The value can stand in a YAML block, or in the field after the one that names it.
    r": [|>]-? {0,8}\r?\n[ +-]{1,40}|,?[\s+-]{1,40}[\\\"']{0,4}value[\\\"']{0,4}(?:=|: ?)"
    r"|[ \t]{0,40}(?::=|=>|\?=|=(?![=~])|:(?!:))[ \t]{0,40}|[ ](?=\S))"
)
_QUOTED = re.compile(r"""[bru]?(?P<quote>\\{0,7}["'`])(?P<value>[^\n]{0,4096}?)(?<!\\)(?P=quote)""")
# A value is judged by its start, so that a long line of rejected ones is not read over and over.
_JUDGED = 200
# A quote that never closes is a line that was cut short.
_BARE = re.compile(rf"""(?:\\{{0,7}}["'])?(?P<value>[^\s"'`]{{1,{_JUDGED}}}+)""")
_BARE_REST = re.compile(r"""[^\s"'`]{0,16384}+""")
_BARE_END = re.compile(r"[;&,](?=[\w .-]{1,40}[=:])|[;,)}\]\\]{1,16}$")
_NAME_START = re.compile(r"[\w.-]*", re.ASCII)
_LINE_START = re.compile(r"(?:^|\n)[\ufeff+ \t-]*\Z")
_MARGIN = re.compile(r"(?:^|\n)[\ufeff+-]?\Z")
_SETTER = re.compile(r"(?:\bENV|#define|\bset(?:env|x| -g?x)?) (?://\S*:)?\Z")
_LINE_END = re.compile(r"[ \t\r]{0,40}(?:\n|$|#)")

_PLACEHOLDER = re.compile(
    r"""^(?:\$[{(]|\$[A-Z_][A-Z0-9_]*$|\$[A-Za-z_:.]+$|%[(sd]|%\w+%$|[*&!@][a-z_]+$)
    | ^\#?[{<](?:[%?]|[\w .:/|-]+(?:[}>!\[(]|$))
    | \$\{ | \{\{ | \{\w*\} | \.\.\. | … | \*\*\* | ^[\W_]*$ | ^(?:[a-z]+[-_])*(?i:x{4,})$
    | ^(?i:your|insert|replace)(?:[-_ ]|[A-Z][a-z]) | (?i:[-_ ]here)$
    | ^(?i:none|null|nil|undefined|true|false|string|required|optional|redacted|pass|passw(?:or)?d
        |secret|token|pwd|0x[0-9a-f]{1,16})$""",
    re.VERBOSE,
)
_LOCATION = re.compile(
    r"[a-z]+://|arn:|(?:~|\.\.?|)(?:/[a-z_.][a-z0-9_.-]*){2,}$|(?:~|\.\.?)/|[A-Z]:\\"
    r"|[\w./-]+\.(?:json|pem|key|txt|ya?ml|js|py)$|(?:task|plan)_\d{13}_|[\^~>=]*\d+\.\d+\.[\dx]"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_VOWEL = re.compile(r"[aeiouAEIOU]")
_TECHNICAL_NUMBER = re.compile(
    r"(?i)(?<![a-z])(?:base|b|sha|md|u?int|utf|oauth|aes|argon|[hr]s|v|x|s|ec|pkcs|ed)\d{1,5}(?![0-9])"
)
_EXPRESSION = re.compile(
    r"[(\[{!~*&<-]{0,3}(?P<path>[A-Za-z_$@][\w$]*(?:(?:[?!]?\.|::|->)[A-Za-z_$#][\w$]*)*)"
    r"(?P<more>[(\[<)}]|,\{|=function|\|\||&&|\?\?|[!=]==)?",
    re.ASCII,
)
_TYPE = re.compile(
    r"(?i)bool(?:ean)?|buffer|bytes|callable|function|integer|number|object|unknown|varchar"
    r"|(?-i:(?:[A-Z][a-z0-9]*){2,})"
)


class Assignments:
    def __init__(self, names: Mapping[str, str]) -> None:
        kinds = "|".join(f"(?P<{kind}>{names[kind]})" for kind in ("password", "secret", "token"))
        self._pattern = re.compile(
            f"(?=[acekl-mpst])(?P<name>(?:{kinds}){names['suffix']}){_OPERATOR}",
            re.ASCII | re.IGNORECASE,
        )

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        covered = 0
        for match in self._pattern.finditer(text):
            if match.start() >= covered and (span := _secret_after(match)):
                covered = span[1]
                is_npm = text.endswith("_authToken", 0, match.end("name"))
                yield *span, "npm_token" if is_npm else "credential_assignment"


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.search(value[:_JUDGED]))


def is_wordy(value: str) -> bool:
    """Whether this reads as words or an identifier, and not as something generated."""
    value = _TECHNICAL_NUMBER.sub("", value[:_JUDGED])
    if re.search(r"[^A-Za-z_.:/ -]", value):
        return False
    lengths = [len(word) for word in _WORD.findall(value)]
    if len(lengths) > 3 and value.isalpha() and 5 * len(_VOWEL.findall(value)) < len(value) + 2:
        return False
    # Random letters change case every two or so, or never.
    return not lengths or (
        max(lengths) < 16 and (len(lengths) < 5 or sum(lengths) > 3 * len(lengths))
    )


def _secret_after(match: re.Match[str]) -> tuple[int, int] | None:
    text = match.string
    name = _whole_name(match)
    is_command = name.startswith("--") or ("_" in name and _SETTER.search(_before(match, name)))
    if match["operator"] == " " and not is_command:
        return None
    if re.search(r"(?i)public|publishable|page_?token|(?:task|plan)_\d{13}_", name):
        return None
    quoted = _QUOTED.match(text, match.end())
    found = quoted or _BARE.match(text, match.end())
    if not found:
        return None
    start, end = found.span("value")
    if not quoted:
        end = _bare_end(match, name, start, end)
    value = text[start:end]
    shortest = 8 if match["token"] else 4 if _is_env(match, name, "password") else 6
    if len(value) < shortest or _names_something(value, name):
        return None
    is_secret = (
        _is_quoted_secret(match, name, value) if quoted else _is_bare_secret(match, name, value)
    )
    is_cut = not quoted and len(value) > _JUDGED // 2
    if is_secret and is_cut and (rest := _BARE_REST.match(text, start)):
        end = _bare_end(match, name, start, rest.end())
    return (start, end) if is_secret else None


def _bare_end(match: re.Match[str], name: str, start: int, limit: int) -> int:
    """Where a value stops. A password that has its line to itself may hold any punctuation."""
    text = match.string
    starts_line = match["password"] and _LINE_START.search(_before(match, name))
    if starts_line and (name.isupper() or match["operator"] == ": "):
        return limit - text.endswith((",", ";", "\\"), start, limit)
    stop = _BARE_END.search(text, start, limit)
    return stop.start() if stop else limit


def _whole_name(match: re.Match[str]) -> str:
    backwards = match.string[max(0, match.start() - 100) : match.start()][::-1]
    head = _NAME_START.match(backwards)
    return (head[0][::-1] if head else "") + match["name"]


def _before(match: re.Match[str], name: str) -> str:
    start = match.end("name") - len(name)
    return match.string[max(0, start - 40) : start]


def _names_something(value: str, name: str) -> bool:
    """Whether the value stands for a secret kept elsewhere, or only repeats its own name."""
    letters = re.sub(r"^x-|[\W_]", "", value.lower())
    return (
        is_placeholder(value)
        or bool(_LOCATION.match(value))
        or letters in re.sub(r"[\W_]", "", name.lower())
        or bool(re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+|[a-z]+/[a-zA-Z]*Password|Passwor[dt]", value))
    )


def _is_quoted_secret(match: re.Match[str], name: str, value: str) -> bool:
    if " " in value.strip():
        # A passphrase, unless it is a message or the code between two strings.
        is_phrase = re.fullmatch(r"[a-z0-9][\w !@#$%^&*-]+", value) and "pass" not in value
        return bool(match["password"] and is_phrase) or _is_env(match, name, "password", "secret")
    if match["token"]:
        return _looks_generated(value) or _is_env_token(match, name)
    return True


def _is_bare_secret(match: re.Match[str], name: str, value: str) -> bool:
    is_env = _is_env(match, name, "password", "secret") or _is_env_token(match, name)
    if _is_expression(value, is_env):
        return False
    in_list = match.string.startswith((",", ")"), match.end() + len(value))
    if is_env:
        return not (in_list and _is_variable(value))
    if value.startswith("/*"):
        return False
    if match["token"] or value[0] in "([{/":
        return _looks_generated(value) and not _is_variable(value)
    if _is_variable(value):
        return _is_setting(match, name, value)
    if is_wordy(value):
        return bool(re.fullmatch(r"\w+(?:-\w+)+", value)) or _is_setting(match, name, value)
    return value.isascii() or any(map(str.isdigit, value))


def _is_expression(value: str, is_env: bool) -> bool:
    """Whether the value is code that is more than one name: a call, a member, a negation."""
    code = _EXPRESSION.match(value)
    if not code or re.search(r"[\w)][@#^]", value):
        return False
    names = re.findall(r"[^\W\d]\w*", value)
    # Code numbers a name once, as in type2 or core_1; a generated value has digits all over.
    if not all(is_wordy(re.sub(r"\d\d?(?![\da-z])", "", name, count=1)) for name in names):
        return False
    if code["more"]:
        return True
    if code.end() < len(value) or (is_env and not is_wordy(code["path"])):
        return False
    return names != [value]


def _is_variable(value: str) -> bool:
    """Whether the value could be one name in code: `hashed` or `oldToken2`, but not `hunter2`."""
    if not value.isidentifier():
        return False
    is_compound = re.search(r"_|[a-z]{2}[A-Z][a-z]|^(?:pass(?:word|wd)?|secret|token)\d$", value)
    return is_wordy(re.sub(r"\d(?![\da-z])", "", value, count=1) if is_compound else value)


def _is_env(match: re.Match[str], name: str, *kinds: str) -> bool:
    return match["operator"] == "=" and name.isupper() and any(match[kind] for kind in kinds)


def _is_env_token(match: re.Match[str], name: str) -> bool:
    return _is_env(match, name, "token") and not name.endswith("_KEY")


def _is_setting(match: re.Match[str], name: str, value: str) -> bool:
    """Whether plain words are data: of a flag, a query, a connection string or a config line."""
    operator, before = match["operator"], _before(match, name)
    if name.startswith("--"):
        return operator == "="
    if operator == "=" and (before.endswith(("?", "&")) or (before[-1:], name[0]) == (";", "P")):
        return True
    if not _LINE_END.match(match.string, match.end() + len(value)):
        return False
    if operator == "=":
        return bool(_MARGIN.search(before))
    if operator == ": ":
        # Otherwise a type, or a variable in the last field of an object.
        is_data = re.fullmatch(r"[A-Za-z][a-z\d_]+", value) and not _TYPE.fullmatch(value)
        return bool(is_data and _LINE_START.search(before))
    return operator == " " or "value" in operator or "\n" in operator


def _looks_generated(value: str) -> bool:
    return bool(re.fullmatch(r"[\w.~+/=:|%!@#$*-]+", value, re.ASCII)) and not is_wordy(value)
