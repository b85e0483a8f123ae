"""Bifrost's hints say `bifrost`. This spells the command as the user can really run it."""

import os
import re
import sys
from functools import cache
from pathlib import Path

from bifrost.base.system import programs
from bifrost.process.spawn import installed_command

_COMMAND = re.compile(r"(^ *|`|: )bifrost(?= [a-z])", re.M)


@cache
def own_command() -> str:
    installed, on_path = installed_command("main"), programs.find("bifrost")
    if len(installed) > 1:
        return programs.spelled(installed)
    typed = sys.argv[0] if programs.name_of(sys.argv[0]) == "bifrost" else installed[0]
    if on_path and Path(on_path).resolve() in {Path(p).resolve() for p in (typed, installed[0])}:
        return "bifrost"
    return programs.spelled([typed if os.path.dirname(typed) else installed[0]])


def runnable(hint: str) -> str:
    """Only for Bifrost's own words: in an agent's, it would change the evidence."""
    return _COMMAND.sub(lambda found: found[1] + own_command(), hint)
