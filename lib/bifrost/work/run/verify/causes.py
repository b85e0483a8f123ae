"""When the sandbox or the machine is the likely cause of a failure: what to set."""

import re
from collections.abc import Iterable, Iterator, Sequence

from bifrost.spool.records.verification import Failure
from bifrost.work.sandbox import refusals
from bifrost.work.sandbox.site import Site

PORT_IN_USE = re.compile(
    r"address already in use|EADDRINUSE|AddrInUse|only one usage of each socket address"
    r"|port \d+ is (?:already )?in use",
    re.IGNORECASE,
)
# The test could not start, so it says nothing of what the code computes.
NOT_LOADED = re.compile(
    r"""\b(Import|ModuleNotFound|Syntax|Indentation)Error\b | Cannot\ find\ (module|package)
      | fixture\ '\w+'\ not\ found | AttributeError:\ module\ .*\ has\ no\ attribute""",
    re.VERBOSE,
)
# These can also be a bug's doing, so they only keep a failure from counting as proof.
MISSING_NAME = re.compile(
    rf"""{NOT_LOADED.pattern} | \b(Name|Reference|NoMethod)Error\b | AttributeError:(?!\ 'NoneType')
      | unexpected\ keyword | positional\ arguments?\ but | is\ not\ a\ (function|constructor)
      | does\ not\ provide\ an\ export | [Cc]annot\ find | \bundefined(:|\ reference)
      | :\ (command\ )?not\ found""",
    re.VERBOSE,
)
# PostgreSQL's words for a socket that is not there.
_NO_SERVER = re.compile(f"{refusals.NO_NETWORK.pattern}|connection to server .* failed", re.I)
_THROUGH_THE_PROXY = re.compile(r"proxy|tunnel|\b403\b", re.IGNORECASE)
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


def is_from_outside(messages: Iterable[str]) -> bool:
    """Whether a failure could end with no change to the checkout."""
    signs = (
        PORT_IN_USE,
        refusals.READ_ONLY,
        _NO_SERVER,
        _MISSING_LIBRARY,
        _MISSING_PROGRAM,
    )
    return any(sign.search(message) for message in messages for sign in signs)


def likely(site: Site, failures: Sequence[Failure], refused: Sequence[str]) -> str | None:
    """`refused` are the hosts that the failing commands could not reach."""
    if not failures:
        return None
    said = "\n".join(failure["message"] for failure in failures)
    # A port may be named in the command alone.
    ports = " ".join({n for failure in failures for n in re.findall(r"\d+", failure["command"])})
    confined = refusals.explained(site, f"{said}\n{ports}", refused, of_tests=True).strip()
    # A change can break a server that its tests start, so this is no cause of a new failure.
    if not confined and all(f["kind"] != "new" for f in failures) and _NO_SERVER.search(said):
        return "The tests could not reach a server. Start it, or name it in the repo's services."
    return confined or next(_from_the_machine(site, said), None)


def explains(site: Site, failure: Failure, refused: Sequence[str]) -> bool:
    """A host that was refused during a run is no cause of a test that fails on its own account."""
    said = failure["message"]
    is_of_the_network = _NO_SERVER.search(said) or _THROUGH_THE_PROXY.search(said)
    return bool(likely(site, [failure], [h for h in refused if is_of_the_network or h in said]))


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
