"""What a task sees of the machine: the system, the toolchains, and a home of its own."""

import os
import pickle
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import bifrost
from bifrost.base import documents
from bifrost.base.commands import split_command
from bifrost.base.config import Config
from bifrost.process.sandbox import hosts, policy
from bifrost.process.sandbox.policy import HIDDEN, THROWAWAY, Rule, Rules
from bifrost.work.sandbox import environment, home, pins, programs, secrets
from bifrost.work.sandbox.package_settings import Settings
from bifrost.work.sandbox.programs import Shown

TMP = Path("/tmp").resolve()
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys", "/nix", "/gnu"),
    *("/run/current-system", "/var/cache/fontconfig"),
    *(f"/var/lib/{name}" for name in ("ca-certificates", "alternatives", "dpkg", "gems", "texmf")),
    *("/System", "/Library", "/Applications", "/var/select", "/var/db/timezone", "/var/db/dyld"),
)
# Another way to all of a Mac's files, among them the homes.
_ALL_OF_A_MAC = Path("/System/Volumes/Data")
# Where programs are installed that no PATH names, and the variable that moves each.
_INSTALLED = {
    "{home}/.rustup": "RUSTUP_HOME",
    "{home}/.volta/tools": "",
    "{home}/.nvm/versions": "",
    "{home}/.pyenv/versions": "",
    "{data}/uv/python": "UV_PYTHON_INSTALL_DIR",
    "{data}/mise/installs": "",
    "{state}/mise/trusted-configs": "",
    "{cache}/ms-playwright": "PLAYWRIGHT_BROWSERS_PATH",
    "{cache}/puppeteer": "",
}


@dataclass(frozen=True)
class Machine:
    rules: Rules
    # What each run's home starts with.
    seed: Path
    # The public copy of each settings file.
    settings: Mapping[Path, Path]
    # The package registries that the user's own settings and variables name.
    registries: Sequence[str]
    # A proxy that only those settings name.
    proxy: str

    @classmethod
    def of(cls, config: Config, repo: Path, scratch: Path, used: Iterable[str] = ()) -> "Machine":
        """Surveyed once for a task. `used` are the project's dependency folders and caches."""
        saved = scratch / "sandbox" / "machine"
        if not saved.exists():
            saved.parent.mkdir(parents=True, exist_ok=True)
            saved.write_bytes(pickle.dumps(_survey(config, repo, saved.parent, [*map(Path, used)])))
        machine: Machine = pickle.loads(saved.read_bytes())
        return machine

    def with_settings(self, rules: Rules) -> Rules:
        """The copies that a private home does not bring, since something else lies over it."""
        own = Path.home().resolve()
        copies = {
            path.resolve(): Rule(copy)
            for path, copy in self.settings.items()
            if policy.nearest(_in_real_folders(path), rules)[0] != own and path.is_file()
        }
        return {**rules, **copies}


def _survey(config: Config, repo: Path, scratch: Path, used: list[Path]) -> Machine:
    settings, env = Settings.of_the_user(repo), environment.allowed(os.environ, ())
    places = [*settings.places, *environment.places(env)]
    above = {*repo.parents, Path.home()}
    for pin in (pin for folder in above for pin in pins.found_in(folder)):
        if not pin.is_relative_to(config.workspace) or pin.parent == Path.home():
            settings.files[pin] = pins.public(pin)
    shown = _toolchains(config, repo, places, settings.commands, used)
    rules = system()
    caches = [path.resolve() for path in used if not path.is_relative_to(config.workspace)]
    hidden = (*secrets.of_the_system(), *secrets.named_so(caches, 300))
    rules |= {path: policy.hiding(path) for path in hidden}
    rules |= shown.without_secrets(rules)
    for folder in (*home.standard().values(), Path("/var/tmp"), Path("/run")):
        rules |= programs.links_to(folder)
        if (real := folder.resolve()).parent != real and Path.home().resolve() not in real.parents:
            rules[real] = THROWAWAY
    rules |= programs.links_to(Path("/var/run"))
    copies = _write_copies(config, repo, settings, scratch)
    registries = filter(None, (hosts.entry_for(p) for p in places if re.match(r"(\w+\+)?http", p)))
    return Machine(rules, scratch / "home", copies, sorted({*registries}), settings.proxy)


