import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bifrost.base.errors import BifrostError
from bifrost.base.files import remove_tree, write_bytes
from bifrost.guard.redact import Redactor
from bifrost.process.spawn import start
from bifrost.spool import locks
from bifrost.spool.intake import intake
from bifrost.spool.layout import Spool
from bifrost.work.review.output import Follower
from support.world import until, write
from windows.scenes import STAY

PRELUDE = """
from bifrost.spool import locks
from bifrost.spool.intake import intake
from bifrost.spool.layout import Spool
spool = Spool(Path({root!r}))
"""


@pytest.fixture
def spool(world):
    return Spool(world.spool).prepare()


def script(world, source):
    return world.python(PRELUDE.format(root=str(world.spool)) + source)


def test_a_lock_has_one_owner_and_is_freed_by_its_death(world, spool):
    owner = world.background(script(world, "held = locks.lock(spool, 'task')" + STAY))
    until(lambda: locks.is_held(spool, "task"), "the lock")
    assert locks.try_lock(spool, "task") is None

    owner.kill()

    until(lambda: not locks.is_held(spool, "task"), "the lock to be free")


def test_a_child_keeps_an_inherited_lock_held_after_its_parent_lets_go(world, spool):
    ready = world.root / "ready"
    with locks.lock(spool, "task") as held, locks.lock(spool, "other"):
        source = f"locks.require_inherited(spool, 'task', {held.fd})\nopen({str(ready)!r}, 'w')"
        child = start(script(world, source + STAY), keep_fds=[held.fd], errors=None)
    try:
        until(ready.exists, "the child")
        assert locks.is_held(spool, "task")
        assert not locks.is_held(spool, "other")
    finally:
        child.kill()
    until(lambda: not locks.is_held(spool, "task"), "the lock to be free")


def test_another_lock_does_not_pass_for_the_inherited_one(spool):
    with locks.lock(spool, "task"), locks.lock(spool, "other") as other:
        for descriptor in (other.fd, 123456):
            with pytest.raises(BifrostError, match="does not hold"):
                locks.require_inherited(spool, "task", descriptor)


def test_a_lock_can_be_discarded_while_held_and_its_name_used_again(spool):
    with locks.lock(spool, "task"):
        locks.discard(spool, "task")
        assert not locks.is_held(spool, "task")
        locks.lock(spool, "task").release()
    locks.discard(spool, "task")

    assert {path.name for path in (spool.root / "locks").iterdir()} <= {"gate.lock"}


def test_stamps_from_racing_processes_are_all_different(world, spool):
    source = """
stamps = []
for _ in range(100):
    with intake(spool) as desk:
        stamps += [desk.stamp(), desk.stamp()]
Path(f"{os.getpid()}.stamps").write_text(json.dumps(stamps)[1:-1])
"""
    racers = [world.background(script(world, source)) for _ in range(3)]
    assert [racer.wait() for racer in racers] == [0, 0, 0]

    stamps = [int(s) for p in world.root.glob("*.stamps") for s in p.read_text().split(",")]
    assert len(set(stamps)) == 600
    with intake(spool) as desk:
        assert desk.stamp() > max(stamps)


def test_a_write_waits_for_a_reader_that_has_the_file_open(world, monkeypatch):
    path = world.root / "status.json"
    write_bytes(path, b"old")
    refused, replace = threading.Event(), os.replace

    def noting_refusals(*paths):
        try:
            replace(*paths)
        except PermissionError:
            refused.set()
            raise

    monkeypatch.setattr(os, "replace", noting_refusals)
    with ThreadPoolExecutor() as pool:
        with path.open("rb"):
            writing = pool.submit(write_bytes, path, b"new\n\x1a")
            until(refused.is_set, "the rename to be refused")
        writing.result()

    assert path.read_bytes() == b"new\n\x1a"


def test_following_a_log_leaves_nothing_open_to_hold_its_task_in_place(spool):
    write(spool.root, {"running/task/stdout.log": "one\n"})
    log = spool.root / "running" / "task" / "stdout.log"
    follower = Follower(spool, "task", "stdout", Redactor())
    assert follower.new_lines(finished=False) == ["one"]
    with log.open("ab") as file:
        file.write(b"two\n")
    assert follower.new_lines(finished=False) == ["two"]

    log.rename(log.with_name("attempt-1.stdout.log"))


def test_a_folder_of_read_only_files_is_removed(world):
    path = world.workspace / "objects" / "ab" / "cdef"
    path.parent.mkdir(parents=True)
    path.touch(0o444)

    remove_tree(world.workspace / "objects")

    assert not any(world.workspace.iterdir())
