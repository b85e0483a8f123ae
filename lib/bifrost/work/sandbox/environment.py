"""The variables that pass into the sandbox."""

import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from bifrost.base.system.account import home_on_record
from bifrost.base.system.programs import VENV_PROGRAMS
from bifrost.work.sandbox import toolchains
from bifrost.work.sandbox.package_settings import public_part

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "*_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
NETWORK = (*_PROXIES, *map(str.lower, _PROXIES), *_CERTIFICATES)
# The sandbox shows what these name.
_PLACES = (
    *_CERTIFICATES,
    *("SHELL", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "CC", "CXX", "JAVA_HOME", "DOTNET_ROOT"),
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYTHONHOME", "NODE_PATH", "GOROOT"),
    *("GEM_HOME", "GEM_PATH", "RUSTUP_HOME", "UV_PYTHON_INSTALL_DIR", "PLAYWRIGHT_BROWSERS_PATH"),
    *("GIT_CONFIG_SYSTEM", "GIT_EXEC_PATH", "GIT_TEMPLATE_DIR", "GIT_SSL_CAINFO"),
    *("NVM_DIR", "VOLTA_HOME", "FNM_DIR", "SDKMAN_DIR", "*ENV_ROOT", "ASDF_*DIR", "MISE_DATA_DIR"),
)
# Who and where the user is, and which versions they use. No credentials.
_OTHERS = (
    *("PATH", "HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "LC_*", "TZ", "TERM", "CI"),
    *("NO_COLOR", "XDG_*_HOME", "XDG_*_DIRS", "PYTHONDONTWRITEBYTECODE", "PNPM_HOME", "NVM_BIN"),
    *("CARGO_HOME", "RUSTUP_TOOLCHAIN", "GOPATH", "GOMODCACHE", "GOFLAGS", "*ENV_VERSION"),
    *("GIT_CONFIG_NOSYSTEM", "GIT_AUTHOR_*", "GIT_COMMITTER_*"),
    *("ASDF_*_VERSION", "MISE_*_VERSION", "MISE_ENV", "MISE_TRUSTED_CONFIG_PATHS"),
)
_SOURCES = tuple(name for toolchain in toolchains.ALL for name in toolchain.sources)


def matching(env: Mapping[str, str], patterns: Iterable[str]) -> dict[str, str]:
    return {name: env[name] for pattern in patterns for name in env if fnmatchcase(name, pattern)}


def allowed(
    env: Mapping[str, str], also: Iterable[str], as_another: bool = False
) -> dict[str, str]:
    """The user's proxy is among them. `network.variables` puts the sandbox's own in its place."""
    ours = {"TMPDIR": "/tmp"}
    if as_another or Path.home() != home_on_record():  # Java does not go by HOME.
        ours["JAVA_TOOL_OPTIONS"] = f'-Duser.home="{Path.home()}"'
    sources = {name: public_part(value) for name, value in matching(env, _SOURCES).items()}
    return ours | sources | matching(env, (*NETWORK, *_PLACES, *_OTHERS, *also))


def of_the_recipe(given: Mapping[str, str], env: Mapping[str, str], folder: Path) -> dict[str, str]:
    """{repo} stands for the checkout. A virtual environment is activated."""
    own = {name: value.replace("{repo}", str(folder)) for name, value in given.items()}
    if "VIRTUAL_ENV" in own:
        own["VIRTUAL_ENV"] = str(place := folder / own["VIRTUAL_ENV"])
        own["PATH"] = f"{place / VENV_PROGRAMS}{os.pathsep}{own.get('PATH', env.get('PATH', ''))}"
    return own


def places(env: Mapping[str, str]) -> list[str]:
    """The paths of the toolchains and the addresses of the registries that variables name."""
    paths = (path for text in matching(env, _PLACES).values() for path in text.split(os.pathsep))
    sources = " ".join(matching(env, _SOURCES).values())
    return [*paths, *re.findall(r"[^\s,|=]+", sources)]
