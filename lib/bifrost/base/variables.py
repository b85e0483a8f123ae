"""Settings that come from the environment, or else from the .env beside a config."""

import os
import re
from collections.abc import Mapping, Sequence

from bifrost.base.errors import BifrostError


class Variables(dict[str, str]):
    """Blank means unset. No error quotes a value, which may be a secret or a host's name."""

    def __init__(self, in_the_file: Mapping[str, str], prefix: str = "") -> None:
        """It holds those that begin with `prefix`, by the rest of their names."""
        self.prefix = prefix
        for name, value in (*in_the_file.items(), *os.environ.items()):
            if name.startswith(prefix) and value.strip():
                self[name.removeprefix(prefix)] = value.strip()

    def invalid(self, name: str, problem: str, remedy: str = "Correct it.") -> BifrostError:
        return BifrostError(f"{self.prefix}{name} {problem}.", remedy)

    def matching(self, name: str, pattern: str, problem: str, remedy: str) -> str | None:
        if name in self and not re.fullmatch(pattern, self[name]):
            raise self.invalid(name, problem, remedy)
        return self.get(name)

    def choice(self, name: str, choices: Sequence[str], default: str) -> str:
        known = f"Use one of {', '.join(choices)}."
        return self.matching(name, f"(?ai){'|'.join(choices)}", "is not known", known) or default

    def whole(self, name: str, most: int = 10**9) -> int | None:
        if (value := self.get(name)) is None:
            return None
        if not re.fullmatch("[0-9]{1,10}", value) or not 1 <= int(value) <= most:
            raise self.invalid(name, f"must be a whole number from 1 to {most:,}")
        return int(value)
