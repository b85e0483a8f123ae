"""Try a repo's recipe on a clean checkout, and see that it fails once the source is broken.

Exits with 0 if the recipe is sound, and with 1 if not. A repo with no recipe gets a draft.

example: bifrost try shop
example: bifrost try shop --agent codex
"""

import json
import os
import time
from dataclasses import dataclass
from pathlib import Path

from bifrost.base.config import Config, load_config
from bifrost.base.errors import BifrostError
from bifrost.base.spelling import real_path
from bifrost.cli.terminal.command import Command, Parser
from bifrost.cli.terminal.console import Console
from bifrost.cli.terminal.hints import runnable
from bifrost.setup import recipes, trying
from bifrost.spool.records.recipe import Finding
from bifrost.work.agents import registry
from bifrost.work.queue import presence, submit, trials
from bifrost.work.sandbox.site import is_sandboxed, require_sandbox
from bifrost.work.task.request import checked_repo

_ROUNDS = 3
_HEADINGS: dict[Finding, str] = {
    "sound": "Sound",
    "red": "Red",
    "hollow": "Hollow",
    "none": "No recipe",
    "blocked": "It cannot run",
}


def declare(parser: Parser) -> None:
    add = parser.add_argument
    add("repo", nargs="?", metavar="REPO", help="default: the one that you are in, or else all")
    add("--agent", metavar="AGENT", help="if it is not sound, have this agent work one out")
    add("--yes", action="store_true", help="run and save a proposed recipe without asking")


def run(cli: Command) -> int:
    config = cli.config
    require_sandbox(config)
    submit.refuse_nesting()
    if cli.agent and registry.configured(config, cli.agent).profile == "patch":
        raise BifrostError("The patch agent has no model.", "Name another with --agent.")
    repos = _repos(config, cli.repo)
    sound = [_Session(load_config(cli.config_path), it, cli.agent, cli.yes).run() for it in repos]
    if config.start_watcher and cli.spool.ids("pending"):
        presence.summon(load_config(cli.config_path))  # For the tasks that were held.
    return int(not all(sound))


def _repos(config: Config, given: str | None) -> list[Path]:
    here = real_path(".")
    if given:
        path = here / os.path.expanduser(given)
        return [checked_repo(config, str(path) if path.is_dir() else given)]
    inside = [path for path in (here, *here.parents) if path.is_relative_to(config.workspace)]
    known = [path for path in inside if path in config.repos or (path / ".git").exists()]
    if not (repos := known[:1] or [*filter(Path.is_dir, config.repos)]):
        raise BifrostError("The config names no repo.", "Name one: bifrost try REPO.")
    return repos


@dataclass
class _Session:
    config: Config
    repo: Path
    agent: str | None
    has_agreed: bool

    def __post_init__(self) -> None:
        self.console = console = Console(self.config)
        self.bench = trying.Bench(
            self.repo,
            lambda step: console.line(f"  {step}"),
            lambda said: console.line(f"    {said}"),
        )

    def run(self) -> bool:
        self.console.line(f"{self.repo}")
        recipe: object = trying.entry_of(self.config, self.repo)
        if recipe or not (recipe := recipes.draft(self.repo)):
            finding, summary = self._trial(self.config, is_the_owners=True)
            trials.record(self.config, self.repo, finding, summary)
        else:
            self.console.line("The config has no recipe for it. This is a draft:")
            finding, summary = self._proposal(recipe)
        for _ in range(_ROUNDS if self.agent else 0):
            if finding == "sound" or not summary:
                break
            self.console.line(f"Asking {self.agent} for a recipe.")
            agent = registry.configured(self.config, self.agent or "")
            recipe = self.bench.ask(self.config, agent, recipe, summary)
            finding, summary = self._proposal(recipe)
        if finding != "sound" and not self.agent:
            self.console.line(f"Its recipe is under repos in {self.config.path}.")
            self.console.line(runnable("To have an agent work one out: bifrost try --agent AGENT"))
        return finding == "sound"

    def _trial(self, config: Config, *, is_the_owners: bool) -> tuple[Finding, str]:
        began = time.monotonic()
        finding, summary = self.bench.trial(config, is_the_owners=is_the_owners)
        seconds = time.monotonic() - began
        self.console.line(f"{_HEADINGS[finding]}, after {seconds:.1f} s. {summary}")
        return finding, summary

    def _proposal(self, recipe: object) -> tuple[Finding, str]:
        """With no summary if the person declined."""
        try:
            proposed = trying.proposing(self.config, self.repo, recipe)
        except BifrostError as error:
            self.console.line(f"That recipe is not valid. {error.message}")
            return "none", error.message
        assert isinstance(recipe, dict)
        self.console.lines(json.dumps(recipe, indent=2, ensure_ascii=False).splitlines())
        if not is_sandboxed(proposed) and not self._agrees("Run it, with all your rights?"):
            return "none", ""
        finding, summary = self._trial(proposed, is_the_owners=False)
        if finding != "sound":
            return finding, summary
        if is_kept := self._agrees(f"Save it in {self.config.path}?"):
            trying.save(self.config, self.repo, recipe)
            trials.record(proposed, self.repo, finding, summary)
        self.console.line("Saved." if is_kept else "Nothing was saved.")
        return finding, summary

    def _agrees(self, question: str) -> bool:
        return self.has_agreed or self.console.agrees(question)