def _toolchains(
    config: Config, repo: Path, places: list[str], commands: list[str], used: list[Path]
) -> Shown:
    shown, own = Shown(config), config.for_repo(repo)
    for folder in map(Path, os.get_exec_path()):
        shown.programs_in(folder)
    for name, variable in _INSTALLED.items():
        shown.place(place := home.place(name, variable))
        # A version that the user built may be linked in.
        for link in filter(Path.is_symlink, (*place.glob("*"), *place.glob("*/*"))):
            shown.programs_in(link / "bin")
    for text in places:
        shown.place(Path(unquote(text[7:]) if text.startswith("file://") else text))
    for path in programs.named_files(environment.matching(os.environ, own.sandbox_env).values()):
        shown.place(path)
    lines = (*config.allowed_commands(repo), *own.commands)
    words = [*commands, *(word for each in own.services for word in each.command)]
    words += (word for line in lines for word in split_command(line))
    for path in filter(programs.is_program, programs.named_files(words)):
        shown.program(path)
    for folder in (*used, *(marker.parent for marker in repo.glob("*/pyvenv.cfg"))):
        shown.environment(folder)
        shown.rules |= programs.links_to(folder)
        if folder.is_relative_to(config.workspace) and folder in used:
            shown.place(folder.resolve())
    shown.environment(Path(sys.prefix))
    shown.rules |= bifrosts_own()
    return shown


def system() -> dict[Path, Rule]:
    rules = _showing(map(Path, _SYSTEM))
    return rules | {_ALL_OF_A_MAC: HIDDEN} if _ALL_OF_A_MAC.exists() else rules


def bifrosts_own() -> dict[Path, Rule]:
    """The patch agent, and the way into the sandbox's network, are its own programs."""
    prefixes = [Path(p, name) for p in (sys.prefix, sys.base_prefix) for name in ("", "lib")]
    return _showing(
        [Path(bifrost.__file__).parent, documents.SCHEMAS, Path(sys.executable), *prefixes]
    )


def _showing(paths: Iterable[Path]) -> dict[Path, Rule]:
    rules: dict[Path, Rule] = {}
    wide = home.too_wide()
    for links, real in map(programs.trail, filter(os.path.exists, paths)):
        rules |= links | ({} if real in wide else {real: Rule(real)})
    return rules


def installations() -> dict[str, str]:
    """Variables that name these by their real paths, for a home that lies elsewhere in each run."""
    places = {variable: home.place(name, variable) for name, variable in _INSTALLED.items()}
    return {name: str(place) for name, place in places.items() if name and place.is_dir()}


def _write_copies(config: Config, repo: Path, settings: Settings, to: Path) -> dict[Path, Path]:
    own, copies = config.for_repo(repo), {}
    allowed = [repo / os.path.expanduser(name) for name in (*own.sandbox_read, *own.sandbox_write)]
    (to / "home").mkdir(exist_ok=True)
    for number, (path, text) in enumerate(settings.files.items()):
        if not any(map(path.is_relative_to, allowed)):
            copies[path] = to / f"settings-{number}"
            seeds = (
                [to / "home" / path.relative_to(Path.home())] if Path.home() in path.parents else []
            )
            for target in (copies[path], *seeds):
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(os.fsencode(text))
    return copies


def _in_real_folders(path: Path) -> Path:
    """As the sandbox has it, where only the home itself is sure to keep its links."""
    if Path.home() in path.parents:
        return Path.home().resolve() / path.relative_to(Path.home())
    return path
