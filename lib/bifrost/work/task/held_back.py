"""Test files that come with a task, and that its agent never sees."""

import os
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from bifrost.base.errors import Blocked
from bifrost.base.spelling import folded
from bifrost.base.text import clip, printable

MAX_FILES = 20
MAX_BYTES = 200_000
REASON = "invalid_held_back_tests"
_NOT_IN_A_PATH = re.compile(r'[\\:*?"<>|]|^[/~]')
_LONGEST_NAME = 200


def in_folder(folder: Path) -> dict[str, str]:
    """A person's folder, in which each file lies where it is to lie in the repo."""
    remedy = "Name a folder that holds only the tests, each at its path from the repo."
    if not folder.is_dir():
        raise Blocked(REASON, f"{folder} is not a folder.", remedy)
    files: dict[str, str] = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not is_litter(name)]
        for path in (Path(parent, name) for name in sorted(names) if not is_litter(name)):
            files[path.relative_to(folder).as_posix()] = _text_of(path, remedy)
            require_within_limits(files)
    if not files:
        raise Blocked(REASON, f"{folder} holds no file.", remedy)
    return files


def is_litter(name: str) -> bool:
    """What editors, file managers and test runs leave."""
    made = name in ("__pycache__", "node_modules", "Thumbs.db", "desktop.ini")
    return made or name.startswith(".") or name.endswith("~")


def _text_of(path: Path, remedy: str) -> str:
    if not path.is_file():
        raise Blocked(REASON, f"{path} is not a file.", remedy)
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise _too_much()
        is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
        return content.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        raise Blocked(REASON, f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    except OSError as error:
        raise Blocked(REASON, f"{path} cannot be read: {error.strerror}.", remedy) from None


def require_within_limits(files: Mapping[str, str]) -> None:
    size = sum(len(text.encode(errors="replace")) for text in files.values())
    if len(files) > MAX_FILES or size > MAX_BYTES:
        raise _too_much()


def _too_much() -> Blocked:
    message = f"Held-back tests are limited to {MAX_FILES} files and {MAX_BYTES:,} bytes in all."
    return Blocked(REASON, message, "Give fewer, or shorter ones.")


def tidied(files: Mapping[str, str]) -> dict[str, str]:
    """By plain paths from the repo, none of which can lead out of it."""
    require_within_limits(files)
    plain = {_plain(name): text for name, text in files.items()}
    folders = {str(parent) for name in plain for parent in PurePosixPath(name).parents}
    if len({folded(name) for name in plain}) < len(files) or folders & plain.keys():
        raise Blocked(REASON, "Two held-back tests claim one path.", "Give each its own.")
    for name, text in plain.items():
        if text.encode(errors="replace").decode() != text:
            raise Blocked(REASON, f"{name} is not valid Unicode.", "Send it as plain text.")
    return plain


def _plain(name: str) -> str:
    parts = PurePosixPath(name).parts
    is_odd = _NOT_IN_A_PATH.search(name) or printable(name) != name or name.endswith("/")
    is_long = len(name) > 1000 or any(
        len(p.encode(errors="replace")) > _LONGEST_NAME for p in parts
    )
    if is_odd or is_long or not parts or {"..", ".git"} & {part.lower() for part in parts}:
        raise Blocked(
            REASON,
            f"{clip(name, 200)!r} is not a file's path inside the repo.",
            "Give each held-back test's path from repo_path, such as tests/test_total_more.py.",
        )
    return "/".join(parts)
