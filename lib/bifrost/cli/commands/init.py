"""Write a config for a folder, and print the entry for your MCP client.

After an upgrade, --update adds the keys that are new, and keeps everything that you wrote.

example: bifrost init ~/code
"""

import json
import os
import shlex
import sys
from pathlib import Path

from bifrost.base.config import VARIABLES, Config, user_config_path
from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError
from bifrost.base.files import write_text
from bifrost.base.spelling import real_path
from bifrost.cli.commands import connect
from bifrost.cli.terminal.command import Command, Parser
from bifrost.cli.terminal.console import Console
from bifrost.cli.terminal.hints import runnable
from bifrost.setup import clients, discovery, first_config, recipes
from bifrost.work.sandbox import trust

# A wheel carries the skill files inside the package; a checkout keeps them among its docs.
_PACKAGE = Path(__file__).resolve().parents[2]
_SKILLS = (_PACKAGE / "skills", _PACKAGE.parents[1] / "docs" / "skills")
_ENV_FILE = """\
# Bifrost's own variables, one NAME=value to a line.
# An agent gets one of them only if its passEnv names it.
"""
_ABOUT_THE_CHECKER = (
    "  Checker:       on. Each task's agent also writes tests in a fresh conversation, and mends",
    "                 what they catch. That is a second run of the agent for each change of code,",
    '                 and a third for a repair. To turn it off, set "checker": false.',
)


def declare(parser: Parser) -> None:
    add = parser.add_argument
    add("folder", nargs="?", help="the workspace; default: this one")
    add("--patch", action="store_true", help="add the built-in patch agent")
    add("--no-sandbox", action="store_true", help="give agents and tests all your rights")
    add("--force", action="store_true", help="replace an existing config")
    add("--update", action="store_true", help="add new keys to an existing config")


def run(cli: Command) -> None:
    (_update if cli.update else _create)(cli)


def _create(cli: Command) -> None:
    workspace = real_path(os.path.expanduser(cli.folder or "."))
    named = cli.config_path or next(filter(None, map(os.environ.get, VARIABLES)), None)
    path = Path(os.path.abspath(os.path.expanduser(named))) if named else user_config_path()
    _check(workspace, path, cli.force)
    settings = first_config.settings_for(workspace, confined=not cli.no_sandbox)
    settings["agents"] |= {"patch": {"profile": "patch"}} if cli.patch else {}
    settings["repos"], about = _recipes(workspace, settings["repos"], confined=not cli.no_sandbox)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_text(path, json.dumps(settings, indent=2, ensure_ascii=False) + "\n")
    cli.config_path = str(path)
    config = cli.config
    if not config.env_file.exists():
        write_text(config.env_file, _ENV_FILE)
    cli.console.say("\n".join([*_findings(config, settings), *about, "", *_about_skills(), ""]))
    connect.print_entries(config, clients.NAMES)
    if not cli.no_sandbox and (obstacle := trust.obstacle(config)):
        without = f"bifrost init {shlex.quote(str(workspace))} --force --no-sandbox"
        cli.console.say(f"No task runs until the sandbox works: {obstacle}")
        cli.console.say(runnable(f"Or give agents and tests all your rights: {without}"))
    cli.console.say(runnable("To check the set-up: bifrost doctor"))
    cli.console.say(runnable("Next, prove each repo's recipe, in its folder: bifrost try"))


