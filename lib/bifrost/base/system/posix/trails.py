"""Following a program's descendants where orphans cannot be adopted, as on macOS.

No one sign is enough there. The system hides the environment of its own programs, such as sh, a
daemon leaves its session and loses its parent, and many programs close what they inherit.
"""

import os
import secrets
import sys
import tempfile
from contextlib import suppress

import psutil

assert sys.platform != "win32"


class Trail:
    """Make it before the program starts, and give the program `variables` and `fd`."""

    def __init__(self) -> None:
        self.fd, path = tempfile.mkstemp(prefix="bifrost-")
        self._path = os.path.realpath(path)
        # By name, so that a run inside this one adds its own and does not replace it.
        self.variables = {f"BIFROST_FAMILY_{secrets.token_hex(8)}": "1"}
        self._seen = set(psutil.pids())
        self._members: dict[int, psutil.Process] = {}
        self._sessions: set[int] = set()

    def follow(self, leader: int) -> None:
        self._sessions.add(leader)

    def members(self) -> list[psutil.Process]:
        """Those that live. Ask often: an id that is freed may soon be a stranger's."""
        pids = set(psutil.pids())
        self._members = {pid: each for pid, each in self._members.items() if pid in pids}
        for pid in sorted(pids - self._seen):
            with suppress(psutil.Error, OSError):
                if self._belongs(process := psutil.Process(pid)):
                    self._members[pid] = process
        living, self._seen, self._sessions = [], pids, set()
        for process in self._members.values():
            with suppress(psutil.Error, OSError):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    living.append(process)
                    self._sessions.add(os.getsid(process.pid))
        return living

    def _belongs(self, process: psutil.Process) -> bool:
        return (
            process.ppid() in self._members
            or os.getsid(process.pid) in self._sessions
            or self.variables.items() <= process.environ().items()
            or any(file.path == self._path for file in process.open_files())
        )

    def close(self) -> None:
        os.close(self.fd)
        with suppress(OSError):
            os.unlink(self._path)
