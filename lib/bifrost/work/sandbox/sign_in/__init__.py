"""One sign-in for the user's own CLI and every sandboxed task.

A refresh token may work only once, so a new one must reach everybody at once. Each sandbox has a
copy of the sign-in, and a relay passes new tokens, and the CLI's locks, both ways.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Pipe
from pathlib import Path

from bifrost.base import interruption
from bifrost.process.spawn import spawn
from bifrost.work.sandbox.sign_in.ledger import Ledger
from bifrost.work.sandbox.sign_in.shared_file import SharedFile
from bifrost.work.sandbox.sign_in.shared_lock import Pattern

# How long the winner of a race for the refresh may take to save its token.
_RACE_SECONDS = 3


class SignIns:
    """Those of one run."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._ledger = Ledger(Ledger.of(scratch).path)
        self._at_first: list[dict[str, str]] = []

    def add_file(self, real: Path, copy: Path, item: str = "") -> None:
        """Call it when the copy has just been made."""
        agreed = SharedFile(str(copy), str(copy)).versions()
        self._ledger.files.append(SharedFile(str(real), str(copy), agreed, item=item))
        self._at_first.append(dict(agreed))

    def add_locks(self, real: Path, copy: Path, names: Sequence[str], *, folders: bool) -> None:
        for name in map(Path, names):
            sides = str(real / name.parent), str(copy / name.parent)
            self._ledger.locks.append(Pattern(*sides, name.name, folders))

    @contextmanager
    def shared(self) -> Iterator[Path | None]:
        """Gives the file that exists while the agent is in the middle of a refresh."""
        if not self._ledger.files:
            yield None
            return
        self._ledger.save()
        ours, theirs = Pipe()
        with theirs:
            line = theirs.fileno()
            relay = spawn("sign-in", [str(self._scratch), str(line)], keep_fds=[line])
        try:
            with suppress(EOFError, ConnectionError):
                ours.recv_bytes()
            yield self._ledger.refreshing
        finally:
            with interruption.shielded():
                with ours, suppress(ConnectionError):
                    ours.send_bytes(b"end")
                relay.wait()
                settle(self._scratch)

    def were_renewed(self) -> bool:
        """Whether the user now has a token that the run did not start with."""
        give_up = time.monotonic() + _RACE_SECONDS * any(self._at_first)
        pairs = [*zip(self._ledger.files, self._at_first, strict=True)]
        while not any(file.versions().items() - old.items() for file, old in pairs):
            if time.monotonic() >= give_up:
                return False
            time.sleep(0.05)
        return True


def settle(scratch: Path) -> None:
    """Once the agent has ended, carry back what a relay that was killed did not."""
    ledger = Ledger.of(scratch)
    if ledger.files:
        ledger.reconcile()
        ledger.path.unlink(missing_ok=True)
        ledger.refreshing.unlink(missing_ok=True)
