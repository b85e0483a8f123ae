"""Starting processes, and keeping hold of all that they start."""

import subprocess
import sys

# On macOS, system libraries that Python has used may crash a copy that does not exec.
CAN_FORK = sys.platform == "linux"

if sys.platform == "linux":
    from bifrost.base.system.posix import fork as _fork

    fork = _fork.fork
else:

    def fork(*_: object) -> subprocess.Popen[bytes] | None:
        """There is none, so the caller starts a new interpreter."""
        return None


if sys.platform == "win32":
    from bifrost.base.system.windows import processes as _native

    GO_BETWEEN: tuple[str, ...] = ()
else:
    from bifrost.base.system.posix import processes as _native

    # Starts the command that follows it and leaves at once, so that the command has no parent.
    GO_BETWEEN: tuple[str, ...] = (
        *(sys.executable, "-I", "-S", "-c"),
        "import os, sys; os.fork() or os.setsid() or os.execv(sys.argv[1], sys.argv[1:])",
    )

# One end of a multiprocessing Pipe. Its descriptor can be among a child's `keep_fds`.
Line = _native.Line
Family = _native.Family
Tethered = _native.Tethered
# So that it outlives us and our terminal, with no descriptor of ours but those named.
start_detached = _native.start_detached
has_died = _native.has_died
adopt_orphans = _native.adopt_orphans
kill_descendants = _native.kill_descendants
