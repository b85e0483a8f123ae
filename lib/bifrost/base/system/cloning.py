"""Copying a file without its bytes, where the file system can share them until one is written."""

import shutil
import sys
from pathlib import Path

if sys.platform == "linux":
    import fcntl

    _FICLONE = 0x40049409

    def clone(source: Path, target: Path) -> bool:
        """Whether `target`, which must not exist, is now a copy."""
        try:
            with source.open("rb") as original, target.open("xb") as copy:
                fcntl.ioctl(copy, _FICLONE, original.fileno())
        except OSError:
            target.unlink(missing_ok=True)
            return False
        shutil.copystat(source, target)
        return True

elif sys.platform == "darwin":
    import ctypes

    def clone(source: Path, target: Path) -> bool:
        return bool(ctypes.CDLL(None).clonefile(bytes(source), bytes(target), 0) == 0)

else:

    def clone(source: Path, target: Path) -> bool:
        return False
