"""Sandboxed worktree tasks on the projects of `make test-real`, against the same work by hand.

Each time is taken by the clock and in processor time. Other work on the machine stretches only the
first, so a row is judged by the clock only if there was none.
"""

import ctypes
import json
import os
import resource
import shlex
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import psutil

from bench.overhead.measuring import Row, median_of_each, ms
from bifrost.base.files import remove_tree
from real import programs
from real.developer import Developer
from real.night import Night
from real.project import Project
from real.projects import PROJECTS
from support.world import Task

RUNS = 3
# Their test command works in a new worktree as it is.
_NEED_NO_SET_UP = ("uv", "cargo", "go", "maven")
DEPENDENCY_FILES = 30_000
_PR_SET_CHILD_SUBREAPER = 36
# Of one core.
_MOST_OTHER_LOAD = 0.15


class Cost(NamedTuple):
    clock: float
    processor: float
    # The cores that other work kept busy meanwhile.
    load: float


def _used():
    own, children = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    machine = psutil.cpu_times()
    ours = children.ru_utime + children.ru_stime
    others = machine.user + machine.nice + machine.system - ours - own.ru_utime - own.ru_stime
    return ours, others


def cost_of(developer, command, folder):
    """Its processor time includes all that it left running, such as a watcher."""
    before, started = _used(), time.perf_counter()
    developer.run(command, folder)
    clock = time.perf_counter() - started
    with suppress(ChildProcessError):
        while True:
            os.wait()
    ours, others = (now - then for now, then in zip(_used(), before, strict=True))
    return Cost(clock, ours, others / (time.perf_counter() - started))


def _median(costs):
    return Cost(*median_of_each(costs))


def timed_row(work, ours, floor, factor):
    processor = f"{ms(ours.processor)} of processor time, {ours.processor / floor.processor:.2f}x"
    ratio = ours.clock / floor.clock
    both = f"{ms(ours.clock)}, {ratio:.2f}x; {processor}"
    if max(ours.load, floor.load) > _MOST_OTHER_LOAD:
        # That includes a server which was killed, and so was never waited for.
        note = f"not judged: other work kept {ours.load:.1f} and {floor.load:.1f} cores busy"
        return Row(work, f"{both}; {note}", ms(floor.clock), f"{factor}x")
    return Row(work, both, ms(floor.clock), f"{factor}x", ratio <= factor)


