"""The files that a task starts with: the user's folder, a commit, or an earlier task's result."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from bifrost.base.errors import BifrostError, Blocked
from bifrost.base.files import open_regular, remove_tree, replacing
from bifrost.base.text import listed, tail_of
from bifrost.evidence import ignore, laying, repository, seal
from bifrost.evidence.git import nul_joined
from bifrost.evidence.recorder import Inherited
from bifrost.evidence.snapshot import Snapshot, Snapshotter
from bifrost.evidence.store import Store
from bifrost.evidence.walk import walk
from bifrost.guard.sensitive import SensitivePaths
from bifrost.process.command import Command
from bifrost.process.sandbox.policy import Rule
from bifrost.spool import stored
from bifrost.spool.layout import Spool, Task
from bifrost.spool.records.changes import Snapshots
from bifrost.spool.records.run import Start
from bifrost.work.run import dependencies
from bifrost.work.run.kind import Run
from bifrost.work.run.registries import Trust
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.sandbox import refusals
from bifrost.work.sandbox.site import Site
from bifrost.work.sandbox.worktree import creation
from bifrost.work.sandbox.worktree.commits import AtCommit
from bifrost.work.task import outcome, start, status
from bifrost.work.task.outcome import Outcome
from bifrost.work.task.request import Request


@dataclass
class Origin:
    # None for the user's folder as it stands, of which the first snapshot tells.
    start: Start | None = None
    # The earlier task whose folder is made again, and the tree to make it from.
    earlier: Task | None = None
    tree: str | None = None
    inherited: Inherited | None = None
    trust: Trust = field(default_factory=Trust)
    # For a task that is to mend the recipe's set-up.
    may_fail: bool = False

    @classmethod
    def of(cls, run: Run) -> "Origin":
        return cls.named_by(run.task.spool, run.request)

    @classmethod
    def named_by(cls, spool: Spool, request: Request) -> "Origin":
        if request.continues:
            return cls.before(spool.get(request.continues))
        if request.from_task:
            earlier = status.in_its_place(spool, request.from_task) or spool.get(request.from_task)
            began, trees = _result_of(earlier)
            stacked: Start = {**began, "from_task": earlier.id, "continues": None}
            return cls(stacked, earlier, trees["after"])
        return cls.at(request.base_commit, request.base_branch) if request.base_commit else cls()

    @classmethod
    def before(cls, task: Task) -> "Origin":
        """The files that an ended task started with."""
        began, trees = _result_of(task)
        return cls({**began, "continues": task.id}, task, trees["before"])

    @classmethod
    def at(cls, commit: str, branch: str | None) -> "Origin":
        return cls(
            {
                "commit": commit,
                "branch": branch,
                "uncommitted": False,
                "from_task": None,
                "continues": None,
            }
        )

    def check_out(
        self, site: Site, supervisor: Supervisor, verify_commands: Sequence[str]
    ) -> Outcome | None:
        """Make the site's worktree, if it has one, and set it up. Returns why not, if it cannot."""
        if not site.isolated and not site.sandboxed:
            return None
        places = dependencies.survey(site, verify_commands)
        dependencies.find_registries(site, supervisor, self.trust)
        commit = self.start["commit"] if self.start else None
        is_the_users = cache(lambda: not self.earlier and self.trust.covers(site.users_top, commit))
        if site.isolated:
            supervisor.enter("preparing", "making its worktree")
            skip = [site.users_top / place.relative_to(site.top) for place in places]
            at_commit = self._commit(site.repo, site.users_top)
            creation.create(site.config, site.repo, site.top, site.scratch, skip, at_commit)
            for top, paths in at_commit.unfiltered.items() if at_commit else ():
                if failure := run_filters(
                    replace(site, is_open=is_the_users()), supervisor, top, paths
                ):
                    return failure
            if self.earlier and self.tree:
                written = _lay_tree(site, _store_of(self.earlier), self.tree)
                bottom = [*start.ancestors(self.earlier), self.earlier][0]
                self.inherited = Inherited(written, users_tree=_trees_of(bottom)["before"])
        return dependencies.start(site, supervisor, is_the_users, may_fail=self.may_fail)

    def _commit(self, repo: Path, users_top: Path) -> AtCommit | None:
        """None if the user's folder is to be copied. A stored tree then corrects the copy."""
        if self.start is None or (commit := self.start["commit"]) is None:
            return None
        if self.earlier:
            found = repository.locate(repo)
            if not found or found.top != users_top or not found.git.commit_named(commit):
                return None
            # The tree holds only the task's own folder, and uncommitted work may lie beside it.
            if self.start["uncommitted"] and found.git.commit_named("HEAD") == commit:
                return None
        return AtCommit(commit, self.start["branch"])

    def go_on(self, run: Run) -> bool:
        """After the first snapshot of a retry, put in its original's change, if it is to."""
        if not (self.earlier and run.request.continues):
            return False
        trees = _trees_of(self.earlier)
        _lay_change(run.site.folder, _store_of(self.earlier), trees["before"], trees["after"])
        return True


