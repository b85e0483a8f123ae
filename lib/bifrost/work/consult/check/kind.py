"""A check's run: a worktree of the base, the commits in the agent's place, and then as ever."""

from dataclasses import replace
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.errors import Blocked
from bifrost.evidence.audit.hazards import paths_warned_of
from bifrost.evidence.store import Delta
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.run import OWN_WORDS, Commits
from bifrost.spool.records.status import Plan
from bifrost.work.consult.check import advance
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
                "The check cannot be sandboxed: the settings that it was started with are gone.",
                "Run `bifrost check` again.",
            )
        require_sandbox(config)
        return checked_repo(config, request.repo_path)

    def site(self, config: Config, task: Task, request: Request) -> Site:
        site = Site.plan(config, task, request)
        return replace(site, warnings=site.warnings + [OWN_WORDS] * request.job["plan_is_messages"])

    def attempt(self, run: Run, earlier: EarlierAttempt | None) -> Outcome:
        site, job, origin = run.site, run.request.job, Origin.of(run)
        origin.trust = Trust.beneath(site.repo, run.request.base_commit or "", job["head_commit"])
        if failure := preparation.for_the_agent(run, origin):
            return failure
        changed = advance.announce(site.top, job["head_commit"])
        prefix = "".join(f"{name}/" for name in site.folder.relative_to(site.top).parts)
        # What lies beside the folder is no part of its patch, but its tests may need it.
        if failure := _write(run, [d for d in changed if not d.path.startswith(prefix)]):
            return failure
        recorder = recording.begin(run, origin)
        recorder.checkpoint()
        if failure := _write(run, [d for d in changed if d.path.startswith(prefix)]):
            return failure
        changes = recorder.after_agent()
        names = (name for f in changes["changed_files"] for name in (f["path"], f.get("old_path")))
        seen = {prefix + path for path in (*names, *paths_warned_of(changes)) if path}
        commits: Commits = {
            "head": job["head_commit"],
            "plan_is_messages": job["plan_is_messages"],
            "not_in_patch": [delta.path for delta in changed if delta.path not in seen],
        }
        run.task.save(stored.COMMITS, commits)
        return coding.put_to_the_test(run, recorder, changes, outcome.DONE)


def _write(run: Run, changed: list[Delta]) -> Outcome | None:
    filtered = advance.write(run.site.top, changed)
    return run_filters(run.site, run.supervisor, run.site.top, filtered) if filtered else None
