"""Where the tunnel's key is kept between runs. Never in plain text, unless the user chose so."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import keyring.core
from keyring.backend import KeyringBackend, get_all_keyring
from keyring.backends.chainer import ChainerBackend

from bifrost.base.errors import BifrostError
from bifrost.base.files import write_text

PATH_VARIABLE = "SAFE_BIFROST_CREDENTIAL_PATH"
_NO_DIALOGS = 1
_ENTRY = ("bifrost", "control-plane-api-key")


def available(credential_path: str | None) -> "list[Store]":
    """The stores to look in. A new key goes to the first. Any failure of one is a BifrostError."""
    if sys.platform == "win32":
        if credential_path:
            return [DpapiFile(Path(os.path.expanduser(credential_path)))]
        # Where Safe-Bifrost's launcher left it.
        old = Path(os.environ.get("APPDATA", ""), "safe-bifrost", "control-plane-api-key.dpapi")
        return [*_keyring(), *([DpapiFile(old)] if old.is_absolute() else [])]
    return _keyring()


def _keyring() -> "list[Store]":
    with _explained("the keyring that is configured"):
        # Left to itself, keyring falls back on any installed backend, plain-text ones included.
        backend = keyring.core.load_env() or keyring.core.load_config()
        if backend is None:
            safe = filter(keyring.core.recommended, get_all_keyring())
            single = (each for each in safe if not isinstance(each, ChainerBackend))
            backend = max(single, key=lambda each: each.priority, default=None)
    return [Keyring(backend)] if backend else []


@dataclass(frozen=True)
class Keyring:
    backend: KeyringBackend

    def __str__(self) -> str:
        return f"the keyring ({self.backend.name})"

    def load(self) -> str | None:
        with _explained(self):
            return self.backend.get_password(*_ENTRY)

    def save(self, key: str) -> None:
        with _explained(self):
            self.backend.set_password(*_ENTRY, key)
        if self.load() != key:
            raise BifrostError(f"Nothing is kept by {self}.")

    def forget(self) -> bool:
        """Whether there was a key to forget."""
        if found := bool(self.load()):
            with _explained(self):
                self.backend.delete_password(*_ENTRY)
        return found


@dataclass(frozen=True)
class DpapiFile:
    """In the form of PowerShell's ConvertFrom-SecureString: UTF-16, encrypted, in hex digits."""

    path: Path

    def __str__(self) -> str:
        return f"the encrypted file {self.path}"

    def load(self) -> str | None:
        if not self.path.exists():
            return None
        with _explained(self):
            # PowerShell may have written the digits as UTF-16, or after a byte-order mark.
            digits = self.path.read_bytes().replace(b"\0", b"").decode("ascii", "ignore")
            return _convert(bytes.fromhex(digits), protect=False).decode("utf-16-le")

    def save(self, key: str) -> None:
        with _explained(self):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            write_text(self.path, _convert(key.encode("utf-16-le"), protect=True).hex())

    def forget(self) -> bool:
        """Even one that cannot be decrypted, as after a move to another machine."""
        found = self.path.exists()
        with _explained(self):
            self.path.unlink(missing_ok=True)
        return found


Store = Keyring | DpapiFile


def _convert(data: bytes, *, protect: bool) -> bytes:
    """With Windows' Data Protection API, which encrypts for the signed-in user alone."""
    import win32crypt

    if protect:
        return bytes(win32crypt.CryptProtectData(data, Flags=_NO_DIALOGS))
    return bytes(win32crypt.CryptUnprotectData(data, Flags=_NO_DIALOGS)[1])


@contextmanager
def _explained(store: object) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each keyring backend raises its own library's errors.
        reason = str(error).partition(". ")[0].rstrip(".") or type(error).__name__
        raise BifrostError(f"There is no access to {store}: {reason}.") from None