def _update(cli: Command) -> None:
    config, console = cli.config, cli.console
    is_elsewhere = cli.folder and real_path(os.path.expanduser(cli.folder)) != config.workspace
    if cli.force or cli.patch or is_elsewhere:
        raise BifrostError(
            f"--update only adds keys to {config.path}, whose workspace is {config.workspace}.",
            "Give it no other folder, and neither --force nor --patch.",
        )
    if cli.no_sandbox and config.settings.get("sandbox", "off") != "off":
        raise BifrostError("--update changes no key.", f'Set "sandbox": "off" in {config.path}.')
    if not (added := first_config.lacking(config, confined=not cli.no_sandbox)):
        console.line(f"{config.path} is up to date.")
        return
    about: list[str] = []
    if "repos" in added:
        confined = (config.settings | added)["sandbox"] != "off"
        added["repos"], about = _recipes(config.workspace, added["repos"], confined=confined)
    first_config.add_to(config, added)
    console.line(f"Added to {config.path}:")
    for key, value in added.items():
        console.line(f'+ "{key}": {json.dumps(value, ensure_ascii=False)}')
    console.lines([*about, *(_ABOUT_THE_CHECKER if "checker" in added else ())])
    console.line("docs/config.md explains each key.")
    console.line(runnable("To print the entry for your MCP client again: bifrost connect"))


def _recipes(workspace: Path, plain: Json, *, confined: bool) -> tuple[Json, list[str]]:
    """The entries for `repos`, and what to say about them."""
    drafts = discovery.by_repo(workspace, recipes.explained)
    drafted = {path: draft.recipe for path, draft in drafts.items()}
    about = [line for path, draft in drafts.items() for line in _about_recipe(path, draft)]
    if confined or drafted == plain:
        return drafted, about
    if sys.stdin.isatty():
        Console(None).lines(about)
        if Console(None).agrees("With no sandbox, these run with all your rights. Write them?"):
            return drafted, []
    return plain, [
        "With no sandbox, a drafted recipe needs your yes at a terminal. In its place:",
        *(f"  {path}: {'; '.join(repo['verify'])}" for path, repo in plain.items()),
    ]


def _about_recipe(path: str, draft: recipes.Draft) -> list[str]:
    recipe = draft.recipe
    rows = {
        "Set-up": recipe.get("setupCommands"),
        "Build": recipe.get("buildCommands"),
        "Services": recipe.get("services"),
        "Variables": [f"{name}={value}" for name, value in recipe.get("env", {}).items()],
        "Verify": recipe["verify"],
        "Left out": draft.notes,
    }
    return [
        f"Recipe for {path}, from {', '.join(draft.sources)}",
        *(f"  {label + ':':15}{'; '.join(row)}" for label, row in rows.items() if row),
    ]


def _check(workspace: Path, path: Path, force: bool) -> None:
    if not workspace.is_dir():
        raise BifrostError(f"{workspace} is not a folder.", "Name the one that holds your repos.")
    if path.resolve().is_relative_to(workspace):
        raise BifrostError(
            f"The config {path} would lie inside the workspace {workspace}, within agents' reach.",
            "Name a narrower folder, such as ~/code, or another place with --config.",
        )
    if path.exists() and not force:
        raise BifrostError(
            f"{path} exists already.",
            "Add new keys with --update, replace it with --force, or name another with --config.",
        )


def _about_skills() -> list[str]:
    folders = sorted(path.parent for place in _SKILLS for path in place.glob("*/SKILL.md"))
    return [
        "To teach your client the tools, copy these folders into its skills folder",
        "(~/.claude/skills, ~/.codex/skills or ~/.grok/skills):",
        *(f"  {folder}" for folder in folders),
    ]


def _findings(config: Config, settings: Json) -> list[str]:
    agents = ", ".join(settings["agents"]) or "none found. Install one, or use --patch --force."
    commands = "; ".join(settings["allowedTestCommands"]) or "none found. Add yours to the config."
    confinement = "none. Agents and tests run with all your rights."
    if config.sandbox != "off":
        confinement = trust.backend(config).NAME
        confinement += ", which does not work yet" * bool(trust.obstacle(config))
    return [
        f"Wrote {config.path}",
        f"  Workspace:     {settings['workspaceRoot']}",
        f"  Agents:        {agents}",
        f"  Test commands: {commands}",
        "  Tasks run in:  worktrees, apart from your folder",
        f"  Sandbox:       {confinement}",
        *_ABOUT_THE_CHECKER,
    ]
