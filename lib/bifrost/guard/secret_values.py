"""Find the values given to names such as `password`, and tell them from ordinary code."""

import re
from collections.abc import Iterator, Mapping

_OPERATOR = (
    r"(?:\\{0,7}[\"'])?\]?(?:: ?(?:str|string|String|&str)(?= ?=))?"
    r"(?P<operator>[ \t]{0,40}(?::=|=>|\?=|=(?![=~])|:(?!:))[ \t]{0,40}|[ ](?=\S))"
)
_QUOTED = re.compile(r"""[bru]?(?P<quote>\\{0,7}["'`])(?P<value>[^\n]{0,4096}?)(?<!\\)(?P=quote)""")
# A quote that never closes is a line that was cut short.
_BARE = re.compile(r"""(?:\\{0,7}["'])?(?P<value>[^\s"'`]{1,4096}+)""")
_BARE_END = re.compile(r"[;&,](?=[\w .-]{1,40}[=:])|[;,)}\]\\]{1,16}$")
_NAME_START = re.compile(r"[\w.-]*", re.ASCII)
_LINE_START = re.compile(r"(?:^|\n)[\ufeff+ \t-]*$")
_LINE_END = re.compile(r"[ \t\r]{0,40}(?:\n|$|#)")

_PLACEHOLDER = re.compile(
    r"""^(?:\$[{(]|\$[A-Z_][A-Z0-9_]*$|\$[A-Za-z_:.]+$|\#?\{|<|%[(sd]|%\w+%$|[*&!@][a-z_]+$)
    | \$\{ | \{\{ | \{\w*\} | \.\.\. | … | \*\*\* | ^[\W_]*$ | ^(?:[a-z]+[-_])*(?i:x{4,})$
    | ^(?i:your|insert|replace)(?:[-_ ]|[A-Z][a-z]) | (?i:[-_ ]here)$
    | ^(?i:none|null|nil|undefined|true|false|string|required|optional|redacted|pass|passw(?:or)?d
        |secret|token|pwd)$""",
    re.VERBOSE,
)
_LOCATION = re.compile(
    r"[a-z]+://|arn:|(?:~|\.\.?|)(?:/[a-z_.][a-z0-9_.-]*){2,}$|(?:~|\.\.?)/|[A-Z]:\\"
    r"|[\w./-]+\.(?:json|pem|key|txt|ya?ml|js|py)$|(?:task|plan)_\d{13}_|[\^~>=]*\d+\.\d+\.[\dx]"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TECHNICAL_NUMBER = re.compile(
    r"(?i)(?<![a-z])(?:base|b|sha|md|u?int|utf|oauth|aes|[hr]s|v|x|s|ec|pkcs|ed)\d{1,5}(?![0-9])"
)
_EXPRESSION = re.compile(
    r"[(\[{!*&<-]{0,3}[A-Za-z_$@][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$#][\w$]*)*(?P<call>[(\[<])?"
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
    return bool(_PLACEHOLDER.search(value[:200]))


def is_wordy(value: str) -> bool:
    """Whether this reads as words or an identifier, and not as something generated."""
    value = _TECHNICAL_NUMBER.sub("", value[:200])
    if re.search(r"[^A-Za-z_.:/ -]", value):
        return False
    lengths = [len(word) for word in _WORD.findall(value)]
    # Random letters change case every two or so, or never.
    return not lengths or (
        max(lengths) < 24 and (len(lengths) < 5 or sum(lengths) > 3 * len(lengths))
    )


def _secret_after(match: re.Match[str]) -> tuple[int, int] | None:
    text = match.string
    name = _whole_name(match)
    if match["operator"] == " " and not name.startswith("--"):
        return None
    if re.search(r"(?i)public|publishable|page_?token|(?:task|plan)_\d{13}_", name):
        return None
    quoted = _QUOTED.match(text, match.end())
    found = quoted or _BARE.match(text, match.end())
    if not found:
        return None
    start, end = found.span("value")
    if not quoted and (stop := _BARE_END.search(text, start, end)):
        end = stop.start()
    value = text[start:end]
    if len(value) < (6 if match["password"] else 8) or _names_something(value, name):
        return None
    is_secret = (
        _is_quoted_secret(match, name, value) if quoted else _is_bare_secret(match, name, value)
    )
    return (start, end) if is_secret else None


def _whole_name(match: re.Match[str]) -> str:
    backwards = match.string[max(0, match.start() - 100) : match.start()][::-1]
    head = _NAME_START.match(backwards)
    return (head[0][::-1] if head else "") + match["name"]


def _names_something(value: str, name: str) -> bool:
    """Whether the value stands for a secret kept elsewhere, or only repeats its own name."""
    letters = re.sub(r"^x-|[\W_]", "", value.lower())
    return (
        is_placeholder(value)
        or bool(_LOCATION.match(value))
        or letters in re.sub(r"[\W_]", "", name.lower())
        or bool(re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value))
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
    text, end = match.string, match.end() + len(value)
    code = _EXPRESSION.match(value)
    if code and code["call"] and is_wordy(code[0][:-1].strip("([{!*&<$@").replace("?", "")):
        return False
    is_identifier = bool(code and code.end() == len(value))
    if is_identifier and _is_code_name(match, value, text[end : end + 1]):
        return False
    if _is_env(match, name, "password", "secret") or _is_env_token(match, name):
        return True
    if match["token"] or value[0] in "([{/":
        return _looks_generated(value)
    if not is_wordy(value):
        return value.isascii() or any(map(str.isdigit, value))
    return _is_setting(match, name, value)


def _is_code_name(match: re.Match[str], value: str, following: str) -> bool:
    if "." in value or "::" in value or "->" in value:
        return max(map(len, re.findall(r"[A-Za-z0-9]+", value)), default=0) < 12 or is_wordy(value)
    in_list = following in (",", ")", "}") or (following == ";" and match["operator"] != "=")
    return in_list and (is_wordy(value.rstrip("0123456789")) or len(value) < 16)


def _is_env(match: re.Match[str], name: str, *kinds: str) -> bool:
    return match["operator"] == "=" and name.isupper() and any(match[kind] for kind in kinds)


def _is_env_token(match: re.Match[str], name: str) -> bool:
    return _is_env(match, name, "token") and not name.endswith("_KEY")


def _is_setting(match: re.Match[str], name: str, value: str) -> bool:
    """Whether plain words are a flag's value, or fill a YAML or properties line."""
    if name.startswith("--"):
        return match["operator"] == "="
    name_start = match.end("name") - len(name)
    return bool(
        match["operator"] in ("=", ": ")
        and re.fullmatch(r"[a-z-]+", value)
        and _LINE_START.search(match.string[max(0, name_start - 40) : name_start])
        and _LINE_END.match(match.string, match.end() + len(value))
    )


def _looks_generated(value: str) -> bool:
    return bool(re.fullmatch(r"[\w.~+/=:|%!@#$*-]+", value, re.ASCII)) and not is_wordy(value)
