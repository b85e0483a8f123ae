"""Asking each CLI, at no cost, whether it has a credential. None can tell if that still works."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from bifrost.base.config import Agent, Config
from bifrost.base.text import clip
from bifrost.process import command
from bifrost.process.command import Exit
from bifrost.setup.doctor import trials
from bifrost.setup.doctor.check import Check, ok, warn
from bifrost.work.agents import registry

_PATIENCE_SECONDS = 30


@dataclass(frozen=True)
class _Question:
    arguments: tuple[str, ...]
    # What it prints when it has no credential. Most exit with 0 either way.
    signed_out: str
    how_to_sign_in: str
    # Keys in the environment, which the question itself may overlook.
    keys: tuple[str, ...] = ()
    # For a CLI that cannot be asked.
    has_stored: Callable[[Mapping[str, str]], bool] = lambda _: True


def _gemini_has_stored(env: Mapping[str, str]) -> bool:
    folder = Path(env.get("GEMINI_CLI_HOME") or env.get("HOME") or Path.home(), ".gemini")
    return any((folder / name).is_file() for name in ("oauth_creds.json", ".env"))


_QUESTIONS = {
    "codex": _Question(
        ("login", "status"), "Not logged in", "`codex login`", ("CODEX_API_KEY", "OPENAI_API_KEY")
    ),
    "opencode": _Question(
        ("auth", "list"),
        r"\b0 credentials(?!.*\d environment variable)",
        "`opencode auth login`, unless its own config holds a key or its model needs none",
    ),
    "claude": _Question(("auth", "status"), r'"loggedIn":\s*false', "`claude auth login`"),
    "gemini": _Question(
        ("--version",),
        "(?!)",
        "`gemini` once, unless it keeps your sign-in in the system's keyring",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS"),
        _gemini_has_stored,
    ),
    "grok": _Question(("models",), "You are not authenticated", "`grok login`", ("XAI_API_KEY",)),
}


def check(config: Config, agent: Agent, program: str, name: str) -> Check:
    question = _QUESTIONS.get(agent.profile or PureWindowsPath(registry.command_of(agent)).stem)
    if question is None:
        return ok(name, f"{program} (its sign-in is not checked)")
    # Not in a repo, which could configure the agent.
    with trials.site(config) as site:
        env = site.environment(agent)
        ended, *streams = command.capture([program, *question.arguments], env, _PATIENCE_SECONDS)
    printed = "\n".join(streams)
    signed_out = re.search(question.signed_out, printed, re.S)
    if ended.code != 0 and not signed_out:
        asked = " ".join([program, *question.arguments])
        return warn(name, f"`{asked}` {_failure(ended, printed)}.", "Run that, and mend the cause.")
    if key := next((key for key in question.keys if env.get(key)), None):
        return ok(name, f"{program}, with the key in {key}")
    if not signed_out and question.has_stored(env):
        return ok(name, f"{program}, signed in")
    unused = [key for key in question.keys if key in config.variables or key in os.environ]
    fix = f"Add {unused[0]} to agents.{agent.name}.passEnv, or run" if unused else "Run"
    return warn(name, f"{program} is not signed in.", f"{fix} {question.how_to_sign_in}.")


def _failure(ended: Exit, printed: str) -> str:
    if ended.stop:
        return f"gave no answer in {_PATIENCE_SECONDS} seconds"
    if ended.start_error:
        return f"cannot be started: {ended.start_error}"
    last_line = printed.strip().rpartition("\n")[2].rstrip(".")
    return f"exited with {ended.code}" + (last_line and f": {clip(last_line, 2000)}")
