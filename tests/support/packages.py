"""Tiny packages for pip, uv, npm and pnpm, and a developer who installs them."""

import io
import json
import os
import subprocess
import tarfile
import zipfile
from itertools import chain

from support.world import CHECKOUT, contents, git, write

# More than Bifrost copies, so that a folder which holds it is shared under an overlay.
BALLAST = bytes(9 << 20)
# A build backend in the project itself, which makes an editable install of src/.
BACKEND = """import os, tomllib, zipfile

def build_editable(folder, config_settings=None, metadata_directory=None):
    project = tomllib.load(open("pyproject.toml", "rb"))["project"]
    needs = "".join(f"Requires-Dist: {each}\\n" for each in project["dependencies"])
    files = {
        "shop.pth": os.path.abspath("src"),
        "shop-1.dist-info/METADATA": f"Metadata-Version: 2.1\\nName: shop\\nVersion: 1\\n{needs}",
        "shop-1.dist-info/WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any",
        "shop-1.dist-info/entry_points.txt": "[console_scripts]\\nshop = shop:main",
    }
    files["shop-1.dist-info/RECORD"] = "".join(f"{name},,\\n" for name in files)
    with zipfile.ZipFile(f"{folder}/shop-1-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return "shop-1-py3-none-any.whl"
"""


class Registry:
    """Each package exports its version as a number."""

    def __init__(self, folder, address):
        self.folder, self.address = folder, address
        self.variables = {
            "PIP_INDEX_URL": f"{address}/simple",
            "UV_DEFAULT_INDEX": f"{address}/simple",
            "npm_config_registry": f"{address}/npm",
        }
        write(folder, {"simple/index.html": ""})

    def wheels(self, name, *versions):
        (self.folder / "simple" / name).mkdir()
        for version in versions:
            record = f"{name}-{version}.dist-info"
            files = {
                f"{name}.py": f"VERSION = {version}\n",
                f"{record}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
                f"{record}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            }
            files[f"{record}/RECORD"] = "".join(
                f"{path},,\n" for path in (*files, f"{record}/RECORD")
            )
            path = self.folder / "simple" / name / f"{name}-{version}-py3-none-any.whl"
            with zipfile.ZipFile(path, "w") as wheel:
                for member, text in files.items():
                    wheel.writestr(member, text)

    def tarballs(self, name, *majors):
        releases = {}
        for major in majors:
            manifest = {"name": name, "version": f"{major}.0.0"}
            files = {"package.json": json.dumps(manifest), "index.js": f"module.exports = {major}"}
            archive = io.BytesIO()
            with tarfile.open(fileobj=archive, mode="w:gz") as tar:
                for member, text in files.items():
                    entry = tarfile.TarInfo(f"package/{member}")
                    entry.size = len(text)
                    tar.addfile(entry, io.BytesIO(text.encode()))
            path = f"npm/{name}-{major}.tgz"
            write(self.folder, {path: archive.getvalue()})
            releases[f"{major}.0.0"] = manifest | {"dist": {"tarball": f"{self.address}/{path}"}}
        listing = {"name": name, "versions": releases, "dist-tags": {"latest": max(releases)}}
        write(self.folder, {f"npm/{name}": json.dumps(listing)})


class Developer:
    def __init__(self, world):
        self.world = world
        self.repo = world.workspace / "app"

    def run(self, command, folder=None):
        options = {"cwd": folder or self.repo, "env": self.world.env, "text": True}
        done = subprocess.run(["sh", "-ec", command], capture_output=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self, files, set_up="true", ballast=()):
        """Make the project, set it up, and commit what that leaves."""
        self.world.repo(files=files)
        self.run(set_up)
        write(self.repo, {f"{os.fspath(folder)}/ballast": BALLAST for folder in ballast})
        git(self.repo, "add", "-A")
        git(self.repo, "commit", "-q", "--allow-empty", "-m", "Set up")

    def task(self, script, *verify, **request):
        """One whose agent stops at the first slip, and which leaves the developer's files alone."""
        theirs = [self.world.home] + [self.repo] * (request.get("isolation") != "none")
        before = [*map(contents, theirs)]
        task = self.world.run(f"set -e\n{script}", verify=verify, **request)
        if self.world.settings["sandbox"] == "off":
            # Unconfined, the tools use their caches as they always do.
            del theirs[0], before[0]
        for folder, old in zip(theirs, before, strict=True):
            new = contents(folder)
            touched = [name for name in old | new if old.get(name) != new.get(name)]
            assert all(name.startswith(".local/state/bifrost/") for name in touched), touched
        return task

    def left_in_the_spool(self, *names):
        # Path.rglob would raise for a folder that is being cleared.
        found = ((at, n) for at, *inside in os.walk(self.world.spool) for n in chain(*inside))
        paths = (os.path.join(at, name) for at, name in found if name in names)
        # A checkout under /tmp leaves the place where its own environment was mounted.
        return [path for path in paths if not path.endswith(f"/{CHECKOUT.name}/.venv")]


def ending(task):
    """A task's status and verdict, and for one that is no pass, why."""
    result = task.result
    why = [] if result["verdict"] == "pass" else [task.troubles, *result["errors"]]
    return (result["status"], result["verdict"], *why)


PASSED = ("done", "pass")
