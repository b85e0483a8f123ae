"""An agent that the config gives as a command and its arguments."""

from bifrost.base.system import programs
from bifrost.work.agents.profile import Job, Launch, Profile


def launch(job: Job) -> Launch:
    fits = programs.takes_argument(job.program, job.prompt)
    values = {
        "{repo}": str(job.folder),
        "{prompt_file}": str(job.prompt_file),
        "{prompt}": job.prompt if fits else _pointer(job),
    }
    return Launch([job.program, *(values.get(word, word) for word in job.agent.args)])


def _pointer(job: Job) -> str:
    # One line, which is all that a batch file can be given.
    return (
        "Your task does not fit on a command line. "
        f"Read all of this file, then do what it says: {job.prompt_file}"
    )


PROFILE = Profile("", launch)
