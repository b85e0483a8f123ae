"""A lock on a file, held until the last process that has its descriptor closes that or dies.

On Windows the descriptor is a handle, which unlike a number from the C library is the same
in a child.
"""

import sys

if sys.platform == "win32":
    from bifrost.base.system.windows import locks as _native
else:
    from bifrost.base.system.posix import locks as _native

# The descriptor, or None if it is taken and we are not to wait.
take = _native.take
# It takes the lock for a moment, and so can pass for its owner.
is_taken = _native.is_taken
holds = _native.holds
release = _native.release
# The locked file's content. Closing it leaves the lock held.
as_file = _native.as_file
