"""The user's settings for git and the package managers, less all that could be a secret.

Those files say where packages come from, and often hold a token too. The sandbox gets a copy with
only the keys that are known to be public, and with any whose value is a plain switch or version.
"""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from bifrost.base.files import read_small
from bifrost.evidence import git_settings
from bifrost.work.sandbox import home

# Their values are addresses, or paths that the tool then needs.
_PLACES = re.compile(
    r"""registry | (extra-)?index(-url)? | default-index | find-links | constraint | url | goproxy
      | npmregistryserver | gosumdb | (python-install-)?mirror | dist-?url | (default-)?channels
      | channel-alias | @.*
      | cafile | cert | cainfo | nodedir | directory | local-registry | linker | rustc-wrapper""",
    re.VERBOSE,
)
_WORDS = re.compile(
    r"""name | replace-with | default | protocol | rustflags | target | node-linker | cache
      | (install|index)-strategy | save-prefix | before | exclude-newer | python-preference
      | link-mode | store-dir | trusted-host | ssl-verify | trusted-config-paths | idiomatic-.*
      | go(private|nosumdb|noproxy|flags|toolchain)""",
    re.VERBOSE,
)
_SECRET = re.compile(r"token|pass|secret|auth|key|credential|otp|pin$|^env$")
_PLAIN = re.compile(r"true|false|on|off|yes|no|auto|latest|lts|stable|system|v?\d{1,4}(\.\d+)*")
_PROXY = re.compile(r"(https?-?)?proxy")
_SETTING = re.compile(r"""\s*["']?([@\w][@\w.:-]*)["']?(?:\s*=|:?\s)\s*["']?(.*?)["']?\s*""")
_MORE = re.compile(r"\s+(\w+://|/\w)\S+\s*")
_PRIVATE_IN_ADDRESS = re.compile(r"""(?<=://)([^\s</]*|[^\s</:]*:(?!\d+/)[^\s<]*)@|\?[^\s"'<,]*""")
# Not `servers`, and not a profile's `properties`, where a signing key's passphrase is kept.
_MAVEN = re.compile(
    r"""localRepository | offline | interactiveMode | pluginGroups? | mirror(s|Of)? | id | url
      | layout | blocked | (activeP|p)rofiles? | activation | activeByDefault | jdk | releases
      | (pluginR|r)epositor(y|ies) | snapshots | enabled | (update|checksum)Policy""",
    re.VERBOSE,
)
_GIT_PLACES = re.compile(r"core\.(excludesfile|attributesfile|hookspath)|.*\.(templatedir|sslca.*)")
_GIT = re.compile(
    r"""user\.(name|email) | core\.(?!ssh|askpass|gitproxy).* | url\.https?:.* | http.*\.sslverify
      | (init|filter|diff|merge|pull|safe|protocol|status|index|submodule|feature)\..*""",
    re.VERBOSE,
)


def public_part(text: str) -> str:
    """Without the user and the query of each address."""
    return _PRIVATE_IN_ADDRESS.sub("", text)


