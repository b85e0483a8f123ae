"""The servers that a repo's recipe gives each run."""

import json
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from bifrost.base.repo_settings import Service
from bifrost.work.sandbox.places import Places
from bifrost.work.sandbox.services import launcher

# It takes the variables of Postgres's Docker image. The last command of a run kills the server, so
# its data stays and its lock must go.
_POSTGRES = """PATH=$(dirname "$1"):$PATH; cd "$SERVICE_DATA"; chmod 700 .; rm -f postmaster.pid
user=${POSTGRES_USER:-postgres}
if [ ! -e PG_VERSION ]; then
    initdb -D . -U "$user" -A trust -E UTF8 --no-sync
    for name in "${POSTGRES_DB:-$user}" "$(id -un)"; do
        echo "create database \\"$name\\""; echo "create role \\"$name\\" superuser login"
    done | postgres --single -F -D . postgres
fi
mkdir -p "$2" 2>/dev/null || true
exec postgres -F -D . -p "$SERVICE_PORT" -k "$2"
"""


def around(argv: Sequence[str], services: Sequence[Service], folder: Path, at: Places) -> list[str]:
    """The command that runs `argv` beside them. Their data lies in `folder`."""
    orders = json.dumps([_order(service, at) for service in services])
    python, script = (os.path.realpath(path) for path in (sys.executable, launcher.__file__))
    return [python, "-I", "-S", script, str(folder), orders, *argv]


def _order(service: Service, at: Places) -> launcher.Order:
    command, ready, port = list(service.command), [], str(service.port)
    if command in (["postgres"], ["postgresql"]) and (server := _postgres()):
        command = ["sh", "-ec", _POSTGRES, "sh", str(server), "/run/postgresql" * at.mounts]
        ready = [str(server.with_name("pg_isready")), "-h", "127.0.0.1", "-p", port]
        if sys.platform == "linux" and not at.sandboxed and os.getuid() == 0:
            command = ["unshare", "--map-user=1", "--map-group=1", *command]  # It refuses root.
    elif command in (["redis"], ["redis-server"]):
        command = ["redis-server", "--port", port, "--bind", "127.0.0.1", "-::1", "--dir", "{data}"]
        command += ["--appendonly", "yes", "--appendfsync", "always"]
    env = dict(service.env)
    return {
        "name": service.name,
        "command": command,
        "port": service.port,
        "env": env,
        "ready": ready,
    }


def _postgres() -> Path | None:
    """Debian keeps it off the PATH, in a folder for each version."""
    if found := shutil.which("postgres"):
        return Path(found).resolve()
    versions = Path("/usr/lib/postgresql").glob("*/bin/postgres")
    return max(versions, key=lambda path: float(path.parts[-3]), default=None)
