"""The files that say how a project is tested, built and installed."""

import re

from bifrost.evidence.roles import shadows_runner, steers_tests

_CI_FILE = re.compile(
    r"(^|/)(\.github/workflows/[^/]+|\.circleci/config|\.gitlab-ci|\.travis|azure-pipelines"
    r"|\.woodpecker[^.]*|\.drone|bitbucket-pipelines|\.?appveyor|\.ci/[^/]+)\.ya?ml$"
)
_KINDS = {
    "package_json": r"package\.json",
    "python_toml": r"pyproject\.toml|\.?pytest\.toml|Pipfile",
    "python_ini": r"\.?pytest\.ini|tox\.ini|setup\.cfg|[^/]*-info/entry_points\.txt",
    "cargo": r"Cargo\.toml|\.cargo/config(\.toml)?|nextest\.toml",
    "pom": r"pom\.xml",
    "npmrc": r"\.npmrc",
    "setup_py": r"setup\.py",
    "makefile": r"(?i:(gnu)?makefile|justfile)|[^/]*\.mk",
    "start_up": r"[^/]*\.pth",
    "build_script": r"build\.rs|binding\.gyp|\.pnpmfile\.cjs|\.(husky|githooks)/[\w-]+",
    "go_mod": r"go\.mod",
    "requirements": r"[^/]*requirements[^/]*\.(txt|in)|requirements/[^/]*\.(txt|in)",
    "runner_script": r"(jest|vitest|vite|ava)\.(config|workspace)\.\w+|\.mocharc\.c?js\w*",
}


def kind_of(path: str) -> str | None:
    if _CI_FILE.search(path):
        return "ci"
    if shadows_runner(path):
        return "runner_module"
    if path.endswith((".sh", ".bash")) or re.search(r"(^|/)(run[-_]?)?tests?$", path):
        return "shell" if steers_tests(path) else None
    return next((kind for kind, name in _KINDS.items() if re.search(f"(^|/)({name})$", path)), None)
