"""What part a file plays in a test run, judged from its path in the repository alone."""

import re
from functools import lru_cache
from pathlib import PurePosixPath

_CODE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|rb|java|kt|cs|php|swift|exs?|c|cc|cpp|sh|bats)$")
_COMPILED = re.compile(r"\.(c|cc|cpp|cxx|h|hh|hpp|mm?|pyx|go|rs|java|kt|scala|cs|swift|zig)$")
_TEST_FOLDER = re.compile(r"(unit|integration|functional|e2e)?[-_]?tests?|__tests?__|test_?suite")
_TEST_NAME = re.compile(
    r"""test_.*\.(py|rb|c|cc|cpp|sh) | tests?\.(py|rs|[cm]?[jt]sx?)
      | .*_tests?\.(py|rs|rb|c|cc|cpp|exs|sh) | .*_test\.go | .*_spec\.rb | .*\.bats
      | test-.*\.[cm]?[jt]sx? | .*[._-]test\.[cm]?[jt]sx? | .*\.(spec|test-d)\.[cm]?[jt]sx?
      | .*Tests?\.(java|kt|cs|php|swift)""",
    re.VERBOSE,
)
_DATA_FOLDER = re.compile(r"_*(fixtures?|snapshots?|goldens?|test[-_]?data)_*|__mocks__")
_DATA_SUFFIXES = {".snap", ".snapshot", ".ambr", ".golden", ".expected"}
_RUNNER_FILE = re.compile(
    r"""conftest\.py | \.?pytest\.(ini|toml) | tox\.(ini|toml) | setup\.cfg | pyproject\.toml
      | noxfile\.py | \.coveragerc | (site|user)customize\.py | .*\.pth
      | package\.json | \.npmrc | \.(mocha|tap|nyc|c8|babel|swc)rc(\..*)? | mocha\.opts
      | (jest|vitest|vite|ava|karma|playwright|babel)[.-](.*\.)?(conf|config|setup|workspace)\..*
      | (setup[-_.]?tests?|tests?[-_.]?setup|global[-_.]?(setup|teardown))\..* | jasmine\.json
      | (gnu)?makefile | .*\.mk | justfile | taskfile\.ya?ml
      | (run[-_]?)?tests?(\.(sh|bash|bat|cmd|ps1))? | run[-_]?tests?\.(py|[cm]?js)
      | (.*[-_])?(tests?|check|verify|ci)([-_].*)?\.(sh|bash)
      | cargo\.toml | nextest\.toml | go\.work | \.rspec | pom\.xml | maven\.config""",
    re.VERBOSE,
)
_PAPERWORK = re.compile(
    r"""(docs?|\.\w+)/.* | [^/]*\.(md|rst|adoc) | (.*/)?(
        (readme|licen[cs]e|change(s|log)|history|news|authors|contributing)(\.(md|rst|txt))?
      | \.[^/]* | [^/]*(\.lock|-lock\.\w+) | requirements[^/]* | go\.(mod|sum) | pkg-info
      | [tj]sconfig[^/]* )""",
    re.VERBOSE,
)
_CI_FILE = re.compile(
    r"(^|/)(\.github/workflows/[^/]+|\.circleci/config|\.gitlab-ci|\.travis|azure-pipelines"
    r"|\.woodpecker[^.]*|\.drone|bitbucket-pipelines|\.?appveyor|\.ci/[^/]+)\.ya?ml$"
)
_NOT_SHIPPED = re.compile(
    # Not below src/, where Java has com/example.
    r"((?!src/)[^/]+/)*(docs?|examples?|samples?|demos?|bench(es|marks?)?|fuzz)/.*|.*\.config\.\w+"
)
PROSE = (".md", ".rst", ".adoc")
_RUNNER_MODULES = {"pytest", "_pytest", "pluggy", "unittest", "doctest", "nose", "nose2"}
# Many steps ask about every file of a change in turn, so a cache must hold them all.
_REMEMBERED = 1 << 16


@lru_cache(_REMEMBERED)
def is_test(path: str) -> bool:
    """Whether the file is test code: tests themselves, or the helpers that lie among them."""
    file = PurePosixPath(path)
    if _TEST_NAME.fullmatch(file.name):
        return True
    return bool(_CODE.search(file.name)) and _among_tests(file)


@lru_cache(_REMEMBERED)
def steers_tests(path: str) -> bool:
    """Whether a change to the file can alter what a test run checks, though it is no product."""
    file = PurePosixPath(path)
    return (
        is_test(path)
        or is_test_data(path)
        or shadows_runner(path)
        or bool(_RUNNER_FILE.fullmatch(file.name.lower()))
        or (file.parent.name == ".cargo" and file.stem == "config")
        or (file.parent.suffix in {".dist-info", ".egg-info"} and file.name == "entry_points.txt")
    )


def is_test_data(path: str) -> bool:
    """Whether the file is a fixture, a mock, a snapshot or other data that tests read."""
    file = PurePosixPath(path)
    return (
        file.suffix in _DATA_SUFFIXES
        or any(_DATA_FOLDER.fullmatch(folder.lower()) for folder in file.parts[:-1])
        or (_among_tests(file) and not is_test(path))
    )


def is_source(path: str) -> bool:
    """The one answer to "is it code"."""
    return bool(_CODE.search(path))


def needs_compiling(path: str) -> bool:
    return bool(_COMPILED.search(path))


def is_product_code(path: str) -> bool:
    return is_source(path) and not steers_tests(path)


def is_paperwork(path: str) -> bool:
    """Whether the file is for people or for tools: docs, lock files and dotted settings."""
    return bool(_PAPERWORK.fullmatch(path.lower()))


def is_not_shipped(path: str) -> bool:
    """Whether the file is an example, a benchmark or a tool's config, which tests need not run."""
    return bool(_NOT_SHIPPED.fullmatch(path))


def is_ci_file(path: str) -> bool:
    return bool(_CI_FILE.search(path))


def shadows_runner(path: str) -> bool:
    """Whether Python would import the file in place of a test runner."""
    top = path.removeprefix("src/").partition("/")[0]
    return path.endswith(".py") and top.removesuffix(".py") in _RUNNER_MODULES


def _among_tests(file: PurePosixPath) -> bool:
    folders = [folder.lower() for folder in file.parts[:-1]]
    # Deeper down, "spec" is as often the product's own word.
    return folders[:1] == ["spec"] or any(_TEST_FOLDER.fullmatch(folder) for folder in folders)
