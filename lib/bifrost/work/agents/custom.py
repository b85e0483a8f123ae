"""An agent that the config gives as a command and its arguments."""

import os

from bifrost.work.agents.profile import Job, Launch, Profile

# Linux takes 131,072 bytes in one argument, its final NUL included.
MAX_PROMPT_ARGUMENT_BYTES = 130_000


def launch(job: Job) -> Launch:
    values = {
        "{repo}": str(job.folder),
        "{prompt_file}": str(job.prompt_file),
        "{prompt}": job.prompt if _fits_an_argument(job.prompt) else _pointer(job),
    }
    return Launch([job.program, *(values.get(word, word) for word in job.agent.args)])


def _fits_an_argument(prompt: str) -> bool:
    try:
        return "\0" not in prompt and len(os.fsencode(prompt)) <= MAX_PROMPT_ARGUMENT_BYTES
    except UnicodeEncodeError:
        return False


def _pointer(job: Job) -> str:
    return (
        "Your task does not fit on a command line. "
        f"Read all of this file, then do what it says:\n{job.prompt_file}\n"
    )


PROFILE = Profile("", launch)
