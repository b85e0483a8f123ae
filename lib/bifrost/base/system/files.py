"""File operations that mean the same on every system."""

import os
import sys
from pathlib import Path

if sys.platform == "win32":
    from bifrost.base.system.windows import files as _native
else:
    from bifrost.base.system.posix import files as _native

# Whether a folder cannot be renamed while a file in it is open.
OPEN_FILES_PIN_FOLDERS = _native.OPEN_FILES_PIN_FOLDERS
LISTS_BY_DESCRIPTOR = _native.LISTS_BY_DESCRIPTOR
# Two writes to a file this close together can get the same time.
CLOCK_TICK_NS = _native.CLOCK_TICK_NS

# With st_ctime_ns as the time of the last change, a real st_ino, and junctions as links.
lstat = _native.lstat
scandir = _native.scandir
is_link = _native.is_link
# Over the target, if that is a file. It waits a while for whoever stands in its way.
rename = _native.rename
# Open a checked path. It held no links then, so one met now was swapped in, and is an error.
open_beneath = _native.open_beneath
# Whether an error may mean only that another process has the file open.
is_in_use = _native.is_in_use
# Why a path, less its drive, would open something other than the file that it seems to name.
spelling_problem = _native.spelling_problem

link = _native.link
read_link = _native.read_link
open_descriptor = _native.open_descriptor
open_for_appending = _native.open_for_appending
remove_tree = _native.remove_tree
set_permissions = _native.set_permissions
sync_file = _native.sync_file
sync_folder = _native.sync_folder
unlink_while_open = _native.unlink_while_open


def relative(path: str | Path, start: str | Path) -> str:
    """With forward slashes, as git and our records have it. On another drive, the whole path."""
    try:
        return os.path.relpath(path, start).replace(os.sep, "/")
    except ValueError:
        return Path(path).as_posix()
