"""The profile of the built-in `patch` agent, which applies a plan's diff blocks."""

import sys

from bifrost.base.text import tail_of
from bifrost.work.agents import custom
from bifrost.work.agents.profile import Job, Launch, Output, Profile, Report


def launch(job: Job) -> Launch:
    config = job.config
    # A worktree lies in the spool, and holds none of Bifrost's own files.
    protected = config.own_files if job.folder == job.repo else ()
    return Launch(
        [
            *(sys.executable, "-P", "-m", "bifrost.work.agents.patch", str(job.plan_file)),
            f"--prefix={job.repo.relative_to(config.workspace).as_posix()}",
            *(f"--protect={path}" for path in protected),
            *(f"--sensitive={rule}" for rule in config.sensitive_paths),
        ]
    )


def read(output: Output) -> Report:
    report = custom.read(output)
    if output.exit_code:
        report.error = tail_of(output.stderr, 4000).strip().rpartition("\n")[2] or None
    return report


PROFILE = Profile(sys.executable, launch, read)
