"""A check's run: a worktree of the base, the commits in the agent's place, and then as ever."""

from dataclasses import replace
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.errors import Blocked
from bifrost.evidence.audit.hazards import paths_warned_of
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.changes import Changes
from bifrost.spool.records.run import OWN_WORDS, Commits
from bifrost.spool.records.status import Plan
from bifrost.work.consult.check.advance import Advance
from bifrost.work.run import coding, preparation, recording
from bifrost.work.run.kind import EarlierAttempt, Run
from bifrost.work.run.origin import Origin, run_filters
from bifrost.work.run.registries import Trust
from bifrost.work.sandbox.site import Site, require_sandbox
from bifrost.work.task import outcome
from bifrost.work.task.outcome import Outcome
from bifrost.work.task.request import Request, checked_repo


class CommitCheck:
    def admit(self, config: Config, request: Request, plan: Plan) -> Path:
        if config.sandbox != "required" and not request.job.get("unconfined"):
            raise Blocked(
                "sandbox_unavailable",
                "The settings that the check was started with are gone, and its sandbox with them.",
                "Run `bifrost check` again.",
            )
        require_sandbox(config)
        return checked_repo(config, request.repo_path)

    def site(self, config: Config, task: Task, request: Request) -> Site:
        site = Site.plan(config, task, request)
        return replace(site, warnings=site.warnings + [OWN_WORDS] * request.job["plan_is_messages"])

    def attempt(self, run: Run, earlier: EarlierAttempt | None) -> Outcome:
        site, origin = run.site, Origin.of(run)
        commits = run.request.base_commit or "", run.request.job["head_commit"]
        origin.trust = Trust.beneath(site.repo, *commits)
        if failure := preparation.for_the_agent(run, origin):
            return failure
        advance = Advance.plan(site.top, run.request.job["head_commit"])
        advance.announce()
        prefix = "".join(f"{name}/" for name in site.folder.relative_to(site.top).parts)
        inside = {path for path in advance.paths if path.startswith(prefix)}
        # What lies beside the folder is no part of its patch, but its tests may need it.
        if failure := _write(run, advance, {*advance.paths} - inside):
            return failure
        recorder = recording.begin(run, origin)
        recorder.checkpoint()
        if failure := _write(run, advance, inside):
            return failure
        changes = recorder.after_agent()
        run.task.save(stored.COMMITS, _record(run.request, advance, prefix, changes))
        return coding.put_to_the_test(run, recorder, changes, outcome.DONE)


def _write(run: Run, advance: Advance, paths: set[str]) -> Outcome | None:
    filtered = advance.write(paths)
    return run_filters(run.site, run.supervisor, advance.top, filtered) if filtered else None


def _record(request: Request, advance: Advance, prefix: str, changes: Changes) -> Commits:
    files = changes["changed_files"]
    seen = {path for file in files for path in (file["path"], file.get("old_path")) if path}
    seen = {prefix + path for path in (*seen, *paths_warned_of(changes))}
    return {
        "head": advance.head,
        "plan_is_messages": request.job["plan_is_messages"],
        "not_in_patch": [path for path in advance.paths if path not in seen],
    }
