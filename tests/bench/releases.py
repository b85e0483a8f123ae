"""Published releases of other people's packages, fetched on demand and never run."""

import re
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
from functools import cache
from pathlib import Path

CACHE = Path(__file__).parents[2] / ".cache" / "releases"


def files_of(registry, name, version):
    """The text files of one release, by path."""
    archive = CACHE / f"{registry}-{name}-{version}.tar.gz"
    if not archive.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            fetch = {"pypi": _fetch_sdist, "npm": _fetch_npm}[registry]
            fetch(name, version, Path(folder)).replace(archive)
    with tarfile.open(archive) as tar:
        contents = {m.name.partition("/")[2]: tar.extractfile(m).read() for m in tar if m.isfile()}
    return {
        path: data.decode(errors="replace") for path, data in contents.items() if b"\0" not in data
    }


def _fetch_sdist(name, version, folder):
    links = _sdist_links(name)
    if version not in links:
        raise SystemExit(f"pip's index offers no sdist of {name} {version}. Check `pip config`.")
    urllib.request.urlretrieve(links[version], folder / "sdist")
    return folder / "sdist"


@cache
def _sdist_links(name):
    # `pip download` would run the package's build backend; this only lists the index.
    log = _run(sys.executable, "-m", "pip", "index", "versions", "-vv", name)
    found = re.findall(r"Found link (\S+\.tar\.gz)\S* .*version: (\S+)", log)
    return {version: link for link, version in found}


def _fetch_npm(name, version, folder):
    _run("npm", "pack", "--ignore-scripts", "--pack-destination", folder, f"{name}@{version}")
    return next(folder.iterdir())


def _run(*argv):
    done = subprocess.run(argv, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, argv))} failed:\n{done.stderr}")
    return done.stdout
