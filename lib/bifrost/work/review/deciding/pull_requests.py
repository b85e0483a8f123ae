"""Pushing accepted tasks, and a pull request for each. A pushed branch only ever grows.

A commit's trailer says whose a remote branch is, so after a kill there is nothing to remember.
"""

import re
from collections.abc import Callable, Sequence

from bifrost.base.errors import Blocked
from bifrost.base.text import listed
from bifrost.evidence import decisions, history
from bifrost.evidence.store import entries
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.decision import Decision, PullRequest
from bifrost.work.forge import hosts, markup, remotes
from bifrost.work.forge.project import Pull
from bifrost.work.review.deciding import commits, consent, description, landing, merging
from bifrost.work.review.deciding.candidate import Candidate
from bifrost.work.review.deciding.step import Step
from bifrost.work.review.deciding.users_repo import UsersRepo
from bifrost.work.review.loaded import Tasks
from bifrost.work.task.ids import short_id

_TEMPLATE = re.compile(
    r"(\.github/|docs/)?pull_request_template(\.md|\.txt)?"
    r"|\.gitlab/merge_request_templates/default\.md",
    re.I,
)


def of_its_tries(task: Task) -> dict[str, PullRequest | None]:
    """What was pushed for each task that shares a pull request with this one, oldest first."""
    loaded = (tasks := Tasks(task.spool)).get(task.id)
    found: dict[str, PullRequest | None] = {}
    for each in (*(tasks.rivals(loaded) if loaded.request.retry_of else ()), loaded):
        decided = reversed(history.entries(each.folder, stored.DECISION))
        found[each.id] = next((d["pull_request"] for d in decided if "pull_request" in d), None)
    return found


def latest(task: Task) -> PullRequest | None:
    return next(filter(None, reversed(of_its_tries(task).values())), None)


