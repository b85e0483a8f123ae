"""The user that we run as."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def home_on_record() -> Path:
    """The home folder, whatever HOME has been set to."""
    if sys.platform != "win32":
        import pwd

        with suppress(KeyError):
            return Path(pwd.getpwuid(os.getuid()).pw_dir)
    return Path.home()
