"""Putting files in a folder where someone else may be at work."""

import errno
import os
import sys

# Past this, one sync of everything is quicker than one for each file.
_MOST_SYNCED_SINGLY = 200


def rename_unless_taken(source: str, target: str) -> None:
    """Raise FileExistsError rather than replace what is at `target`."""
    if sys.platform == "win32":
        os.rename(source, target)
        return
    try:
        os.link(source, target, follow_symlinks=False)
    except (OSError, NotImplementedError):
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), target) from None
        os.rename(source, target)  # FAT and some network drives have no hard links.
    else:
        os.unlink(source)


def syncs_singly(count: int) -> bool:
    """Whether to sync each of so many new files, or else to call `sync_everything` once."""
    # Elsewhere, sync may return before anything is written.
    return sys.platform != "linux" or count <= _MOST_SYNCED_SINGLY


def sync_everything() -> None:
    if sys.platform != "win32":
        os.sync()
