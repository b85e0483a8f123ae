"""The .env beside a config."""

import io
import re
from pathlib import Path

from dotenv.parser import parse_stream

from bifrost.base.errors import InvalidFile

_MAX_BYTES = 1_000_000


def variables_beside(config_path: Path) -> dict[str, str]:
    path = config_path.with_name(".env")
    return variables_in(content_of(path), path)


def content_of(path: Path) -> bytes:
    require_small(path)
    return path.read_bytes() if path.is_file() else b""


def require_small(path: Path) -> None:
    if path.is_file() and path.stat().st_size > _MAX_BYTES:
        message = f"{path} is over the limit of {_MAX_BYTES:,} bytes."
        raise InvalidFile(message, "Keep only lines of NAME=value in it.")


def variables_in(content: bytes, path: Path, *, strict: bool = True) -> dict[str, str]:
    try:
        lines = list(parse_stream(io.StringIO(content.decode("utf-8-sig"), newline=None)))
    except UnicodeDecodeError:
        raise InvalidFile(f"{path} is not UTF-8.", "Save it as UTF-8.") from None
    # Other lines that set nothing, such as a shell's commands, are passed over.
    for line in lines if strict else ():
        if line.error and (name := re.match(r"\s*(?:export )?(\w+) *=", line.original.string)):
            raise InvalidFile(
                f"In {path}, the value of {name[1]} cannot be read.",
                "Close its quote, and put nothing but a comment after it.",
            )
    return {line.key: line.value for line in lines if line.key and line.value is not None}
