"""The environments and caches that tools create. They are nobody's work, so no patch holds them."""

import re
import sysconfig
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from bifrost.base.files import read_small
from bifrost.evidence import roles
from bifrost.evidence.walk import Listing, parents_of

# A `marked` folder has a name of no known tool, and only says of itself that it is a cache.
Kind = Literal["cache", "environment", "packages", "build", "marked"]

_CACHE_FOLDER = re.compile(
    r"__pycache__ | .+\.egg-info | \.(pytest|mypy|ruff)_cache | \.hypothesis | \.nyc_output",
    re.VERBOSE,
)
_BUILD_FOLDERS = frozenset(
    {".tox", ".nox", ".eggs", "htmlcov", ".gradle", ".turbo", ".parcel-cache", ".next"}
)
# A folder of this name is a tool's output where one of these lies in it or beside it.
_BUILT_BY = {
    "target": ("../Cargo.toml", "../pom.xml"),
    "build": ("../build.gradle", "../build.gradle.kts", f"bdist.{sysconfig.get_platform()}/"),
    "coverage": ("lcov.info", "coverage-final.json"),
}
# And one with "build" in its name, where one of these lies in it.
_BUILD_MARKS = ("CMakeCache.txt", "meson-private/")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta/history")
_CACHE_FILE = re.compile(r"(^|/)(\.coverage|\.eslintcache|[^/]+\.tsbuildinfo)\Z")
# Where git ignores a folder or a file of such a name, a tool can make it again.
_DISPOSABLE = re.compile(
    r"""(^|/)(_?build|dist|target|obj|cmake-build-[^/]+|zig-out|\.(nuxt|output|svelte-kit)|coverage
            |node_modules|vendor|Pods|\.?venv|\.terraform|\.dart_tool|[^/]*cache_*)/
      | \.(py[co]|[oa]|so|dylib|class|tmp|swp|tsbuildinfo)$ | (^|/)\.(coverage|DS_Store)$""",
    re.VERBOSE,
)
# Programs write these afresh as a matter of course: logs, test reports and editors' state.
_LOG_OR_REPORT = re.compile(
    r"""(^|/)(logs?|\.idea|\.vs|(test|playwright|allure)[-_](reports?|results))/
      | \.(log|pid|lcov|prof)$
      | (^|/)(junit[^/]*|coverage|lcov|(test[-_]?)?report|test[-_]?results)
        \.(xml|html|json|info|out)$""",
    re.VERBOSE,
)


def is_disposable(path: str, made: "Generated | None" = None, *, ignored: bool = True) -> bool:
    """Whether a tool can make a file again, so that nobody misses it. Without `made`, by name."""
    if made and path in made:
        folder, kind = made.home_of(path) or ("", "")
        # A folder that merely ignores itself may hold a person's notes.
        if kind != "marked" or f"{folder}CACHEDIR.TAG" in made.listing:
            return True
    return ignored and bool(_DISPOSABLE.search(path))


def is_log_or_report(path: str) -> bool:
    return bool(_LOG_OR_REPORT.search(path))


@dataclass
class Generated:
    """Which of a folder's files tools made."""

    folder: Path
    listing: Listing
    # The project's own files. No mark makes a cache of a folder with one.
    sources: Callable[[], Iterable[str]]
    _homes: dict[str, tuple[str, Kind] | None] = field(default_factory=lambda: {"": None})

    def __contains__(self, path: str) -> bool:
        return bool(self.home_of(path) or _CACHE_FILE.search(path)) and path not in self._sources

    def home_of(self, path: str) -> tuple[str, Kind] | None:
        """The outermost generated folder that holds a path, and its kind."""
        parent = path[: path.rfind("/") + 1]
        if parent not in self._homes:
            home = None
            for folder in parents_of(f"{parent}."):
                if folder not in self._homes:
                    self._homes[folder] = home or self._as_home(folder)
                home = self._homes[folder]
        return self._homes[parent]

    def _as_home(self, folder: str) -> tuple[str, Kind] | None:
        if _CACHE_FOLDER.fullmatch(folder[:-1].rpartition("/")[2]):
            return folder, "cache"
        kind = self._kind(folder)
        # Among a test's data, it is a sample of such a folder.
        if kind is None or folder in self._with_sources or roles.is_test_data(f"{folder}x"):
            return None
        return folder, kind

    def _kind(self, folder: str) -> Kind | None:
        name = folder[:-1].rpartition("/")[2]
        beside = folder.removesuffix(f"{name}/")
        if name == "node_modules":
            return "packages"
        if any(folder + mark in self.listing for mark in _ENVIRONMENT_MARKS):
            return "environment"
        marks = _BUILT_BY.get(name, ()) + (_BUILD_MARKS if "build" in name else ())
        places = (beside + mark[3:] if mark.startswith("../") else folder + mark for mark in marks)
        if name in _BUILD_FOLDERS or any(place in self.listing for place in places):
            return "build"
        if f"{folder}CACHEDIR.TAG" in self.listing:
            return "marked"
        # Under any other name it is a new ignore rule, which hides nothing from the patch.
        is_a_tools = name.startswith(".") or name == "dist"
        return "marked" if is_a_tools and self._ignores_itself(folder) else None

    def _ignores_itself(self, folder: str) -> bool:
        if (rules := f"{folder}.gitignore") not in self.listing:
            return False
        lines = read_small(self.folder / rules).splitlines()
        return [line for line in lines if line and not line.startswith(b"#")] == [b"*"]

    @cached_property
    def _sources(self) -> Collection[str]:
        return frozenset(self.sources())

    @cached_property
    def _with_sources(self) -> set[str]:
        homes = {path[: path.rfind("/") + 1] for path in self._sources}
        return {parent for home in homes for parent in parents_of(f"{home}.")}
