"""The file that holds the HTTP server's token, when the owner has set none."""

import re
import secrets
from pathlib import Path

import platformdirs
from filelock import FileLock

from bifrost.base.config import Config
from bifrost.base.files import read_small, write_text

# By its ending, the name is sensitive wherever it lies.
_NAME = "http-token.key"


def path_of(config: Config | None) -> Path:
    """The sandbox hides both folders."""
    if config:
        return config.spool_dir / _NAME
    return platformdirs.user_state_path("bifrost", appauthor=False) / _NAME


def generated_tokens(config: Config | None) -> list[str]:
    """For the redactor. A server may have started before there was a config."""
    return [token for path in {path_of(config), path_of(None)} if (token := _read(path))]


def _read(path: Path) -> str | None:
    text = read_small(path, 1000).strip()
    return text.decode() if re.fullmatch(rb"[!-~]{16,}", text) else None


def read_or_generate(path: Path) -> str:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Two servers that start together must agree.
    with FileLock(path.with_suffix(".lock"), preserve_lock_file=True):
        if token := _read(path):
            path.chmod(0o600)
            return token
        token = secrets.token_hex(24)
        write_text(path, token + "\n")
        return token
