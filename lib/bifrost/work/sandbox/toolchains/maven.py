"""Java, with Maven."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from bifrost.base.files import read_small
from bifrost.base.system.account import home_on_record
from bifrost.evidence.outcomes.commands import program
from bifrost.work.sandbox.toolchains.needs import Cache, Folder, Toolchain, Variables
from bifrost.work.sandbox.toolchains.selection import Selection, has_option


def is_used_in(folder: Path) -> bool:
    return (folder / "pom.xml").is_file()


def _narrowed(words: Sequence[str], folder: Path, only: Selection) -> list[str] | None:
    own = only.in_language("java|kt")
    if program(words[0]) not in ("mvn", "mvnw") or not own or has_option(words, "(-D ?)?test="):
        return None
    classes = [file.stem for file in own.files if file.suffix]
    is_plain = own.names_are_words and all(name.isidentifier() for name in classes)
    if not is_plain or len(classes) < len(own.files):
        return None
    methods = f"#{'+'.join(own.names)}" if own.names else ""
    tests = ",".join(name + methods for name in classes or ["*"])
    # In a build of several modules, most hold none of them.
    return [*words, f"-Dtest={tests}", "-Dsurefire.failIfNoSpecifiedTests=false"]


def _caches(env: Variables, folder: Path) -> list[Cache]:
    home = Path(env.get("HOME") or Path.home())
    settings = os.fsdecode(read_small(home / ".m2" / "settings.xml"))
    moved = re.search(r"<localRepository>(.+?)<", re.sub(r"(?s)<!--.*?-->", "", settings))
    # Java takes the home folder from the account, unless it is told otherwise.
    places = [each / ".m2" / "repository" for each in (home, home_on_record())]
    usual = next(filter(os.path.isdir, places), places[0])
    path = Path(moved[1].strip().replace("${user.home}", str(home))) if moved else usual

    def option(at: Path) -> Variables:
        return {"MAVEN_OPTS": f"-Dmaven.repo.local={at}"} if at != places[0] else {}

    return [Cache("maven", path, option, serves_read_only=True)]


TOOLCHAIN = Toolchain(
    manifests=("pom.xml",),
    narrowed=_narrowed,
    root=lambda folders: [folder for folder in folders if is_used_in(folder)][-1],
    # Maven keeps classes whose source is gone, and `mvn clean` could not remove a mount.
    folders=(Folder("target", "output"),),
    fetch=lambda _: [["mvn", "-B", "-q", "dependency:go-offline"]],
    caches=_caches,
    ask=lambda _: "mvn -B -q org.apache.maven.plugins:maven-none-plugin:1:none",
)
