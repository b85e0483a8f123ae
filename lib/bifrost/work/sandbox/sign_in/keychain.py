"""One item of a Mac's keychain. The sandbox hides the keychain, and gets that item as a file."""

import getpass
import shlex
import subprocess
from contextlib import suppress

# The longest line that `security -i` takes.
_LINE_BYTES = 4000


def _security(*words: str, feed: str = "") -> bytes:
    try:
        return subprocess.check_output(
            ["security", *words], input=feed.encode(), stderr=subprocess.DEVNULL, timeout=20
        )
    except subprocess.SubprocessError as error:
        raise OSError("The keychain did not answer.") from error


def read(item: str) -> bytes:
    """Nothing, if there is no such item or the keychain is locked."""
    with suppress(OSError):
        asked = ("find-generic-password", "-a", getpass.getuser(), "-s", item, "-w")
        return _security(*asked).strip() if item else b""
    return b""


def write(item: str, content: bytes) -> None:
    words = ["add-generic-password", "-U", "-a", getpass.getuser(), "-s", item, "-X", content.hex()]
    if len(line := shlex.join(words)) < _LINE_BYTES:
        _security("-i", feed=f"{line}\n")  # Other programs can see an argument.
    else:
        _security(*words)
    if read(item) != content:
        raise OSError("The keychain did not take the new token.")
