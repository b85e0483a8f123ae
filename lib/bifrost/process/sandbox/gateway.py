"""The keeper's end of a sandbox's network. It starts the proxy when that is first needed."""

import select
import socket
import sys
import threading

from bifrost.process.sandbox.entry import CHANNEL
from bifrost.process.sandbox.policy import Network

_MOST_NOTED = 200


class Gateway:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._ours, self._theirs = socket.socketpair()
        # What the program must be started with.
        self.fds = (self._theirs.fileno(),)
        self.variables = {CHANNEL: str(self._theirs.fileno())}
        # Whether each host was "reached", "refused" or "unreachable".
        self.traffic: dict[str, str] = {}

    def open(self) -> None:
        """Call it once the program has started. It serves until this process ends."""
        self._theirs.close()
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        if sys.platform == "win32":
            raise OSError("Windows has no sandbox.")
        listeners: list[socket.socket] = []
        # bubblewrap may keep the channel open, so a first caller ends the handing over too.
        while self._ours in select.select([self._ours, *listeners], [], [])[0]:
            if not (fds := socket.recv_fds(self._ours, 1, 1)[1]):
                break
            listeners.append(socket.socket(fileno=fds[0]))
        if listeners and select.select(listeners, [], []):
            # Only now: most runs never dial, and the import takes longer than they do.
            from bifrost.process.sandbox.proxy import Proxy

            Proxy(self._network, self._note).serve(listeners)

    def _note(self, host: str, fate: str) -> None:
        # A flood of refusals must not push out what was reached.
        alike = sum(each == fate for each in self.traffic.values())
        if alike < _MOST_NOTED and self.traffic.get(host) != "reached":
            self.traffic = {**self.traffic, host: fate}
