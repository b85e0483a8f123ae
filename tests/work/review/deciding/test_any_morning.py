"""Whatever mix of tasks, decisions, commits and kills a morning holds, three things stay true.

Each tip to which Bifrost moves a branch is green in a fresh clone, unless the old tip had that same
failure. Only approved work lands. Nothing of the user's is lost.

A test here needs a flag, which is a file, so changes that are green apart are often red together.
Each try of a task also leaves a file in work/, by which a branch shows whose work it has.
"""

import os
import random
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass

import pytest

from support.calc import UNITTEST
from support.deciding import LINES, Owner, edits
from support.world import CHECKOUT, Task, git, write

pytestmark = pytest.mark.slow
# More of them: MORNINGS=50 pytest tests/work/review/deciding/test_any_morning.py
SEEDS = range(int(os.environ.get("MORNINGS", 3)))
STEPS = 30
FLAGS = "abc"


def needing(flag):
    return (
        "import os, unittest\n\n\nclass Flag(unittest.TestCase):\n"
        f"    def test_flag(self):\n        self.assertTrue(os.path.exists('flags/{flag}'))\n"
    )


@dataclass(eq=False)
class Work:
    task: Task
    # Its own file in work/, and those of the tries that it went on from.
    marks: set
    beneath: "Work | None"
    in_place: bool
    # It was rejected, undone or sent back, and not accepted by name since.
    is_unwanted: bool = False
    is_accepted: bool = False

    @property
    def may_be_ready(self):
        passed = self.task.result["verdict"] == "pass" and not self.is_unwanted
        return passed and (not self.beneath or self.beneath.may_come_along)

    @property
    def may_come_along(self):
        return self.is_accepted or self.may_be_ready

    @property
    def stack(self):
        return [self, *(self.beneath.stack if self.beneath else ())]


