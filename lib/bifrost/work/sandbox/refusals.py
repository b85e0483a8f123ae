"""When a run failed for something that the sandbox refused it: what, and the line to add."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from bifrost.base.text import listed
from bifrost.guard.sensitive import SensitivePaths
from bifrost.process.sandbox import hosts, policy
from bifrost.work.sandbox import home
from bifrost.work.sandbox.site import Site

NO_NETWORK = re.compile(
    r"network is unreachable|name resolution|(?:could(?:n't| not)|failed to) (?:resolve|connect)"
    r"|connection refused|no such host|UnknownHost"
    r"|\b(?:EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED)\b",
    re.IGNORECASE,
)
READ_ONLY = re.compile(r"read-?only file ?system|\bEROFS\b", re.IGNORECASE)
_NO_LISTENER = re.compile(r"refused|(?:could(?:n't| not)|failed to) connect", re.IGNORECASE)
_PATH = re.compile(r"""(?<=["'])/[^"'\n:]+(?=["'])|(?<![\w.:/])~?/[\w.@+/-]*\w""")
_MOST = 5


def explained(site: Site, said: str, refused: Sequence[str], *, of_tests: bool = False) -> str:
    """`said` is what the run printed about its failure. Each sentence begins with a space."""
    if not site.sandboxed:
        return ""
    if not site.mounts and (private := policy.origins(Path.home().resolve(), site.rules({}))):
        said = said.replace(f"{private[0]}/", f"{Path.home()}/")
    wanted: dict[str, Sequence[object]] = {
        "hosts": [*dict.fromkeys(refused)],
        "ports": _ports(site, said),
        **_paths(site, said),
    }
    sentences = []
    if of_tests and not site.config.verify_network and NO_NETWORK.search(said):
        sentences += [
            "The tests need the network, which is cut for them. Set verifyNetwork to true."
        ]
        del wanted["ports"]
    withheld = os.environ.keys() - site.environment().keys() if of_tests else set()
    wanted["env"] = sorted(withheld.intersection(re.findall(r"\b[A-Z][A-Z\d_]{3,}\b", said)))
    if wanted := {key: items[:_MOST] for key, items in wanted.items() if items}:
        what = "; ".join(
            _WORDS[k].format(listed([*map(str, items)])) for k, items in wanted.items()
        )
        line = f'"sandboxAllow": {json.dumps(wanted, ensure_ascii=False)}'
        sentences += [
            f"The sandbox {what}. If that is needed, add {line} to {site.config.path.name}."
        ]
    return "".join(f" {sentence}" for sentence in sentences)


_WORDS = {
    "hosts": "refused {}",
    "ports": "keeps a task from this machine's port {}",
    "read": "hides {}",
    "write": "keeps a task from writing to {}",
    "env": "withholds the variable {}",
}


def _ports(site: Site, said: str) -> list[int]:
    """Its loopback is its own, so a refusal there shows only in what it printed."""
    if not _NO_LISTENER.search(said):
        return []
    listening = set()
    with suppress(psutil.Error):
        for each in psutil.net_connections("tcp"):
            if each.laddr and each.status == psutil.CONN_LISTEN:
                is_local = hosts.is_loopback(each.laddr.ip) or each.laddr.ip == "::"
                listening |= {each.laddr.port} if is_local else set()
    ports = (int(word) for word in re.findall(r"(?<![\w.])[0-9]{4,5}\b", said))
    return sorted(listening.intersection(ports) - {*site.settings.sandbox_ports})


def _paths(site: Site, said: str) -> dict[str, Sequence[object]]:
    if found := READ_ONLY.search(said):
        # Some tools name the path on the same line, and others a little above it.
        lines = said[: said.find("\n", found.end()) % (len(said) + 1)].splitlines()[-6:]
        paths = [path for line in reversed(lines) for path in _PATH.findall(line)]
        return {"write": [*_as_typed(site, paths[:1])]}
    named = [
        path for path in {*map(os.path.expanduser, _PATH.findall(said))} if os.path.exists(path)
    ]
    rules = site.rules({}) if named else {}
    hidden = (path for path in sorted(named) if not policy.exists(Path(path).resolve(), rules))
    return {"read": [*_as_typed(site, [*hidden])]}


def _as_typed(site: Site, paths: Sequence[str]) -> Iterator[str]:
    never = (*site.config.own_files, Path("/proc"), Path("/dev"))
    for path in map(Path, paths):
        # The task's own code chose this text, and must not talk a person into sharing a key.
        is_secret = SensitivePaths().rule_for(str(path).lstrip("/") + "/" * path.is_dir())
        if (
            not is_secret
            and path not in home.too_wide()
            and not any(map(path.is_relative_to, never))
        ):
            is_in_the_home = path.is_relative_to(Path.home())
            yield f"~/{path.relative_to(Path.home())}" if is_in_the_home else str(path)
