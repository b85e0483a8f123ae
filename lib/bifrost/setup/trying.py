"""`bifrost try`: the trial of a recipe, and an agent that works one out."""

import json
import re
import stat
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from bifrost.base import documents
from bifrost.base.config import Agent, Config, interpret
from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError
from bifrost.base.files import name_for, read_small, replacing
from bifrost.base.text import fenced
from bifrost.spool import locks
from bifrost.spool.layout import Spool
from bifrost.spool.records.recipe import Finding
from bifrost.work.run import agent_run, recipe_trial
from bifrost.work.run.checkout import FromOrigin, NotTried
from bifrost.work.run.origin import Origin
from bifrost.work.run.registries import Trust
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.sandbox import recipe
from bifrost.work.sandbox.recipe import Recipe
from bifrost.work.sandbox.site import Site
from bifrost.work.sandbox.worktree import creation

_ANSWER = "bifrost-recipe.json"
_PROMPT = """\
Work out how the project in {folder} is set up, built and tested, and write that as a recipe in the
file {answer}, at the top of that folder. Read its CI workflow, manifests and docs, and try your
commands. Nothing else that you change is kept. A recipe is one JSON object, with any of these keys:

- "setupCommands": run once in a fresh checkout, to install the dependencies.
- "buildCommands": run on every version of the source, before the tests. Compile here.
- "verify": the project's real tests, and then the linters and type checkers that its CI runs.
- "env": variables. {{repo}} stands for the checkout. "VIRTUAL_ENV": ".venv" puts that environment
  first on the PATH. It may not set PATH, or a variable of a proxy, a loader or a model's provider.
- "services": such as {{"postgres": {{"port": 5432, "env": {{"POSTGRES_DB": "test"}}}}}} or
  {{"redis": {{"port": 6379}}}}. Any other needs a "command", as a list. They listen on localhost.

Each command is one string, and runs with no shell. It may begin with `cd FOLDER && `. Call the test
runner itself where you can, so that its results can be read. Commands run in a sandbox like yours:
only the checkout, the home folder and /tmp can be written, there is no sudo, apt or Docker, and
only the project's package registries can be reached. Nothing may publish, deploy or need a secret.

The recipe will be tried on a clean checkout. All of it must pass there, and must fail once the
source is broken, so it has to test this checkout and no installed copy. Leave out a test or a check
only if it cannot pass here, and say so.

The last recipe that was tried:
{recipe}

What its trial found: {finding}
"""


def entry_of(config: Config, repo: Path) -> Recipe:
    """The recipe in the config."""
    entry = config.settings.get("repos", {}).get(_name(config, repo), {})
    return cast(Recipe, {key: entry[key] for key in recipe.KEYS if key in entry})


def _name(config: Config, repo: Path) -> str:
    names = (
        name
        for name, place in zip(config.settings.get("repos", {}), config.repos, strict=True)
        if place == repo
    )
    return next(names, repo.relative_to(config.workspace).as_posix())


def _with(settings: Json, name: str, proposed: Mapping[str, object]) -> Json:
    """What the owner allowed the repo stays."""
    repos = settings.get("repos", {})
    others = {key: value for key, value in repos.get(name, {}).items() if key not in recipe.KEYS}
    return settings | {"repos": repos | {name: {**proposed, **others}}}


def proposing(config: Config, repo: Path, proposed: object) -> Config:
    """The config as it would be. Refuses a recipe that only the owner could write."""
    if not isinstance(proposed, dict):
        raise BifrostError("The recipe must be one JSON object.")
    settings = _with(config.settings, _name(config, repo), proposed)
    documents.check(settings, "config", Path(_ANSWER))
    if objections := [*recipe.objections(cast(Recipe, proposed))]:
        raise BifrostError(" ".join(objections))
    return interpret(settings, config.path)


def save(config: Config, repo: Path, proposed: Mapping[str, object]) -> None:
    path = config.path.resolve()
    # Read again, since a trial takes minutes.
    settings = _with(documents.parse(path), _name(config, repo), proposed)
    with replacing(path, stat.S_IMODE(path.stat().st_mode)) as file:
        file.write((json.dumps(settings, indent=2, ensure_ascii=False) + "\n").encode())


@dataclass(frozen=True)
class Bench:
    """Where a repo's recipes are tried, on a clean checkout of its last commit."""

    repo: Path
    # Is told each step as it begins, and what came of it.
    begin: Callable[[str], None]
    tell: Callable[[str], None]

    def _tree(self, config: Config, *, is_the_owners: bool) -> FromOrigin:
        name, repo = f"try-{name_for(self.repo)}", self.repo
        site = Site.in_place(config, name, repo, repo, config.max_timeout)
        found = creation.repository_of(config, repo)
        commit = found and found.git.commit_named("HEAD")
        origin = Origin.at(commit, None) if commit else Origin()
        origin.trust = Trust(is_the_owners_recipe=is_the_owners)
        return FromOrigin(site, origin, config.for_repo(repo).verify)

    def _supervisor(self, config: Config) -> Supervisor:
        return Supervisor(config.max_timeout, lambda _, step: self.begin(step))

    def trial(self, config: Config, *, is_the_owners: bool) -> tuple[Finding, str]:
        with locks.lock(Spool(config.spool_dir).prepare(), f"trial-{name_for(self.repo)}"):
            tree = self._tree(config, is_the_owners=is_the_owners)
            return recipe_trial.run(tree, self._supervisor(config), self.tell)

    def ask(self, config: Config, agent: Agent, last: object, finding: str) -> object:
        """The agent's next recipe. It works in a checkout that no recipe has touched."""
        bare, supervisor = proposing(config, self.repo, {}), self._supervisor(config)
        tree = self._tree(bare, is_the_owners=False)
        tree.origin.may_fail = True
        try:
            with tree.checkout(supervisor) as site:
                shown = fenced(json.dumps(last, indent=2))
                prompt = _PROMPT.format(
                    folder=site.cwd, answer=_ANSWER, recipe=shown, finding=finding
                )
                job = agent_run.job_for(site, agent, prompt, prompt)
                logs = site.scratch / "stdout", site.scratch / "stderr"
                result, report = agent_run.launch(site, supervisor, job, logs, {})
                written = read_small(site.files / _ANSWER, follow_links=False)
        except NotTried as error:
            raise BifrostError(f"The agent could not start: {error}.") from None
        if result.error:
            raise BifrostError(result.error)
        said = re.findall(r"(?s)```(?:json)?\s*(\{.*?\})\s*```", report["message"])
        try:
            return json.loads(written or "".join(said[-1:]))
        except ValueError:
            return None
