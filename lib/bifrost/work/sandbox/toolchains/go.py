"""Go, with modules."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from bifrost.evidence.outcomes.commands import runner_of
from bifrost.work.sandbox import home
from bifrost.work.sandbox.toolchains import needs
from bifrost.work.sandbox.toolchains.needs import Cache, Toolchain, Variables
from bifrost.work.sandbox.toolchains.selection import Selection, has_option, operands

_TEST = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)


def _narrowed(words: Sequence[str], folder: Path, only: Selection) -> list[str] | None:
    own = only.in_language("go")
    if runner_of(words) != "go" or "-args" in words or not own or not own.names_are_words:
        return None
    # Go tests whole packages, so a file's tests can be chosen only by their names.
    own = replace(own, names=own.names or tuple(_TEST.findall(own.source or "")))
    if own.source is not None and not own.names:
        return None
    if own.names and has_option(words, r"--?(test\.)?run\b"):
        return None
    folders = [*dict.fromkeys(file.parent if file.suffix else file for file in own.files)]
    start = words.index("test")
    given = {start + at: words[start + at] for at in operands(words[start:], ("-coverpkg",))}
    given = {at: word for at, word in given.items() if folders and word.startswith(".")}
    for place in folders:
        if "..." in str(place) or (given and not any(_matches(place, p) for p in given.values())):
            return None
    kept = [word for at, word in enumerate(words) if at not in given]
    names = [f"-run=^({own.name_pattern})$"] if own.names else []
    return [*kept, *(f"./{place}" for place in folders), *names]


def _matches(package: PurePosixPath, pattern: str) -> bool:
    top = PurePosixPath(pattern.removesuffix("..."))
    return package.is_relative_to(top) if pattern.endswith("...") else package == top


def _caches(given: Variables, folder: Path) -> list[Cache]:
    env = {**needs.settings_in(home.place("{config}/go/env", env=given)), **given}
    paths = str(home.place("{home}/go", "GOPATH", env)).split(os.pathsep)
    packages = Path(paths[0], "pkg")

    def first_on_the_path(at: Path) -> Variables:
        return {"GOPATH": os.pathsep.join(dict.fromkeys([str(at.parent), *paths]))}

    return [
        needs.named_by("GOCACHE", env, "{cache}/go-build"),
        # Beside the modules lies what Go has seen of the checksum database.
        Cache("go/pkg", packages, first_on_the_path, serves_read_only=True),
        needs.named_by("GOMODCACHE", {"GOMODCACHE": f"{packages}/mod", **env}, "", read_only=True),
    ]


TOOLCHAIN = Toolchain(
    manifests=("go.mod", "go.sum"),
    narrowed=_narrowed,
    companions=("go.work", "go.work.sum"),
    fetch=lambda _: [["go", "mod", "download"]],
    caches=_caches,
    sources=("GOPROXY", "GONOPROXY", "GOPRIVATE", "GOSUMDB", "GONOSUMDB", "GO111MODULE"),
    ask=lambda _: "go mod init ask && go get golang.org/x/sync@v0.1.0",
)