class Morning:
    def __init__(self, world, seed):
        files = {f"flags/{flag}": "" for flag in FLAGS} | {"test_start.py": needing("start")}
        files |= {"flags/start": "", "notes.txt": LINES, ".gitignore": "__pycache__/\n*.local\n"}
        self.world, self.owner, self.random = world, Owner(world, files), random.Random(seed)
        world.configure(repos={"app": {"verify": [UNITTEST]}})
        self.works, self.saved, self.commits, self.number = [], {}, [], 0
        self.seen_tips, self.failures, self.counts = set(), {}, Counter()

    def step(self):
        self.number += 1
        acts = {self.run_a_task: 5, self.commit: 2, self.save: 1}
        if self.works:
            acts |= {self.stack: 2, self.retry: 2, self.accept: 4, self.accept_ready: 2}
            acts |= {self.reject: 1, self.undo: 2}
        act = self.random.choices(list(acts), list(acts.values()))[0]
        print(self.number, act.__name__)
        act()
        self.assert_nothing_is_lost()

    def agent(self, name=""):
        """An agent that does something small, and its mark."""
        mark, flag = f"{self.number}{name}", self.random.choice(FLAGS)
        change = self.random.choice(
            [
                f"cat > test_{mark}.py <<'END'\n{needing(flag)}END",
                f"cat > test_{mark}.py <<'END'\n{needing(flag)}END",
                f"rm -f flags/{flag}",
                f"touch flags/{flag}",
                edits(self.random.choice((3, 15)), mark),
            ]
        )
        return self.world.agent(f"mkdir -p work; echo {mark} > work/{mark}\n{change}"), mark

    def new_tasks(self, *words, **options):
        known = {task.id for task in self.world.tasks()}
        self.world.script("bifrost", *words, status=None, **options)
        return [task.wait() for task in self.world.tasks() if task.id not in known]

    def run_a_task(self):
        kind = self.random.choice(["worktree"] * 3 + ["none", "rivals"])
        if kind != "rivals":
            agent, mark = self.agent()
            # One that runs no test of the repo's passes, whatever it breaks.
            verify = self.random.choice([[UNITTEST], [UNITTEST], ["true"]])
            task = self.owner.task(agent, verify, isolation=kind)
            self.works.append(Work(task, {mark}, None, kind == "none"))
            return
        marks = dict(self.agent(name) for name in "xy")
        words = ("submit", "--repo=app", *(f"--agent={agent}" for agent in marks))
        for task in self.new_tasks(*words, input=f"Plan {self.number}."):
            self.works.append(Work(task, {marks[task.load("task")["agent"]]}, None, False))

    def stack(self):
        fit = [w for w in self.works if w.task.state == "done" and not w.in_place]
        if fit := [w for w in fit if w.task.result["verdict"] != "fail"]:
            beneath, (agent, mark) = self.random.choice(fit), self.agent()
            task = self.owner.task(agent, from_task=beneath.task.id)
            self.works.append(Work(task, {mark}, beneath, False))

    def retry(self):
        original, (agent, mark) = self.random.choice(self.works), self.agent()
        words = ("retry", original.task.id, f"--agent={agent}", "--feedback=Again.", "--wait")
        for task in self.new_tasks(*words):
            original.is_unwanted = not original.is_accepted
            marks = {mark, *original.marks}
            self.works.append(Work(task, marks, original.beneath, original.in_place))

    def accept(self):
        work = self.random.choice(self.works[-6:])
        along = [each for each in work.stack[1:] if each.may_come_along]
        where = self.random.choice([("--into", "main")] * 3 + [("--branch", f"b{self.number}")])
        self.decide([work, *along], "accept", work.task.id, *where)

    def accept_ready(self):
        ready = [work for work in self.works if work.may_be_ready and not work.is_accepted]
        approved = [each for work in ready for each in work.stack]
        self.decide(approved, "accept", "--ready", "--into", "main")

    def reject(self):
        work = self.random.choice(self.works)
        if self.decide([], "reject", work.task.id) == 0:
            work.is_unwanted = True

    def undo(self):
        if accepted := [work for work in self.works if work.is_accepted]:
            work = accepted[-1] if self.random.random() < 0.7 else self.random.choice(accepted)
            self.decide([], "undo", work.task.id, "--yes")

    def commit(self):
        flag, name = f"flags/{self.random.choice(FLAGS)}", f"mine/{self.number}"
        files = self.random.choice([{}, {flag: ""}, {f"test_{self.number}.py": needing(flag[-1])}])
        write(self.owner.repo, files | {name: name})
        if not files and self.owner.git("ls-files", flag):
            (self.owner.repo / flag).unlink(missing_ok=True)
            files = {flag: None}
        self.owner.git("add", "-A", "--", name, *files)
        self.owner.git("commit", "-qm", "The owner's work", "--", name, *files)
        self.commits.append(self.owner.git("rev-parse", "HEAD"))
        self.saved[name] = name

    def save(self):
        name = self.random.choice([f"mine/{self.number}", f"{self.number}.local"])
        write(self.owner.repo, {name: name})
        self.saved[name] = name
        # Uncommitted, so that a task's tests have it and a fresh clone does not.
        write(self.owner.repo, {f"flags/{self.random.choice(FLAGS)}": ""})

    def tips(self):
        listed = self.owner.git("for-each-ref", "--format=%(refname:short) %(objectname)")
        return dict(line.split() for line in listed.splitlines())

    def decide(self, approved, *words):
        """Perhaps killed at some write, and then run again. Returns its exit status."""
        if self.random.random() < 0.6:
            (log := self.world.root / f"kills-{self.number}").mkdir()
            killing = {"PYTHONPATH": str(CHECKOUT / "tests/fixtures/kill_points")}
            killing |= {"KILL_LOG": str(log), "KILL_AT": str(self.random.randint(1, 8))}
            self.counts["kills"] += self.watch(approved, words, killing) < 0
        status = self.watch(approved, words, {})
        for work in self.works:
            is_accepted = self.owner.decision(work.task)["decision"] == "accepted"
            was_undone = work.is_accepted and not is_accepted
            work.is_unwanted = (work.is_unwanted or was_undone) and not is_accepted
            work.is_accepted = is_accepted
        assert not list(self.owner.repo.glob(".bifrost-writing-*"))
        return status

    def watch(self, approved, words, env):
        before = self.tips()
        self.seen_tips |= {*before.values()}
        done = self.world.script("bifrost", *words, env=self.world.env | env, status=None)
        print(words, done.returncode, done.stdout, done.stderr)
        self.counts["refused as red"] += done.stderr.count("after a test of the commit")
        after = self.tips()
        assert after.keys() >= before.keys()
        for branch in (name for name in after if after[name] != before.get(name)):
            if words[0] == "undo":
                assert after[branch] in self.seen_tips
            else:
                self.assert_sound(branch, before, {mark for w in approved for mark in w.marks})
        return done.returncode

    def assert_sound(self, branch, before, approved):
        """Every move counts, since `--ready` makes several."""
        moves = self.owner.git("reflog", "show", "--format=%H", branch).split()
        old = before.get(branch) or self.start_of(branch)
        for new in reversed(moves[: moves.index(old)] if branch in before else moves):
            assert self.failing(new) <= self.failing(old), f"{branch} moved to a red {new}"
            assert self.marks(new) - self.marks(old) <= approved, f"{branch} got unapproved work"
            self.seen_tips.add(old := new)
            self.counts["moves"] += 1

    def start_of(self, branch):
        """The newest of its commits that a branch has pointed at before."""
        history = self.owner.git("rev-list", branch).split()
        return next(commit for commit in history if commit in self.seen_tips | {*self.commits})

    def marks(self, commit):
        listed = self.owner.git("ls-tree", "-r", "--name-only", commit, "work").split()
        return {path.removeprefix("work/") for path in listed}

    def failing(self, commit):
        if commit not in self.failures:
            clone = self.world.root / "clones" / commit
            git(self.world.root, "clone", "-q", "--no-checkout", self.owner.repo, clone)
            git(clone, "checkout", "-q", commit)
            command = [sys.executable, "-m", "unittest"]
            ran = subprocess.run(command, cwd=clone, capture_output=True, text=True)
            self.failures[commit] = {*re.findall(r"^(?:FAIL|ERROR): (.*)", ran.stderr, re.M)}
            assert bool(self.failures[commit]) == bool(ran.returncode), ran.stderr
        return self.failures[commit]

    def assert_nothing_is_lost(self):
        assert {name: (self.owner.repo / name).read_text() for name in self.saved} == self.saved
        assert {*self.commits} <= {*self.owner.git("rev-list", "main").split()}


@pytest.mark.parametrize("seed", SEEDS)
def test_only_green_and_approved_work_lands_and_nothing_is_lost(world, seed):
    morning = Morning(world, seed)

    for _ in range(STEPS):
        morning.step()

    print(dict(morning.counts))
    world.script("bifrost-verify", "--spool")
