"""JavaScript and TypeScript, with npm, pnpm, yarn or bun."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from bifrost.base.files import read_small, sha256_of
from bifrost.evidence.outcomes.commands import package_script, plain_call, program, runner_of
from bifrost.work.sandbox import home
from bifrost.work.sandbox.toolchains import needs
from bifrost.work.sandbox.toolchains.needs import Cache, Folder, Project, Toolchain, Variables, part
from bifrost.work.sandbox.toolchains.selection import Selection, has_option, operands

_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_ROOT_FILES = (*_LOCK_FILES, "package-lock.json", "npm-shrinkwrap.json", "pnpm-workspace.yaml")
_LISTS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_DECLARING = (*_LISTS, "name", "bin", "workspaces", "overrides", "resolutions", "pnpm")
_INSTALL = {
    "npm": ("install", "--no-save", "--no-audit", "--no-fund"),
    "pnpm": ("install", "--no-frozen-lockfile", "--config.confirm-modules-purge=false"),
    "yarn": ("install",),
    "bun": ("install", "--no-save"),
}
_VALUED = (
    *("-c", "--config", "-r", "--require", "--import", "--loader", "-t", "-w", "--maxWorkers"),
    *("--reporter", "--reporters", "--test-reporter", "--env", "--environment", "--project"),
)


def manager(folder: Path) -> str:
    return next((tool for name, tool in _LOCK_FILES.items() if (folder / name).exists()), "npm")


def _narrowed(words: Sequence[str], folder: Path, only: Selection) -> list[str] | None:
    script = package_script(words, folder)
    call = plain_call(script) if script else words
    runner, own = runner_of(call), only.in_language("[cm]?[jt]sx?")
    if runner not in ("jest", "vitest", "node") or not own:
        return None
    start = next(at for at, word in enumerate(call) if program(word) == runner) + 1
    given = [*call[start:], *(words[words.index("--") + 1 :] if script and "--" in words else ())]
    places = {given[at] for at in operands(given, _VALUED)} - {"run"}
    # Node takes whatever follows a file for another file.
    if "--" in given or (places and (own.files or runner == "node")):
        return None
    if own.files and has_option(given, "--test-?[pP]ath-?[pP]attern"):
        return None
    if own.names and has_option(given, r"-t\b|--test-?[nN]ame-?[pP]attern"):
        return None
    option = "--test-name-pattern" if runner == "node" else "--testNamePattern"
    pattern = [f"{option}={own.name_pattern}"] if own.names else []
    # So that the command's last option takes no path for its value. Vitest ignores what follows --.
    paths = ["--" if runner == "node" else "--no-color", *own.paths] if own.files else []
    needs_dashes = script and program(words[0]) == "npm" and "--" not in words
    return [*words, *(["--"] if needs_dashes else []), *pattern, *paths]


def _manifest(folder: Path) -> object:
    try:
        return json.loads(read_small(folder / "package.json"))
    except (ValueError, RecursionError):
        return None


def scripts(folder: Path) -> dict[str, str]:
    found = part(_manifest(folder), "scripts")
    return {name: str(text) for name, text in found.items()} if isinstance(found, dict) else {}


def _declared(path: Path) -> object:
    if path.name != "package.json":
        return sha256_of(path)
    manifest = _manifest(path.parent)
    return [part(manifest, key) for key in _DECLARING]


def _is_root(folder: Path) -> bool:
    has_lock = any((folder / name).exists() for name in _ROOT_FILES)
    return has_lock or bool(part(_manifest(folder), "workspaces"))


def _install(project: Project) -> list[list[str]]:
    folder, tool = project.folder, manager(project.folder)
    manifest = _manifest(folder)
    is_workspace = part(manifest, "workspaces") or (folder / "pnpm-workspace.yaml").exists()
    has_any = is_workspace or any(part(manifest, key) for key in _LISTS)
    return [[tool, *_INSTALL[tool]]] if has_any else []


def _users_settings(env: Variables) -> dict[str, str]:
    given = ((name.lower().partition("npm_config_"), value) for name, value in env.items())
    named = {name: value for (before, _, name), value in given if name and not before}
    return needs.settings_in(home.place("{home}/.npmrc", env=env)) | named


def _for_pnpm(name: str, value: object) -> dict[str, str]:
    return {f"{tool}_config_{name}": str(value) for tool in ("npm", "pnpm")}


def _caches(env: Variables, folder: Path) -> list[Cache]:
    settings = {f"npm_config_{name}": value for name, value in _users_settings(env).items()}
    caches = [
        needs.named_by("npm_config_cache", {**env, **settings}, "{home}/.npm"),
        needs.named_by("COREPACK_HOME", env, "{cache}/node/corepack"),
    ]
    if manager(folder) == "yarn":
        caches += [needs.named_by("YARN_CACHE_FOLDER", env, "{cache}/yarn")]
    if manager(folder) == "bun":
        caches += [needs.named_by("BUN_INSTALL_CACHE_DIR", env, "{home}/.bun/install/cache")]
    if manager(folder) == "pnpm":
        metadata = home.place("{cache}/pnpm", env=env)
        caches += [
            Cache("pnpm-store", _store(env, folder), lambda at: _for_pnpm("store_dir", at)),
            Cache("pnpm", metadata, lambda at: _for_pnpm("cache_dir", at)),
        ]
    return caches


def _store(env: Variables, folder: Path) -> Path:
    """pnpm refuses a node_modules that was filled from any other store."""
    record = os.fsdecode(read_small(folder / "node_modules" / ".modules.yaml"))
    used = re.search(r"""storeDir"?: ['"]?(.+)/v\d+\b""", record)
    # The record is a task's to write, so it opens no folder that is not a store.
    if used and any(Path(used[1]).glob("v[0-9]*/files")):
        return Path(used[1])
    return home.place("{data}/pnpm", "PNPM_HOME", env) / "store"


def _apart(env: Variables, folder: Path) -> Variables:
    # By default pnpm installs hard links, through which an edit would reach its store.
    return _for_pnpm("package_import_method", "clone-or-copy") if manager(folder) == "pnpm" else {}


TOOLCHAIN = Toolchain(
    manifests=("package.json", *_ROOT_FILES),
    narrowed=_narrowed,
    declared=_declared,
    root=lambda folders: next(filter(_is_root, folders), folders[0]),
    folders=(
        Folder(
            "node_modules",
            "installed",
            placed=("*", "@*/*", ".bin/*", ".pnpm/node_modules/.bin/*"),
            packages=("[!.@]*", "@*/*", ".bin/*"),
        ),
    ),
    companions=_ROOT_FILES,
    install=_install,
    caches=_caches,
    apart=_apart,
    sources=("npm_config_registry", "NPM_CONFIG_REGISTRY", "COREPACK_NPM_REGISTRY"),
    ask=lambda folder: f"echo {{}} > package.json; {manager(folder)} add ms --ignore-scripts",
)
