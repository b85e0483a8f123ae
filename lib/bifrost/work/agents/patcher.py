"""The profile of the built-in `patch` agent, which applies a plan's diff blocks."""

import sys

from bifrost.work.agents.profile import Job, Launch, Profile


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


PROFILE = Profile(sys.executable, launch)
