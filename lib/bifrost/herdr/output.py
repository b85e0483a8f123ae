"""Herdr's replies and errors, picked out of whatever a login prints around them."""

import json
import re
from collections.abc import Iterator

from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError
from bifrost.herdr.settings import PREFIX

_OBJECT_START = re.compile(r'\{\s*"')
# Before 0.8.0, a missing or dead socket is a raw I/O error.
_NO_SOCKET = re.compile(
    r"kind: (?:NotFound|ConnectionRefused)|(?:No such file or directory|Connection refused) \(os"
)
_USAGE = re.compile(r"usage:|(?:unknown|invalid) (?:read |sub)?(?:command|option|source)", re.I)
_OWN_LINE = re.compile(r"^(?:[Ee]rror:|usage:|unknown |invalid |missing ).*", re.M)

_LIST_AGAIN = "List the agents again: the pane has closed or moved, or its agent has left."
_REMEDIES = {
    "agent_not_found": _LIST_AGAIN,
    "pane_not_found": _LIST_AGAIN,
    "agent_target_ambiguous": "List the agents again, and rename any that is named like a pane.",
    "server_not_running": "Start Herdr there, as the same user. Locally, HERDR_SESSION or "
    "HERDR_SOCKET_PATH chooses another session than the default.",
    "protocol_mismatch": "Restart the Herdr server after an update, or point "
    f"{PREFIX}HERDR_BIN at the version that it runs.",
}
_TOO_OLD = "Update Herdr: listing agents needs 0.5.10, and the detection source 0.6.9."
_TRY_IT = "Run `herdr agent list` there to see whether Herdr works."


def reply(stdout: str) -> tuple[Json, str]:
    """An agent command's result, and what the remote shell's start-up files printed before it."""
    for start, found in reversed(list(_objects(stdout))):
        if isinstance(found.get("result"), dict):
            return found["result"], stdout[:start]
    raise malformed("holds no JSON reply" if stdout.strip() else "is empty, where JSON was due")


def malformed(problem: str) -> BifrostError:
    return BifrostError(f"Herdr's output {problem}.", f"Check that {PREFIX}HERDR_BIN names Herdr.")


def without_preamble(stdout: str, preamble: str) -> str:
    """Drop what the last login printed first, if this one did too. Its numbers may differ."""
    pattern = "[0-9]+".join(map(re.escape, re.split("[0-9]+", preamble)))
    if stdout.startswith(preamble):
        return stdout[len(preamble) :]
    found = re.match(pattern, stdout)
    return stdout[found.end() :] if found else stdout


def failure(exit_code: int, printed: str, over_ssh: bool) -> tuple[str | None, str, str]:
    """Herdr's code for the error, its words, and a remedy."""
    for _, found in reversed(list(_objects(printed))):
        # Before 0.7.5, the errors of `pane read` have no envelope.
        error = found.get("error", found)
        if isinstance(error, dict) and isinstance(code := error.get("code"), str):
            return code, str(error.get("message", "")), _REMEDIES.get(code, _TRY_IT)
    # A login banner lies in the same stream, and tends to name the machine.
    words = "".join(_OWN_LINE.findall(printed)[-1:]) if over_ssh else printed.strip()
    if _NO_SOCKET.search(words):
        return "server_not_running", words, _REMEDIES["server_not_running"]
    return None, words, _TOO_OLD if exit_code == 2 or _USAGE.search(words) else _TRY_IT


def _objects(text: str) -> Iterator[tuple[int, Json]]:
    """The outermost JSON objects in a text, each with its place."""
    decoder, position = json.JSONDecoder(), 0
    while opening := _OBJECT_START.search(text, position):
        try:
            found, position = decoder.raw_decode(text, opening.start())
        except RecursionError:
            return
        except ValueError:
            position = opening.end()
        else:
            yield opening.start(), found
