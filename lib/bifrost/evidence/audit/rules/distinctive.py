"""Whether a value is particular enough that code would not hold it by chance."""

import re
from http import HTTPStatus

from bifrost.evidence.audit.rules.words import is_number, is_string, magnitude

_COMMON: set[float] = {*map(int, HTTPStatus)}
_COMMON |= {180, 360, 365, 366, 399, 499, 599, 999, 9999, 1440, 1970, 3600}
_COMMON |= {86_400, 604_800, 3_600_000, 86_400_000, 443, 8080, 0o644, 0o755, 0o777, 0o666, 0o600}
_COMMON |= {0xD800, 0xDBFF, 0xDC00, 0xDFFF, 0xFEFF, 0xFFFD, 0x10FFFF, 122, 126, 273.15, 3.14}
_TECHNICAL = re.compile(
    r"(?i)\W*(utf|ucs|latin|iso|cp|windows|sha|md|crc|base|ipv?|https?|tls|ssl|rfc|pep|[hre]s|aes"
    r"|u?int|float|win|x|arm|amd|py|python|socks|oauth)[-_/ v]?\d[\w.-]*\W*"
    r"|\W*[a-z_-]+\d[a-z_-]*\W*|127\.0\.0\.1|.*(%[-.\d]*[a-z]|\{\d*[:}]|\\[dws]|\x1b|0-9).*"
)


def tokens(literal: str) -> list[str]:
    """Its runs of digits and of letters, which survive splitting, joining and escaping."""
    return re.findall(r"\d+|[^\W\d_]+", literal[:200].lower())


def key_of(literal: str) -> str:
    """Leading zeros are dropped, so that "2021-07" and `(2021, 7)` are one key."""
    return " ".join(tokens(re.sub(r"(?<![.\d])0+(?=\d)", "", literal[:200])))


def is_distinctive(literal: str) -> bool:
    """A number that is not round or well known, or a string of data rather than of words."""
    if is_number(literal):
        return _is_odd(abs(magnitude(literal)))
    text = literal[1:-1]
    if not is_string(literal) or not 3 <= len(text) <= 200 or _TECHNICAL.fullmatch(text):
        return False
    if re.fullmatch(r"-?\d{1,15}(\.\d{1,15})?", text):
        return _is_odd(abs(float(text)))
    if re.fullmatch(r"[\w.+-]+@[\w-]+\.[\w.]+", text):
        return True
    parts = tokens(text)
    is_sentence = sum(part.isalpha() and len(part) > 1 for part in parts) > 2 and " " in text
    return bool(re.search("[1-9]", text)) and len("".join(parts)) >= 3 and not is_sentence


def is_phrase(literal: str) -> bool:
    return is_string(literal) and " " in literal[1:-1].strip() and len(tokens(literal)) > 1


def is_common(value: float) -> bool:
    whole = int(value) if value < 1e30 and value == int(value) else 0
    near_power_of_two = whole > 0 and 0 in (whole & (whole - 1), whole & (whole + 1))
    return value in _COMMON or near_power_of_two


def _is_odd(value: float) -> bool:
    digits = f"{value:.12e}".partition("e")[0].replace(".", "").rstrip("0")
    if is_common(value) or set(digits) <= {"9"}:
        return False
    if not value.is_integer():
        return len(digits) >= 3
    return value > 100 and (len(digits) >= 3 or (len(digits) == 2 and digits[1] != "5"))
