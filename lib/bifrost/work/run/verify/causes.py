"""When the sandbox or the machine is the likely cause of a failure: what to set."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from bifrost.spool.records.verification import Failure
from bifrost.work.sandbox.site import Site

PORT_IN_USE = re.compile(
    r"address already in use|EADDRINUSE|AddrInUse|only one usage of each socket address"
    r"|port \d+ is (?:already )?in use",
    re.IGNORECASE,
)
_READ_ONLY = re.compile(r"read-?only file ?system|\bEROFS\b", re.IGNORECASE)
_NO_NETWORK = re.compile(
    r"network is unreachable|name resolution|could(?:n't| not) resolve|connection refused"
    r"|no such host|\b(?:EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED)\b|UnknownHost",
    re.IGNORECASE,
)
_MISSING_LIBRARY = re.compile(
    r"""(?: No\ module\ named | Cannot\ find\ (?:module|package) | Failed\ to\ resolve\ import
          | no\ required\ module\ provides\ package | no\ matching\ package\ named
          | Could\ not\ find\ artifact | error\ while\ loading\ shared\ libraries:
        )\ ['"`]?(@?\w[\w./:@+-]*\w)""",
    re.VERBOSE,
)
_MISSING_PROGRAM = re.compile(
    r"execvp (\S+): No such|(\S+): (?:command )?not found$|^'(\S+)' could not be started"
    r"|^g?make(?:\[\d+\])?: (\S+): No such file",
    re.MULTILINE,
)
_PATH = re.compile(r"(?<![\w.])/[\w.@+/-]*\w")
# The sandbox shows these empty, though servers keep their sockets there.
_EMPTIED = ("/run/", "/var/run/", "/var/tmp/", "/tmp/")


def is_from_outside(messages: Iterable[str]) -> bool:
    """Whether a failure could end with no change to the checkout."""
    signs = (PORT_IN_USE, _READ_ONLY, _NO_NETWORK, _MISSING_LIBRARY, _MISSING_PROGRAM)
    return any(sign.search(message) for message in messages for sign in signs)


def likely(site: Site, failures: Sequence[Failure]) -> str | None:
    said = "\n".join(failure["message"] for failure in failures)
    confined = _from_the_sandbox(site, said) if site.sandboxed else ()
    return next(
        (cause for causes in (confined, _from_the_machine(site, said)) for cause in causes), None
    )


def _from_the_sandbox(site: Site, said: str) -> Iterator[str]:
    if found := _READ_ONLY.search(said):
        # Some tools name the path on the same line, and others a little above it.
        lines = said[: said.find("\n", found.end()) % (len(said) + 1)].splitlines()[-6:]
        paths = (path for line in reversed(lines) for path in _PATH.findall(line))
        place = next(paths, "the folder that they write")
        yield f"The sandbox keeps the tests from writing there. Add {place} to sandboxAllow.write."
    for path in _PATH.findall(said):
        if path.startswith(_EMPTIED) and _is_socket(path):
            yield f"The sandbox hides the socket {path}. Add its folder to sandboxAllow.read."
    if not site.config.verify_network and _NO_NETWORK.search(said):
        yield "The tests need the network, which is cut for them. Set verifyNetwork to true."
    withheld = os.environ.keys() - site.environment().keys()
    for name in re.findall(r"\b[A-Z][A-Z\d_]{3,}\b", said):
        if name in withheld:
            yield f"The sandbox withholds the variable {name}. Add it to sandboxAllow.env."


def _is_socket(path: str) -> bool:
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _from_the_machine(site: Site, said: str) -> Iterator[str]:
    remedy = "Install it, then retry the task."
    if site.isolated:
        remedy = "Have the repo's setupCommands install it, or list its folder in copyPaths."
    for found in _MISSING_PROGRAM.finditer(said):
        program = next(filter(None, found.groups()))
        yield f"The program {program} is not installed, or not on the PATH. {remedy}"
    for name in _MISSING_LIBRARY.findall(said):
        top = re.split(r"[./]", name)[0]
        places = (site.folder / home / top for home in ("", "src", "lib"))
        if not any(place.is_dir() or place.with_suffix(".py").exists() for place in places):
            yield f"The dependency {name} is missing. {remedy}"
    if PORT_IN_USE.search(said):
        yield "Another program holds a port that the tests need. Stop it, then retry the task."