class Publishing:
    def __init__(self, repo: UsersRepo, steps: Sequence[Step], tip: str, *, agreed: bool) -> None:
        """Pushes nothing yet, and refuses what needs the user's word. `tip` has the commits."""
        consent.refuse_steered(steps)
        began, earlier = steps[0].began["branch"], latest(steps[0].recorded.task)
        self._repo, self._last = repo, steps[-1]
        self._own = {own: step for step in steps if (own := commits.commit_of(repo, step, tip))}
        if self._last not in self._own.values():
            message = "The task has no commit of its own, since your branch had its change already."
            raise Blocked("nothing_to_push", message, "Push that branch yourself.")
        target, self._fork = remotes.of(repo.found.top, began)
        tips, default = target.branches()
        named = earlier and earlier["base"], *_origins(repo, steps[0], target.name), default
        bases = (name for name in named if name in tips)
        if not (base := next(bases, None)):
            message = f"{target.name} has no branch {began or default} for a pull request to go to."
            raise Blocked("no_base", message, "Push that first.")
        self._base, self._base_tip, self._onto = base, tips[base], f"{target.name}/{base}"
        target.fetch(base)
        self._is_a_fork = self._fork != target
        self._tips = self._fork.branches()[0] if self._is_a_fork else tips
        self._project = hosts.project_of(target)
        self._source = hosts.project_of(self._fork) if self._is_a_fork else self._project
        if not agreed:
            consent.require(repo, self._fork, self._own, [*tips.values(), *self._tips.values()])
        self._results: list[tuple[Task, PullRequest]] = []

    def push(
        self, name: str | None, say: Callable[[str], None], *, force: bool, more: bool
    ) -> None:
        """`name` is for the last task's branch. With `more`, its commit may have gained files."""
        self._say, self._force = say, force
        base, under = self._base, None
        for own, step in self._own.items():
            task, is_last = step.recorded.task, step is self._last
            pushed, mine = latest(task), of_its_tries(task)[task.id]
            pushed = None if is_last and name and pushed and pushed["branch"] != name else pushed
            pull = self._pull(pushed["branch"], pushed["number"]) if pushed else None
            ended = pushed if pull and pull.state != "open" else None
            is_merged = bool(pull and pull.state == "merged")
            under = self._base_tip if is_merged else under
            if (is_merged and ended == mine) or commits.commit_of(self._repo, step, self._base_tip):
                say(f"{self._onto} has the change of {short_id(task.id)} already.")
                base, under = self._base, self._base_tip
                continue
            if ended and ended == mine and not name:
                message, remedy = f"{ended['url']} was closed.", "Reopen it, or give --branch."
                raise Blocked("pull_request_closed", message, remedy)
            names = [name] if is_last and name else _names(step, pushed, ended)
            branch, before = self._branch_among(names, step)
            made = own if under is None else self._put_on(under, step, f"{own}^", own, self._onto)
            said = self._send(step, own, made, branch, before, again=more and is_last)
            result = PullRequest(branch=branch, base=base, commit=made, number=None, url=None)
            if mine and mine["branch"] == branch and said is None:
                result = mine
            if result["number"] is None:
                result = self._opened(step, result, said or "")
            self._results.append((task, result))
            # A pull request cannot go to a branch of a fork.
            base, under = base if self._is_a_fork else branch, self._tips[branch]

    def record(self, last: Decision) -> Decision:
        """Call once the tasks are accepted. Returns the decision on the top one."""
        beneath: list[str] = []
        for task, pushed in self._results:
            if (decision := decisions.of(task)) and decision.get("pull_request") != pushed:
                decisions.record(task, {**decision, "pull_request": pushed})
            if task.id == self._last.recorded.task.id:
                last = {**last, "pull_request": pushed}
            else:
                beneath.append(f"Beneath it, {short_id(task.id)}. {decisions.pushed(pushed)}")
        return {**last, "notes": [*last.get("notes", ()), *beneath]}

    def _pull(self, branch: str, number: int | None = None) -> Pull | None:
        if not (self._project and self._source and self._project.has_a_cli):
            return None
        found = sorted(self._project.pulls(self._source, branch), key=lambda p: p.state != "open")
        return next((p for p in found if p.state == "open" or p.number == number), None)

    def _branch_among(self, names: Sequence[str], step: Step) -> tuple[str, str | None]:
        """The first that is free or the task's own, and the last commit that a try put there."""
        tries = of_its_tries(step.recorded.task)
        trailers = [f"--grep=^{description.TASK_TRAILER}: {name}$" for name in tries]
        for name in names:
            if name not in self._tips:
                return name, None
            self._fork.fetch(name)
            among = (self._tips[name], f"^{self._base_tip}", "--")
            if last := self._repo.ask("rev-list", "-1", "--basic-regexp", *trailers, *among):
                return name, last
        message = (
            f"Nothing was pushed, since {listed(names)} on {self._fork.name} is not this task's."
        )
        raise Blocked("branch_taken", message, "Choose another name, with --branch.")

    def _send(
        self, step: Step, own: str, made: str, branch: str, last: str | None, *, again: bool
    ) -> str | None:
        """`made` is the commit `own`, on what is beneath it. None if it was pushed already."""
        repo, tip, new = self._repo, self._tips.get(branch), made
        onto = f"{self._fork.name}/{branch}" if tip else self._onto
        if tip and last:
            if commits.commit_of(repo, step, tip) and not again:
                return None
            # Only what changed since the last try is added, so what others added stays.
            said = repo.ask("log", "-1", "--no-show-signature", "--format=%B", last)
            tries = of_its_tries(step.recorded.task).items()
            kept = (was["commit"] for name, was in tries if was and f": {name}\n" in said)
            before = next(filter(repo.commit_named, kept), last)
            before = f"{made}^" if repo.contains(f"{made}^", last) else before
            # What `before` has and `made` lacks is taken out, so it may only be tasks' work.
            others = ("--invert-grep", f"--grep=^{description.TASK_TRAILER}: ", before, f"^{made}^")
            if lost := repo.ask("rev-list", "-1", "--abbrev-commit", "--no-merges", *others, "--"):
                raise _unfit(step, f"would undo {lost} on {onto}", onto)
            new = self._put_on(tip, step, before, made, onto)
        if new == tip:
            return None
        if repo.tree_of(new) != repo.tree_of(own):
            candidate = Candidate([step.recorded], new, repo.commit_named(f"{new}^"), onto)
            landing.check(repo, candidate, self._force, self._say)
        self._say(f"Pushing {branch} to {self._fork.name}")
        said, self._tips[branch] = self._fork.push(new, branch), new
        return said

    def _put_on(self, tip: str, step: Step, before: str, after: str, onto: str) -> str:
        """A commit on `tip` with the change from `before` to `after`."""
        repo, task = self._repo, step.recorded.task
        if (start := repo.commit_named(f"{after}^")) == tip:
            return after
        tree, conflicts = merging.merged(repo, *map(repo.tree_of, (before, tip, after)))
        if conflicts:
            raise _unfit(step, f"conflicts with {onto} in {listed(conflicts)}", onto)
        # A follow-up on a newer base brings that along, as a merge.
        is_known = repo.commit_named(before) == start or repo.contains(tip, start)
        if is_known and tree == repo.tree_of(tip):
            return tip
        message = description.message(step.recorded.config, task.id)
        return repo.commit(tree, tip, message, also=None if is_known else start)

    def _opened(self, step: Step, pushed: PullRequest, said: str) -> PullRequest:
        project, source, branch = self._project, self._source, pushed["branch"]
        if not (project and source):
            # Most hosts print the address when a branch is new.
            printed = re.search(r"^remote:.*?(https?://\S+)", said, re.M)
            return {**pushed, "url": printed[1] if printed else pushed["url"]}
        form = project.form(source, branch, pushed["base"])
        if not project.has_a_cli:
            return {**pushed, "url": form}
        config, name = step.recorded.config, step.recorded.task.id
        parts = description.summary_and_evidence(config, name)
        try:
            if (pull := self._pull(branch)) is None:
                title = description.title(config, name)
                body = markup.filled(self._template(), *parts)
                pull = project.open(source, branch, pushed["base"], title, body)
            elif (body := markup.filled(pull.body, *parts)) != pull.body:
                project.describe(pull.number, body)
        except Blocked as error:
            message = f"{branch} is pushed, but {error.message}"
            raise Blocked("forge_failed", message, f"{error.remedy} Or open {form}") from None
        return {**pushed, "number": pull.number, "url": pull.url}

    def _template(self) -> str:
        """The base's, which no task wrote."""
        files = sorted(entries(self._repo, self._base_tip).items())
        found = (blob.id for path, blob in files if _TEMPLATE.fullmatch(path))
        data = self._repo.run("cat-file", "blob", name) if (name := next(found, None)) else b""
        return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _unfit(step: Step, why: str, onto: str) -> Blocked:
    command = f"bifrost retry {short_id(step.recorded.task.id)} --onto {onto}"
    remedy = f"`{command}` queues a task that resolves it."
    return Blocked("conflict", f"It was not pushed, since it {why}.", remedy, onto=onto)


def _origins(repo: UsersRepo, step: Step, remote: str) -> list[str]:
    """What the branch that the task started from may be called on the remote."""
    began = step.began["branch"] or ""
    followed = repo.ask("config", f"branch.{began}.merge").removeprefix("refs/heads/")
    # A retry may start from its own pull request's branch.
    own = description.branch_for(step.recorded.config, step.recorded.task.id)
    return [name for name in (began.removeprefix(f"{remote}/"), followed) if name != own]


def _names(step: Step, pushed: PullRequest | None, ended: PullRequest | None) -> list[str]:
    """What the task's remote branch may be called. One whose pull request has ended is spent."""
    task = step.recorded.task
    if pushed and not ended:
        return [pushed["branch"]]
    usual = description.branch_for(step.recorded.config, task.id)
    names, decision = [usual, f"{usual}-{short_id(task.id)}"], decisions.of(task)
    place = decision.get("landing") if decision and "accepted_with" not in decision else None
    chosen = [place["branch"]] if place and not place["previous"] else []
    names = [*(name for name in chosen if name not in names), *names]
    return [name for name in names if not ended or name != ended["branch"]]
