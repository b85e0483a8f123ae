"""Putting steps on a commit, one commit each. No ref moves here."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bifrost.base.errors import Blocked
from bifrost.base.spelling import folds_case
from bifrost.base.text import listed
from bifrost.evidence import decisions, history, respelling
from bifrost.evidence.store import FILE, SUBMODULE, deltas, entries
from bifrost.evidence.walk import parents_of
from bifrost.spool import stored
from bifrost.work.review.deciding import description, merging, trees
from bifrost.work.review.deciding.step import Step
from bifrost.work.review.deciding.users_repo import UsersRepo
from bifrost.work.task.ids import short_id


@dataclass(frozen=True, eq=False)
class Change:
    """A step as two trees of the user's repository."""

    step: Step
    before: str
    after: str


@dataclass(frozen=True)
class Made:
    step: Step
    parent: str | None
    # The parent itself, if that has the change already.
    commit: str | None


def starting_point(repo: UsersRepo, first: Step) -> str | None:
    """For a new branch. Work that was uncommitted then may have been committed since."""
    base, branch = first.began["commit"], first.began["branch"]
    tip = repo.tip(branch) if branch and first.began["uncommitted"] else None
    return tip if tip and (base is None or repo.contains(tip, base)) else base


def commit_of(repo: UsersRepo, step: Step, tip: str | None) -> str | None:
    """The task's latest commit in the history of `tip`. Its trailer outlasts a rebase."""
    trailer = f"--grep=^{description.TASK_TRAILER}: {step.recorded.task.id}$"
    found = tip and repo.ask("rev-list", "-1", "--basic-regexp", trailer, *_since(step, tip))
    return found or None


def changes_of(repo: UsersRepo, steps: Sequence[Step], tip: str | None) -> Iterator[Change]:
    began, prefix = steps[0].began, repo.found.prefix_of(steps[0].recorded.request.repo)
    if began["commit"] and not repo.commit_named(began["commit"]):
        raise Blocked(
            "base_gone",
            f"The commit that the task started from, {began['commit'][:10]}, is gone.",
            "Retry the task, or use `bifrost apply`.",
        )
    after = repo.tree_of(began["commit"])
    _refuse_submodules(repo, after, [prefix + path for step in steps for path in step.edits])
    for whole in steps:
        step = _in_gits_spelling(repo, whole, prefix, after)
        step, before = _without_ignored(repo, step, prefix, after, tip), after
        if step.began["uncommitted"]:
            before = trees.with_files(repo, after, *step.files(prefix, old=True))
        after = trees.with_files(repo, before, *step.files(prefix, old=False))
        yield Change(step, before, after)


def make(
    repo: UsersRepo,
    steps: Sequence[Step],
    tip: str | None,
    into: str | None,
    extra: Mapping[str, bytes],
) -> list[Made]:
    """`into` is the branch at `tip`, unless it is a new one. `extra` go in the last commit."""
    changes, made = [*changes_of(repo, steps, tip)], []
    onto, last = into or steps[0].began["branch"] or "HEAD", changes[-1]
    prefix = repo.found.prefix_of(last.step.recorded.request.repo)
    landed = [each for each in changes[:-1] if _was_on(repo, each, tip, into)]
    _refuse_taken_out(repo, landed, last, tip, onto)
    for change in changes:
        step, added = change.step, extra if change is last else {}
        if change in landed:
            commit = tip  # Never merged twice, so what the user has removed of it stays out.
        elif added or not (commit := _earlier_commit_on(repo, step, tip)):
            tree = _with_new_files(repo, step, _merged(repo, change, tip, onto, last), added)
            written = {prefix + path for path, edit in step.edits.items() if edit.new}
            respelling.refuse_twins(partial(entries, repo, tree), written, *_disks(repo, step))
            commit = tip
            if tree != repo.tree_of(tip):
                message = description.message(step.recorded.config, step.recorded.task.id)
                commit = repo.commit(tree, tip, message)
        made.append(Made(step, tip, commit))
        tip = commit
    return made


def _disks(repo: UsersRepo, step: Step) -> tuple[Path, Path]:
    return repo.found.top, step.recorded.task.spool.root


def _in_gits_spelling(repo: UsersRepo, step: Step, prefix: str, tree: str) -> Step:
    """Snapshots have the disk's. Under that, a file would be committed a second time."""
    if not any(map(folds_case, _disks(repo, step))):
        return step
    files = (path.removeprefix(prefix) for path in entries(repo, tree) if path.startswith(prefix))
    spelt = respelling.matched(step.edits, respelling.as_in(files), step.recorded.file_names)
    return replace(step, edits={spelt[path]: edit for path, edit in step.edits.items()})