@contextmanager
def new_developer():
    libc = ctypes.CDLL(None)
    root = Path(tempfile.mkdtemp(prefix="bench")).resolve()
    libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        programs.install(root / "programs")
        developer = Developer(root / "home", root / "programs")
        # Or Go would answer from its record of an earlier run.
        developer.env["GOFLAGS"] = "-count=1"
        yield developer
    finally:
        libc.prctl(_PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
        remove_tree(root)


def _task(night, script):
    """The cost of a task that must pass, from `submit` to its end, and the task."""
    night.use({"script": {"command": "bash", "args": ["-ec", script, "{prompt}"]}})
    submit = f"echo 'Fix it.' | {night.developer.scripts}/bifrost submit --agent script --wait"
    cost = cost_of(night.developer, submit, night.repo)
    task = Task(night, max(night.spool.glob("done/task_*")).name)
    assert task.result["verdict"] == "pass", task.troubles
    return cost, task


def _timed(command):
    return f"TIMEFORMAT='%R %U %S'; {{ time {command} >/dev/null 2>&1; }} 2>&1"


def _reported(printed, load):
    clock, user, system = map(float, printed.split())
    return Cost(clock, user + system, load)


def _bytes_in(*folders):
    """But for those shared with the user's repository."""
    files = (path.lstat() for folder in folders for path in folder.rglob("*") if not path.is_dir())
    return sum(file.st_size for file in files if file.st_nlink == 1)


def rows():
    for name, project in PROJECTS.items():
        if name in os.environ.get("ONLY", name).split():
            with new_developer() as developer:
                yield from _project_rows(name, Night(developer, project))


def _edits(night):
    """The fix, with more blank lines each time: no build cache has seen a real task's edit."""
    fix, path = "\n".join(night.commands(night.project.fix)), night.project.bug.path
    return (f"{fix}\nprintf '{chr(10) * number}' >> {path}" for number in count(1))


def _project_rows(name, night):
    developer, test, repo = night.developer, night.project.test, night.repo
    developer.commit(repo, night.project.bug)
    edits = _edits(night)

    def by_hand(edit_in):
        steps = f"git worktree add -q --detach ../../tree; ! {test}; cd {edit_in}"
        cost = cost_of(developer, f"{steps}\n{next(edits)}\n{test}", repo)
        developer.run("git worktree remove -f ../../tree; git checkout -q .", repo)
        return cost

    def twice():
        return "\n".join(f"{next(edits)}\n{_timed(test)}" for _ in range(2))

    costs = defaultdict(list)
    for _ in range(RUNS):
        whole, task = _task(night, next(edits))
        assert task.result["proof"] == "red_to_green"
        costs["whole"].append(whole)
        costs["in the folder"].append(by_hand("."))
        if name in _NEED_NO_SET_UP:
            costs["in the worktree"].append(by_hand("../../tree"))
        cost, timing = _task(night, twice())
        outside = developer.run(f"bash -ec {shlex.quote(twice())}; git checkout -q .", repo)
        lines = [*timing.text("stdout.log").splitlines(), *outside.splitlines()]
        for kind, line in zip(("first", "warm", "first outside", "outside"), lines, strict=True):
            costs[kind].append(_reported(line, cost.load))
    cost = {kind: _median(each) for kind, each in costs.items()}
    for place in ("in the folder", "in the worktree"):
        if place in cost:
            work = f"A whole task with its proof, {name}, against an edit {place}"
            yield timed_row(work, cost["whole"], cost[place], 1.5)
    work = f"build and test in the sandbox, {name}"
    yield timed_row(f"The first {work}", cost["first"], cost["first outside"], 1.2)
    yield timed_row(f"A warm {work}", cost["warm"], cost["outside"], 1.2)
    worktree = night.spool / "worktrees" / task.id
    tracked = developer.run("git ls-files", repo).splitlines()
    source = sum((repo / path).lstat().st_size for path in tracked)
    files = (path for path in (worktree / repo.name).rglob("*") if path.is_file())
    kept = {path.relative_to(worktree / repo.name).as_posix() for path in files}
    more = [path for path in kept.difference(tracked) if not path.startswith(".git/")]
    more = [path for path in more if path != "Cargo.lock"]  # Ignored, but no build output.
    sizes = (f"{size >> 10:,} kB" for size in (_bytes_in(worktree, task.path), source))
    yield Row(f"Disk kept by an ended task, {name}", *sizes, "Source and evidence", not more)


def dependency_rows():
    """What the files add to a whole task: laid for the agent and for the tests, then dropped."""
    manifest = {"scripts": {"test": "node a.js"}}
    files = {".gitignore": "node_modules\n", "package.json": json.dumps(manifest), "a.js": "0\n"}
    bare = Project("app", (), lambda: files, lambda *_: None, "true", 0, (), {}, None, "", None)
    with new_developer() as developer:
        night = Night(developer, bare)
        installed, aside = night.repo / "node_modules", developer.home / "node_modules"
        names = (f"p{n // 30}/d{n // 10 % 3}/f{n}.js" for n in range(DEPENDENCY_FILES))
        developer.write(aside, dict.fromkeys(names, "module.exports = 1;\n" * 200))
        rounds = []
        for _ in range(2 * RUNS + 1):
            without, _ = _task(night, "echo 1 > a.js")
            aside.rename(installed)
            cost, _ = _task(night, "cp node_modules/p0/d0/f0.js a.js")
            installed.rename(aside)
            added = Cost(cost.clock - without.clock, cost.processor - without.processor, cost.load)
            rounds.append([added, cost_of(developer, "cp -a node_modules copy", developer.home)])
            remove_tree(developer.home / "copy")
        added, floor = map(_median, zip(*rounds, strict=True))
    yield timed_row(f"What {DEPENDENCY_FILES:,} dependency files add to a task", added, floor, 0.2)
