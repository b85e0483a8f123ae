import os

import pytest

from bifrost.base.errors import BifrostError, Blocked
from bifrost.base.system.files import relative
from bifrost.evidence.walk import differing, settle, walk
from bifrost.guard.paths import Workspace
from bifrost.guard.sensitive import SensitivePaths
from bifrost.work.agents.patch.bounds import Bounds
from bifrost.work.agents.patch.model import PatchError
from support.world import write


@pytest.fixture
def workspace(world):
    write(world.workspace, {"src/App.py": "a\r\nb\x1a", ".env": "KEY=1", "own.json": "{}"})
    write(world.root, {"outside.txt": "outside"})
    return Workspace(world.workspace, SensitivePaths(), [world.workspace / "own.json"])


def read(workspace, path):
    with workspace.open_file(str(path)) as file:
        return file.read()


def test_a_file_is_read_by_either_slash_any_case_and_its_drive(workspace):
    full = str(workspace.root / "src" / "App.py")
    paths = ["src/App.py", r"SRC\app.PY", full, full.swapcase(), full.replace("\\", "/")]

    assert [read(workspace, path) for path in paths] == [b"a\r\nb\x1a"] * len(paths)
    assert [entry["name"] for entry in workspace.entries(".")] == ["src"]


@pytest.mark.parametrize(
    "path", [r"..\outside.txt", r"\outside.txt", r"Q:\outside.txt", "Q:outside.txt", r"\\.\NUL\x"]
)
def test_a_path_out_of_the_workspace_is_blocked(workspace, path):
    with pytest.raises(Blocked) as caught:
        read(workspace, path)

    assert caught.value.reason == "workspace_path_escape"


def test_a_network_path_is_refused_before_anything_resolves_it(workspace, monkeypatch):
    monkeypatch.setattr(os.path, "realpath", lambda path: pytest.fail(f"resolved {path}"))

    for path in (r"\\host.invalid\share\file", "//host.invalid/share", r"\\?\UNC\host.invalid\s"):
        with pytest.raises(Blocked):
            read(workspace, path)


@pytest.mark.parametrize("path", [".ENV", r"src\..\.Env", "OWN.JSON"])
def test_case_does_not_unhide_a_file(workspace, path):
    with pytest.raises(Blocked) as caught:
        read(workspace, path)

    assert caught.value.reason == "sensitive_path_blocked"


@pytest.mark.parametrize("name", [".env::$DATA", ".env.", ".env ", "NUL", "src/con.txt", "a/C:b"])
def test_streams_devices_and_trailing_dots_are_refused_to_readers_and_patches(workspace, name):
    with pytest.raises(BifrostError, match="not a usable path"):
        read(workspace, name)
    with pytest.raises(PatchError, match="not a usable file name"):
        Bounds(workspace.root).admit(name)


def test_a_rewrite_of_the_same_size_and_a_swap_are_both_seen(world):
    write(world.workspace, {"a/one.txt": "1", "two.cmd": "2", "same.txt": "3"})
    before = walk(world.workspace)
    settle(before.values())

    write(world.workspace, {"a/one.txt": "9", "new": "2"})
    old = (world.workspace / "two.cmd").stat()
    os.utime(world.workspace / "new", ns=(old.st_atime_ns, old.st_mtime_ns))
    (world.workspace / "new").replace(world.workspace / "two.cmd")

    assert differing(before, walk(world.workspace)) == {"a/one.txt", "two.cmd"}
    assert not before["two.cmd"][0] & 0o111


def test_recorded_paths_have_forward_slashes_even_across_drives():
    assert relative(r"c:\Work\app\.git\config", r"C:\work") == "app/.git/config"
    assert relative(r"D:\settings\own.json", r"C:\work") == "D:/settings/own.json"