def first_snapshot(site: Site, store: Store) -> tuple[Snapshotter, Snapshot]:
    """Of a checkout that no recorder watches."""
    config, folder, listing = site.config, site.files, walk(site.files)
    rules = ignore.freeze(folder, listing, repository.locate(folder))
    hidden = SensitivePaths(config.sensitive_paths), config.own_files
    snapshotter = Snapshotter(site.task_id, folder, store, rules, *hidden, site.scratch)
    return snapshotter, snapshotter.first(listing)


def _lay_tree(site: Site, store: Store, tree: str) -> list[str]:
    """Files that no snapshot holds, such as large ones, stay. Returns the paths it wrote."""
    _, present = first_snapshot(site, store)
    return _lay_change(site.folder, store, present.tree, tree)


def _lay_change(folder: Path, store: Store, old: str, new: str) -> list[str]:
    changed = {delta.path: delta.after for delta in store.deltas(old, new)}
    laying.lay(folder, store, changed)
    return [path for path, blob in changed.items() if blob]


def _store_of(task: Task) -> Store:
    return Store(task.spool, _trees_of(task)["store"])


def _result_of(task: Task) -> tuple[Start, Snapshots]:
    if problems := seal.problems(task):
        raise _no_result(task, problems[0])
    began, trees = start.of(task), _trees_of(task)
    if not began or not _store_of(task).has(trees["after"]):
        raise _no_result(task, "Its snapshots are gone.")
    return began, trees


def _trees_of(task: Task) -> Snapshots:
    if trees := task.load(stored.CHANGES)["snapshots"]:
        return trees
    raise _no_result(task, "No change of it was recorded.")


def _no_result(task: Task, cause: str) -> BifrostError:
    return Blocked(
        "no_result_to_start_from",
        f"It cannot start from the result of {task.id}. {cause}",
        "Do that task again, with `bifrost retry --fresh`.",
    )


def run_filters(site: Site, supervisor: Supervisor, top: Path, paths: list[str]) -> Outcome | None:
    """A filter may be a program that the commit holds, so it runs where the task's programs do."""
    # A sandbox of its own: the task's is planned once, and must be planned around these files.
    scratch = site.scratch / "checkout"
    site = replace(site, repo=site.users_top, folder=site.top, scratch=scratch)
    remove_tree(scratch)
    (writable := scratch / "index").mkdir(parents=True)
    index = shutil.copyfile(top / ".git" / "index", writable / "index")
    (scratch / "paths").write_bytes(nul_joined(paths))
    logs = (scratch / "stdout", scratch / "stderr")
    settings = ("-c", "core.splitIndex=false", "-c", f"core.hooksPath={os.devnull}")
    env = site.environment() | {"GIT_INDEX_FILE": str(index)}
    argv = ["git", "-C", str(top), *settings, "checkout-index", "-fuz", "--stdin"]
    network = site.network(env) if site.sandboxed else None
    plain = Command(argv, site.folder, env, *logs, scratch / "paths", network=network)
    command = site.command(plain, {writable: Rule(writable, writable=True)})
    ended = supervisor.run(command)
    if ended.stop:
        return outcome.stopped(ended.stop, round(site.time_limit))
    if ended.code != 0:
        cause = (ended.start_error or tail_of(logs[1], 600)).strip()
        error = f"Git's filters could not check out {listed(paths, 3)} from the base: {cause}"
        error += refusals.explained(site, cause, ended.hosts("refused"))
        return Outcome("failed", "setup_failed", error)
    with open_regular(index, follow_links=False) as made, replacing(top / ".git" / "index") as file:
        shutil.copyfileobj(made, file)
    return None
