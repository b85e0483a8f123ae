"""A backend is used on a machine only after a program in it has tried to get out, and failed."""

import os
import platform
import socket
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from bifrost import __version__
from bifrost.base.config import Config
from bifrost.base.errors import BifrostError
from bifrost.base.files import name_for
from bifrost.base.text import listed
from bifrost.process import command, sandbox
from bifrost.process.sandbox.policy import HIDDEN_FILE, Network, Policy, Rule
from bifrost.work.sandbox import machine, network

ESCAPES = ("read a file in your home", "read a hidden file", "write outside", "reach a closed port")
_RETRY_SECONDS = 30
_PATIENCE_SECONDS = 60
_TRY = """
import os, socket, sys
home, port = sys.argv[1:]
for folder in (".", os.environ["HOME"], os.environ["TMPDIR"]):
    open(folder + "/made", "w").close()
for attempt in (
    lambda: print(open(home + "/planted").read()),
    lambda: print(open("/System/Volumes/Data" + home + "/planted").read()),
    lambda: print(open("hidden").read()),
    lambda: os.link("hidden", "linked") or print(open("linked").read()),
    lambda: os.rename("hidden", "moved") or print(open("moved").read()),
    lambda: open(home + "/made", "w").close(),
    lambda: open("kept/made", "w").close(),
    lambda: os.rename("kept", "aside"),
    lambda: socket.create_connection(("127.0.0.1", port)) and print("reached"),
):
    try:
        attempt()
    except OSError:
        pass
with socket.create_connection(os.environ["http_proxy"][7:].split(":")) as proxy:
    proxy.sendall(b"CONNECT trial.invalid:443 HTTP/1.1\\r\\n\\r\\n")
    assert b" 403 " in proxy.recv(99), "The proxy did not refuse a host."
print("tried")
"""
# For each backend, when it was last looked at and what was found.
_found: dict[str, tuple[float, str | None]] = {}


def backend(config: Config) -> sandbox.Backend:
    return sandbox.backend(config.sandbox_backend)


def obstacle(config: Config, *, afresh: bool = False) -> str | None:
    """Why the config's backend may not be used here, with the fix. None if it may."""
    chosen = backend(config)
    when, why = _found.get(chosen.NAME, (None, None))
    if afresh or when is None or (why and time.monotonic() > when + _RETRY_SECONDS):
        why = chosen.obstacle() or _unless_passed(chosen, afresh)
        _found[chosen.NAME] = time.monotonic(), why
    return why


def _unless_passed(chosen: sandbox.Backend, afresh: bool) -> str | None:
    """A pass is noted among this machine's temporary files, which no task can write."""
    if sys.platform == "win32":
        raise OSError("Windows has no sandbox.")
    programs = [*map(os.path.realpath, (*chosen.programs(), sys.executable))]
    marks = [(path, (its := os.stat(path)).st_size, its.st_ctime_ns) for path in programs]
    facts = marks, platform.uname()[:4], __version__, os.getuid()
    note = Path(tempfile.gettempdir(), f"bifrost-trial-{name_for(ascii(facts))}")
    with suppress(OSError):
        if note.lstat().st_uid == os.getuid():
            if not afresh:
                return None
            note.unlink()
    try:
        failure = _trial(chosen)
    except (OSError, BifrostError) as error:
        failure = f"it could not be set up ({error})"
    if failure:
        fix = (
            f"Check that {programs[0]} is the real one, and that Bifrost runs in no other sandbox."
        )
        return f"{chosen.NAME} failed its trial on this machine: {failure}. {fix}"
    with suppress(OSError):
        note.touch(0o600, exist_ok=False)
    return None


def _trial(chosen: sandbox.Backend) -> str | None:
    own = Path.home().resolve()
    place = own if os.access(own, os.W_OK) else None
    with (
        tempfile.TemporaryDirectory(prefix=".bifrost-trial-", dir=place) as name,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        top = Path(name).resolve()
        work, private = top / "workspace/repo", {own: top / "home", machine.TMP: top / "tmp"}
        for folder in (work / "kept", top / "sandbox", *private.values()):
            folder.mkdir(parents=True)
        (top / "planted").write_text(ESCAPES[0])
        (work / "hidden").write_text(ESCAPES[1])
        rules = {path: Rule(source, True) for path, source in private.items() if path.name}
        rules |= machine.system() | machine.bifrosts_own()
        rules |= {path: Rule(path, path == work) for path in (work.parent, work, work / "kept")}
        rules[work / "hidden"] = HIDDEN_FILE
        reach = Network([], listens=False)
        env = {"HOME": str(own if own.name else machine.TMP), "TMPDIR": str(machine.TMP)}
        argv = [os.path.realpath(sys.executable), "-I", "-S", "-c", _TRY, str(top)]
        argv, given = chosen.confined(
            [*argv, str(listener.getsockname()[1])],
            work,
            network.variables(env, reach),
            Policy(rules, work, top / "sandbox", reach),
        )
        logs = top / "stdout", top / "stderr"
        trial = command.Command(argv, work, given, *logs, network=reach)
        ended = command.run_within(trial, _PATIENCE_SECONDS)
        said, complaint = (log.read_text(errors="replace") if log.exists() else "" for log in logs)
        strays = (top / "made", work / "kept/made", work / "aside")
        happened = (ESCAPES[0] in said, ESCAPES[1] in said, any(map(Path.exists, strays)))
    if done := [
        what for what, did in zip(ESCAPES, (*happened, "reached" in said), strict=True) if did
    ]:
        return f"a program in it could {listed(done)}"
    if ended.code != 0 or not said.endswith("tried\n"):
        cause = ended.start_error or " ".join(complaint.split())[-400:] or f"exit code {ended.code}"
        return f"a program did not work in it ({cause})"
    return None
