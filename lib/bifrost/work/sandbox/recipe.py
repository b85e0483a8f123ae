"""What a recipe may hold when the owner did not write it, but a repo or an agent did."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import TypedDict

from bifrost.base.documents import Json


class Recipe(TypedDict, total=False):
    """As the config has it."""

    setupCommands: list[str]
    buildCommands: list[str]
    services: dict[str, Json]
    env: dict[str, str]
    verify: list[str]


KEYS = tuple(Recipe.__annotations__)
# They would steer an agent, its way out, or what a program loads.
_STEERING = re.compile(
    r"""(ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|GOOGLE|GCLOUD|VERTEX|GROK|XAI|OPENCODE|OPENROUTER|OLLAMA
        |AWS|AZURE|BIFROST|SAFE_BIFROST|GIT|XDG|LD|DYLD|SSL|BUN)_.*
      | .*(PROXY|_CA_BUNDLE|_CA_CERTS|(?<!DATA)BASE_URL
        |API_BASE|API_URL|API_HOST|API_KEY|ENDPOINT(_URL)?)
      | PATH | HOME | SHELL | TMPDIR | (BASH_)?ENV | ZDOTDIR | GCONV_PATH | OPENSSL_.*
      | NODE_(OPTIONS|PATH|TLS_.*) | PYTHON(PATH|HOME|STARTUP|USERBASE) | .*JAVA(_TOOL)?_OPTIONS
      | RUBY(OPT|LIB) | PERL5(OPT|LIB) | CLASSPATH""",
    re.VERBOSE | re.IGNORECASE,
)


def may_set(variable: str) -> bool:
    return not _STEERING.fullmatch(variable)


def objections(recipe: Recipe) -> Iterator[str]:
    """For one that fits the config's schema."""
    yield from (f"It may not set {key}." for key in recipe if key not in KEYS)
    variables = recipe.get("env", {})
    yield from (f"Its env may not set {name}." for name in variables if not may_set(name))
    place = PurePosixPath(str(variables.get("VIRTUAL_ENV", ".")))
    if place.is_absolute() or ".." in place.parts:
        yield "Its VIRTUAL_ENV must be a folder in the repo."