def _without_ignored(repo: UsersRepo, step: Step, prefix: str, tree: str, tip: str | None) -> Step:
    """Snapshots follow the repo's own ignore rules. A commit follows the user's global ones too."""
    tracked = entries(repo, tree)
    if not (new := {prefix + path for path in step.edits} - tracked.keys()):
        return step
    rules = {path: e for path, e in step.edits.items() if path.rpartition("/")[2] == ".gitignore"}
    tree = trees.with_files(repo, tree, *replace(step, edits=rules).files(prefix, old=False))
    if ignored := trees.ignored(repo, tree, new):
        ignored -= {*repo.fields("ls-files", "-z"), *entries(repo, repo.tree_of(tip))}
    if not ignored:
        return step
    edits = {path: edit for path, edit in step.edits.items() if prefix + path not in ignored}
    note = f"Left out, since your git ignores them: {listed(sorted(ignored))}."
    return replace(step, edits=edits, notes=[*step.notes, note])


def _since(step: Step, tip: str) -> list[str]:
    return [tip, f"^{base}", "--"] if (base := step.began["commit"]) else [tip, "--"]


def _was_on(repo: UsersRepo, change: Change, tip: str | None, into: str | None) -> bool:
    """Whether the change has been on this branch, whatever became of it there."""
    task = change.step.recorded.task
    decided = decisions.choice(task)
    for earlier in history.entries(task, stored.DECISION):
        # An undo of the task that brought it along took back nothing but that accept.
        is_void = not decided and "accepted_with" in earlier
        if "landing" in earlier and earlier["landing"]["branch"] == into and not is_void:
            return True
    if commit_of(repo, change.step, tip):
        return True
    # The user may have squashed it in, or committed it after an apply.
    if not (decided and tip and (paths := trees.differing(repo, change.before, change.after))):
        return False
    asked = ("--literal-pathspecs", "rev-list", "--full-history", "--no-merges", "--reverse")
    touching = repo.ask(*asked, *_since(change.step, tip), paths[0]).split()
    return any(merging.has(repo, repo.tree_of(c), change.before, change.after) for c in touching)


def _refuse_taken_out(
    repo: UsersRepo, landed: Sequence[Change], last: Change, tip: str | None, onto: str
) -> None:
    for change in landed:
        # Up to the last that landed, since one task of a stack may itself remove another's work.
        newest = last if commit_of(repo, last.step, tip) else landed[-1]
        if merging.lacks(repo, repo.tree_of(tip), change.before, newest.after):
            name = short_id(change.step.recorded.task.id)
            raise Blocked(
                "taken_out",
                f"Nothing was changed: it is stacked on {name}, which was taken out of {onto}.",
                f"To have both, first run `bifrost accept {name} --into {onto}`.",
            )


def _earlier_commit_on(repo: UsersRepo, step: Step, tip: str | None) -> str | None:
    """A task that was accepted earlier keeps its commit, if that comes next."""
    decision = decisions.of(step.recorded.task)
    landing = decision and decision.get("landing")
    commit = landing and not landing.get("was_there") and repo.commit_named(landing["commit"])
    return commit if commit and repo.commit_named(f"{commit}^") == tip else None


def _merged(repo: UsersRepo, change: Change, tip: str | None, onto: str, last: Change) -> str:
    ours = repo.tree_of(tip)
    tree, conflicts = merging.merged(repo, change.before, ours, change.after)
    if tree == ours and merging.lacks(repo, ours, change.before, change.after):
        # A merge attribute kept our side of every file.
        conflicts = conflicts or trees.differing(repo, change.before, change.after)
    if not conflicts:
        return tree
    name, cause = short_id(last.step.recorded.task.id), "the change conflicts"
    if own := commit_of(repo, change.step, tip):
        if not decisions.of(change.step.recorded.task):
            return ours  # An accept was killed after it had moved the branch.
        cause = f"it landed as {own[:10]}, and later commits changed it. It now conflicts"
    remedy = f"`bifrost retry {name} --onto {onto}` queues a task that resolves it."
    if last.step.began["uncommitted"]:
        remedy = f"If it builds on your uncommitted work, commit that and accept again. Or {remedy}"
    message = f"Nothing was changed: {cause} with {onto} in {listed(conflicts)}."
    raise Blocked("conflict", message, remedy, onto=onto)


def _with_new_files(repo: UsersRepo, step: Step, tree: str, added: Mapping[str, bytes]) -> str:
    prefix = repo.found.prefix_of(step.recorded.request.repo)
    files = ((prefix + path, FILE, content) for path, content in added.items())
    result = trees.with_files(repo, tree, (), files)
    if replaced := [delta.path for delta in deltas(repo, tree, result) if delta.before]:
        message = f"Nothing was changed, since there is already a file {listed(replaced)}."
        raise Blocked("held_back_clash", message, "Accept it without adding tests.")
    return result


def _refuse_submodules(repo: UsersRepo, tree: str, paths: Sequence[str]) -> None:
    pinned = {f"{path}/" for path, blob in entries(repo, tree).items() if blob.mode == SUBMODULE}
    folders = sorted({parent for path in paths for parent in parents_of(path)})
    if inner := [f[:-1] for f in folders if f in pinned or (repo.found.top / f / ".git").exists()]:
        raise Blocked(
            "submodule_changed",
            f"The task changed files in {listed(inner)}, which is a repository of its own.",
            "Use `bifrost apply`, and commit in each repository.",
        )
