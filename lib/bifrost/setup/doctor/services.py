"""What runs beside the tasks. None of it can be more than a warning."""

import socket
from collections.abc import Iterator

from bifrost.base.config import Config
from bifrost.base.text import counted
from bifrost.setup.doctor.check import Check, ok, warn
from bifrost.setup.http_access import PORT_VARIABLE, Access
from bifrost.setup.tunnel import settings
from bifrost.spool import locks
from bifrost.spool.layout import Spool
from bifrost.work.queue import presence


def watcher(config: Config) -> Iterator[Check]:
    spool, seen = Spool(config.spool_dir), presence.watcher(config)
    age = seen.get("heartbeat_age_seconds")
    last = "" if age is None else f" The last heartbeat was {age:.0f} s ago."
    if presence.is_watched(spool):
        if seen["available"]:
            yield ok("watcher", "running")
        else:
            beat = presence.last_beat(config)
            pid = beat["pid"] if beat else "unknown"
            detail = f"The watcher is stale: it holds the queue, and does not work on it.{last}"
            yield warn("watcher", detail, f"Resume or end it (pid {pid}), and start another.")
    elif config.start_watcher:
        yield ok("watcher", "started when a task is queued")
    else:
        pending = len(spool.ids("pending"))
        waiting = f", with {counted(pending, 'task')} pending" if pending else ""
        command = presence.command(config)
        scheduled = " Under cron, a heartbeat within the last minute is all that is needed."
        yield warn(
            "watcher",
            f"No watcher is running{waiting}.{last} {presence.last_words(config)}".strip(),
            f'Run `{command}`, or see `bifrost schedule`, or set "startWatcher": true.'
            + (scheduled if age is not None and age < 60 else ""),
        )


def http(config: Config) -> Iterator[Check]:
    port = Access.of(config).port()
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        yield warn(
            "http",
            f"Port {port} is in use or not allowed. Only `bifrost-mcp --http` needs it.",
            f"If that is not what holds it, set httpPort or {PORT_VARIABLE} to another.",
        )
    else:
        yield ok("http", f"port {port} is free" if port else "any free port")


def tunnel(config: Config) -> Iterator[Check]:
    """The keyring is left alone, since looking in it may open a dialog."""
    if locks.is_held(Spool(config.spool_dir), settings.LOCK):
        yield ok("tunnel", "running")
        return
    program, tunnel_id = settings.find_program(config), settings.find_id(config)
    if program and tunnel_id:
        yield ok("tunnel", f"{program} and {tunnel_id}; `bifrost tunnel` starts it")
    elif program:
        detail = f"{program} is installed, and no tunnel id is set."
        yield warn("tunnel", detail, "Run `bifrost tunnel`, which asks for it.")
    elif tunnel_id:
        fix = f"Put it on the PATH, or set {settings.PROGRAM_VARIABLE} to its full path."
        yield warn("tunnel", f"A tunnel id is set, and {settings.PROGRAM} was not found.", fix)
    else:
        yield ok("tunnel", "not set up; only ChatGPT needs it")
