"""Files that hold a package manager's credentials, and also say where its packages come from.

Hidden whole, they would cut a task off from the user's mirror, and Maven refuses an empty file.
So the sandbox shows a copy with only the settings that are known to be no secret.
"""

import os
import re
from collections.abc import Callable, Collection
from pathlib import Path
from xml.etree import ElementTree

from bifrost.base.files import read_small, write_text
from bifrost.base.system.account import home_on_record
from bifrost.process.bubblewrap import Mount

_NPM = re.compile(
    r"""\s*( (@[\w.-]+:)?registry | (https-|no)?proxy | cafile | strict-ssl | cache | store-dir
           | ignore-scripts | legacy-peer-deps | auto-install-peers | strict-peer-dependencies
           | save-exact | save-prefix | package-lock | lockfile-version | install-strategy
           | omit-lockfile-registry-resolved | node-linker | shamefully-hoist | engine-strict
           | before | (min|minimum)-release-age | (prefer-)?offline | nodedir
           | audit | fund | update-notifier )\s*=.*""",
    re.VERBOSE,
)
# Not `servers`, and not a profile's `properties`, where a signing key's passphrase is kept.
_MAVEN = frozenset(
    {
        *("localRepository", "offline", "interactiveMode", "pluginGroups", "pluginGroup"),
        *("mirrors", "mirror", "mirrorOf", "id", "url", "layout", "blocked"),
        *("proxies", "proxy", "active", "protocol", "host", "port", "nonProxyHosts"),
        *("profiles", "profile", "activation", "activeByDefault", "jdk"),
        *("activeProfiles", "activeProfile", "repositories", "repository"),
        *("pluginRepositories", "pluginRepository", "releases", "snapshots"),
        *("enabled", "updatePolicy", "checksumPolicy"),
    }
)
_USER_IN_URL = re.compile(r"(?<=://)[^\s</]*@")


def mounts(hidden: Collection[Path], scratch: Path) -> dict[Path, Mount]:
    """What to show in the place of those `hidden` files that are of this kind."""
    table = {}
    for number, home in enumerate(dict.fromkeys([Path.home(), home_on_record()])):
        for name, public in _FILES.items():
            if (path := Path(os.path.realpath(home / name))) in hidden:
                copy = scratch / f"{number}-{Path(name).name}"
                write_text(copy, _USER_IN_URL.sub("", public(read_small(path))))
                table[path] = Mount(copy)
    return table


def _npm(content: bytes) -> str:
    lines = content.decode("utf-8-sig", errors="replace").splitlines()
    return "".join(f"{line}\n" for line in lines if _NPM.fullmatch(line))


def _maven(content: bytes) -> str:
    public = ElementTree.Element("settings")
    try:
        _copy_known(ElementTree.fromstring(content.strip()), public)
    except (ElementTree.ParseError, ValueError, LookupError):
        # Maven then stops, as it does outside, and does not go round the user's mirror.
        return "Bifrost could not read this file as XML.\n"
    return ElementTree.tostring(public, encoding="unicode")


def _copy_known(source: ElementTree.Element, target: ElementTree.Element) -> None:
    for child in source:
        if (tag := child.tag.rpartition("}")[2]) in _MAVEN:
            copy = ElementTree.SubElement(target, tag)
            copy.text = child.text
            _copy_known(child, copy)


_FILES: dict[str, Callable[[bytes], str]] = {".npmrc": _npm, ".m2/settings.xml": _maven}
