import os
import socket
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bifrost.base.errors import BifrostError, Blocked
from bifrost.guard import paths
from bifrost.guard.paths import Workspace
from bifrost.guard.sensitive import SensitivePaths

PUBLIC, PRIVATE = b"public", b"private"


@pytest.fixture
def root(tmp_path):
    public = ["work/src/app.py", "work/README.md"]
    private = ["work/.env", "work/.ssh/work", "work/own.json", "work/spool/log"]
    outside = ["outside/app.py", "work-2/app.py"]
    for name in public + private + outside:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(PUBLIC if name in public else PRIVATE)
    return tmp_path.resolve() / "work"


@pytest.fixture
def workspace(root):
    return Workspace(root, SensitivePaths(), [root / "own.json", root / "spool"])


def read(workspace, path):
    with workspace.open_file(str(path)) as file:
        return file.read()


def refusal(workspace, path):
    with pytest.raises(Blocked) as caught:
        read(workspace, path)
    return caught.value.reply()


def swap_after_the_check(monkeypatch, swap):
    opener = paths.open_beneath

    def swap_then_open(*places):
        swap()
        return opener(*places)

    monkeypatch.setattr(paths, "open_beneath", swap_then_open)


def test_a_file_is_read_by_any_path_that_stays_inside(workspace, root, monkeypatch):
    monkeypatch.setenv("HOME", str(root.parent))
    (root / "链接 one").symlink_to("src")
    paths = ["src/app.py", "./src//../src/app.py", root / "src/app.py", "链接 one/app.py"]
    assert {read(workspace, path) for path in [*paths, "~/work/src/app.py"]} == {PUBLIC}


def test_a_workspace_named_through_a_link_can_be_read(root):
    link = root.parent / "shortcut"
    link.symlink_to(root)
    workspace = Workspace(link, SensitivePaths(), [link / "own.json"])
    assert read(workspace, "README.md") == PUBLIC
    assert refusal(workspace, "own.json")["reason"] == "sensitive_path_blocked"


def test_a_link_that_leaves_the_workspace_is_refused_and_shows_nothing(workspace, root):
    (root / "notes.txt").symlink_to(root.parent / "outside/app.py")
    reply = refusal(workspace, "notes.txt")
    assert reply["reason"] == "workspace_path_escape"
    assert "outside the workspace" in reply["error"]
    assert PRIVATE.decode() not in str(reply)
    assert {"name": "notes.txt", "type": "file"} in workspace.entries(".")


@pytest.mark.parametrize("path", ["..", "../outside/app.py", "../work-2/app.py", "src/../../gone"])
def test_a_path_outside_is_refused_whether_or_not_it_exists(workspace, root, path):
    assert refusal(workspace, path)["reason"] == "workspace_path_escape"
    assert refusal(workspace, root / path)["reason"] == "workspace_path_escape"


def test_a_sensitive_file_is_refused_by_its_rule_under_either_name_of_a_link(workspace, root):
    (root / "notes.txt").symlink_to(".env")
    (root / "keys").symlink_to(".ssh")
    (root / "a.pem").symlink_to("README.md")
    paths = [".ENV", "notes.txt", "keys/work", "a.pem"]
    rules = [refusal(workspace, path)["matched_rule"] for path in paths]
    assert rules == [".env", ".env", ".ssh/", "*.pem"]


def test_no_exception_or_hard_link_opens_the_config_or_the_spool(root):
    workspace = Workspace(root, SensitivePaths(["!*"]), [root / "own.json", root / "spool"])
    os.link(root / "own.json", root / "copy.txt")
    for path in ("own.json", "OWN.json", "spool/log", "copy.txt"):
        assert "Bifrost's own" in refusal(workspace, path)["error"]


def test_a_listing_puts_folders_first_and_omits_what_is_blocked(workspace, root):
    (root / "notes.txt").symlink_to(".env")
    (root / os.fsdecode(b"caf\xe9")).touch()
    assert workspace.entries("") == [
        {"name": "src", "type": "directory"},
        {"name": "caf\ufffd", "type": "file", "size": 0},
        {"name": "README.md", "type": "file", "size": len(PUBLIC)},
    ]


def test_a_fifo_and_a_socket_are_refused_without_waiting(workspace, root, monkeypatch):
    monkeypatch.chdir(root)
    os.mkfifo("pipe")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("socket")
        for name in ("pipe", "socket"):
            with pytest.raises(BifrostError, match="not a regular file"):
                read(workspace, name)
            with pytest.raises(BifrostError, match="not a folder"):
                workspace.entries(name)


def test_a_device_is_refused():
    with pytest.raises(BifrostError, match="not a regular file"):
        read(Workspace(Path(os.devnull).parent, SensitivePaths(), []), os.devnull)


@pytest.mark.parametrize(
    ("swapped", "target"),
    [("src/app.py", "outside/app.py"), ("src", "outside"), ("src/app.py", "work/.env")],
)
def test_a_link_swapped_in_after_the_check_is_not_followed(
    workspace, root, monkeypatch, swapped, target
):
    def swap():
        (root / swapped).rename(root / "old")
        (root / swapped).symlink_to(root.parent / target)

    swap_after_the_check(monkeypatch, swap)
    with pytest.raises(BifrostError, match="changed during the call"):
        read(workspace, "src/app.py")


def test_a_fifo_swapped_in_after_the_check_does_not_hang(workspace, root, monkeypatch):
    os.mkfifo(root / "pipe")
    swap_after_the_check(monkeypatch, lambda: (root / "pipe").rename(root / "README.md"))
    with pytest.raises(BifrostError, match="not a regular file"):
        read(workspace, "README.md")


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("gone.txt", "not found"),
        ("README.md/a", "not found"),
        ("src", "is a folder"),
        ("loop", "links that loop"),
        ("a\0b", "NUL"),
        ("\ud800", "not valid Unicode"),
        pytest.param("a" * 300, "cannot be read", id="long name"),
        pytest.param("a/" * 3000, "the limit is 4096", id="long path"),
    ],
)
def test_a_path_that_cannot_be_read_is_explained(workspace, root, path, message):
    (root / "loop").symlink_to("loop")
    with pytest.raises(BifrostError, match=message):
        read(workspace, path)


LINKS = {"up": "..", "out": "../outside", "here": ".", "loop": "loop", "notes": ".env"}
NAMES = ["..", ".", "", "src", "work", "outside", "spool", ".ssh", *LINKS]
ENDS = ["app.py", "README.md", ".env", "notes", "own.json", "log", "work"]


@settings(
    derandomize=True,
    max_examples=400,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.sampled_from(NAMES), max_size=4), st.sampled_from(ENDS) | st.text(max_size=5))
def test_any_path_gives_a_public_file_or_a_clean_error(workspace, root, folders, end):
    for name, target in LINKS.items():
        if not (root / name).is_symlink():
            (root / name).symlink_to(target)
    descriptors = len(os.listdir("/dev/fd"))
    try:
        assert read(workspace, "/".join([".", *folders, end])) == PUBLIC
    except BifrostError as error:
        assert error.remedy
    assert len(os.listdir("/dev/fd")) == descriptors
