"""A real OpenSSH server on loopback, with keys, settings and a home of its own."""

import getpass
import os
import shutil
import socket
import subprocess

from herdr.scene import executable
from support.programs import require, unavailable
from support.world import until

HOST = "127.0.0.1"
USER = getpass.getuser()


def free_port():
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


class Sshd:
    def __init__(self, folder):
        program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
        if not program:
            unavailable("sshd is not installed")
        self.folder, self.port = folder, free_port()
        self.host_key, self.key, self.other_key = map(self._new_key, ("host", "id_good", "id_bad"))
        # What sshd shows before a login, and what a shell's start-up files print after it.
        self.banner, self.greeting = folder / "banner", folder / "greeting"
        login = executable(
            folder / "login", f'. {self.greeting}\nexec sh -c "$SSH_ORIGINAL_COMMAND"'
        )
        settings = {
            "ListenAddress": f"{HOST}:{self.port}",
            "HostKey": self.host_key,
            "AuthorizedKeysFile": f"{self.key}.pub",
            "PidFile": "none",
            "StrictModes": "no",
            "UsePAM": "no",
            "PermitUserRC": "no",
            "KexAlgorithms": "curve25519-sha256",
            "Banner": self.banner,
            "SetEnv": f"HOME={folder} PATH=/usr/bin:/bin",
            "ForceCommand": login,
        }
        config = folder / "sshd_config"
        config.write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
        if os.getuid() == 0:
            # Run by root, sshd insists on this folder, which its service would have made.
            os.makedirs("/run/sshd", exist_ok=True)
        log = folder / "sshd.log"
        log.touch()
        self._process = subprocess.Popen([program, "-D", "-f", config, "-E", log])
        until(lambda: "listening" in log.read_text() or self._process.poll() is not None, "sshd")
        assert self._process.poll() is None, log.read_text()

    def _new_key(self, name):
        path = self.folder / name
        subprocess.run(
            [require("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", path], check=True
        )
        return path

    def known_as(self, key):
        """A line of known_hosts which says that this server has that key."""
        return f"[{HOST}]:{self.port} {key.with_suffix('.pub').read_text()}"

    def close(self):
        self._process.terminate()
        self._process.wait()