@dataclass
class Settings:
    files: dict[Path, str] = field(default_factory=dict)
    # The addresses and paths that they name.
    places: list[str] = field(default_factory=list)
    # The words of the commands that git runs.
    commands: list[str] = field(default_factory=list)
    proxy: str = ""

    @classmethod
    def of_the_user(cls, repo: Path) -> "Settings":
        found = cls()
        cargo = home.place("{home}/.cargo", "CARGO_HOME")
        for path in (*map(home.place, _FILES), cargo / "config", cargo / "config.toml"):
            found.add(path)
        for variable, usual in _MOVED_BY.items():
            if (path := home.place(usual, variable)) not in found.files:
                found.add(path)
                if path in found.files:
                    found.files[home.place(usual)] = found.files.pop(path)
        found.files[home.place("{home}/.gitconfig")] = "".join(found._git(repo))
        found.places += (
            str(home.place("{config}/git") / name) for name in ("ignore", "attributes")
        )
        return found

    def add(self, path: Path) -> None:
        readers: dict[str, Callable[[str], str]] = {".toml": self._toml, ".xml": self._maven}
        kind = ".toml" if path.name == "config" else path.suffix
        if path.is_file():
            text = read_small(path).decode("utf-8-sig", errors="replace")
            try:
                self.files[path] = public_part(readers.get(kind, self._lines)(text))
            except (ValueError, ElementTree.ParseError):
                # The tool then stops, as it does outside, and does not go round the user's mirror.
                self.files[path] = "Bifrost could not read this file.\n"

    def _keeps(self, key: str, value: object) -> bool:
        key = re.split("[.:]", key.lower().replace("_", "-"))[-1]
        texts = [str(each) for each in (value if isinstance(value, list) else [value])]
        if _PROXY.fullmatch(key) and "://" in str(value):
            self.proxy = str(value)
        if _PLACES.fullmatch(key):
            self.places += (word for text in texts for word in re.split(r"[\s,|]+", text))
            return True
        is_plain = all(_PLAIN.fullmatch(text.lower()) for text in texts)
        return not _SECRET.search(key) and bool(is_plain or _WORDS.fullmatch(key))

    def _lines(self, text: str) -> str:
        """INI, NAME=VALUE, and the simple YAML that these tools write."""
        kept, key = [], ""
        for line in text.splitlines():
            if _MORE.fullmatch(line) or line.lstrip().startswith("- "):
                is_public = self._keeps(key, line.strip(" \t-"))
            elif setting := _SETTING.fullmatch(f"{line} "):
                key = setting[1].rstrip(":")
                is_public = self._keeps(key, setting[2]) or line.rstrip().endswith(":")
            else:
                key, is_public = "", bool(re.fullmatch(r"\[[\w.-]+\]\s*", line))
            kept += [f"{line}\n"] * is_public
        return "".join(kept)

    def _toml(self, text: str) -> str:
        return "".join(f"{entry}\n" for entry in self._entries(tomllib.loads(text)))

    def _entries(self, table: dict[str, object], name: str = "") -> Iterator[str]:
        def inline(inner: dict[str, object], key: str) -> str:
            return "{" + ", ".join(self._entries(inner, key)) + "}"

        for key, value in table.items():
            if isinstance(value, dict):
                text = "{}" if _SECRET.search(key.lower()) else inline(value, key)
            elif isinstance(value, list) and any(isinstance(each, dict) for each in value):
                text = f"[{', '.join(inline(x, key) for x in value if isinstance(x, dict))}]"
            else:
                is_a_version = name == "tools" and not _SECRET.search(key)
                text = _quoted(value) if is_a_version or self._keeps(key, value) else "{}"
            yield from [] if text == "{}" else [f"{_quoted(key)} = {text}"]

    def _maven(self, text: str) -> str:
        def public(source: ElementTree.Element, tag: str) -> ElementTree.Element:
            copy = ElementTree.Element(tag)
            copy.text = source.text
            self.places += [(source.text or "").strip()] * (tag == "url")
            named = ((child, child.tag.rpartition("}")[2]) for child in source)
            copy.extend([public(child, name) for child, name in named if _MAVEN.fullmatch(name)])
            return copy

        settings = ElementTree.fromstring(text.strip())
        for proxy in settings.iterfind("{*}proxies/{*}proxy"):
            said = {child.tag.rpartition("}")[2]: (child.text or "").strip() for child in proxy}
            user = f"{said['username']}:{said.get('password')}@" if said.get("username") else ""
            if said.get("active") != "false":
                self.proxy = f"http://{user}{said.get('host')}:{said.get('port', 8080)}"
        return ElementTree.tostring(public(settings, "settings"), encoding="unicode")

    def _git(self, repo: Path) -> Iterator[str]:
        settings = git_settings.of(repo) if repo.is_dir() else ()
        for key, value in ((s.key, s.value) for s in settings if s.scope == "global"):
            is_a_place = _GIT_PLACES.fullmatch(key)
            if key == "http.proxy":
                self.proxy = value
            elif is_a_place or _GIT.fullmatch(key):
                self.places += [os.path.expanduser(value)] if is_a_place else []
                self.commands += [word.strip("\"'") for word in value.split()]
                yield git_settings.spelled(public_part(key), public_part(value))


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


_FILES = (
    *("{home}/.npmrc", "{home}/.yarnrc", "{home}/.yarnrc.yml", "{home}/.bunfig.toml"),
    *("{config}/pnpm/rc", "{config}/pnpm/config.yaml", "{home}/.m2/settings.xml"),
    *("/etc/pip.conf", "{home}/.pip/pip.conf", "{config}/pip/pip.conf", "{home}/.condarc"),
    *("/etc/uv/uv.toml", "{config}/uv/uv.toml", "{config}/pypoetry/config.toml"),
    *("{config}/go/env", "{config}/mise/config.toml"),
)
_MOVED_BY = {
    **dict.fromkeys(("npm_config_userconfig", "NPM_CONFIG_USERCONFIG"), "{home}/.npmrc"),
    "PIP_CONFIG_FILE": "{config}/pip/pip.conf",
    "UV_CONFIG_FILE": "{config}/uv/uv.toml",
}
