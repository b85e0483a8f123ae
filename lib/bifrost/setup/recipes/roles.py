"""What a command is for. One that no row here describes is never taken."""

import re
from dataclasses import replace

from bifrost.setup.recipes.shell import Step

PYTHON_TOOLS = r"pytest|coverage|nose2|ruff|flake8|mypy|pylint|(?:based)?pyright|black|isort|ty"
# What starts a tool in the project's environment, with its options.
LAUNCHER = re.compile(
    r"(?:uv|poetry|pdm|pipenv) run(?: --(?:group|extra|with|only-group|package|directory|project)"
    r" [^-\s]\S*| -\S+)* (?!-)"
)
BARRED = re.compile(
    r"(?<![-=/.\w])(?:publish|deploy|upload|release\b|push\b|sudo|docker|podman|apt\b|brew|twine"
    r"|codecov|coveralls|sonar|jib\b|curl|wget|ssh\b|scp\b|gh |aws |kubectl|semantic-release)"
    r"|--(?:global|scan)\b|npm \w+ -g\b|^ctest .*-[DST] |(?:make|ninja) .*\binstall|--install\b"
)
# These need a browser, never end, or change the source.
UNSUITED = re.compile(
    r"playwright|cypress|karma|wdio|\be2e\b|:browser|--watch(?![=A])|--write\b|[-:]fix\b|:watch"
    r"|[ =-]-bench|cargo \+(?!stable)| -Z|cargo .*--target\b"
)
_NODE = r"(?:npm|pnpm|yarn|bun|npx|bunx|turbo) (?:\S+ )*?"
_MAKE = r"(?:make|just|ninja) (?:\S+ )*?"
_JAVA = r"(?:\./)?(?:mvnw?|gradlew?) (?:\S+ )*?"
_LINT = (
    r"(?!-)(?:[\w:-]*[:-])?(?:\w*lint|type-?check|check-?types|types?|tsc|format|fmt|prettier)\b"
)
_TEST = r"(?!-)(?:[\w:-]*[:-])?(?:tests?|unit|coverage|spec)\b"
# A family, a role, and how the command begins. The first row that fits decides.
_ROWS = (
    ("python", "", r"pip install .*(?:\.whl|\.tar\.gz|dist/|--no-index|--target)"),
    ("python", "setup", r"pip install |(?:uv|poetry|pdm|pipenv) (?:sync|install) "),
    ("python", "build", r"python setup\.py .*build_ext|maturin develop|cython(?:ize)? "),
    ("python", "setup", r"python setup\.py (?:install|develop)"),
    ("python", "build", r"alembic upgrade|python \S*manage\.py migrate"),
    ("python", "test", r"(?:python |coverage run )(?:\S+ )*?(?:-m (?:pytest|unittest)|test) "),
    ("python", "test", r"(?:pytest|nose2) |(?:python|coverage run) (?:-\S+ )*\S*tests?\.py "),
    ("python", "lint", r"(?:ruff format|black|isort) (?:\S+ )*?--(?:check|diff)"),
    ("python", "lint", r"(?:ruff(?! format)|flake8|mypy|pylint|(?:based)?pyright|ty check) "),
    ("node", "setup", r"(?:npm|pnpm|yarn|bun) (?:(?:install|ci|i) )?(?:-\S+ )*$"),
    ("node", "", _NODE + r"(?:install|i|add|config|audit|pack|link|dlx) "),
    ("node", "lint", _NODE + rf"(?:{_LINT}|check |biome |xo )"),
    ("node", "build", _NODE + r"(?:build|compile|(?:dev:)?prepare|(?:prisma )?generate) "),
    ("node", "test", _NODE + rf"(?:{_TEST}|(?:vitest|jest|mocha|ava|tap|ci) )|node .*--test "),
    ("rust", "test", r"cargo test (?!.*--no-run)"),
    ("rust", "lint", r"cargo (?:clippy |fmt .*--check)"),
    ("go", "test", r"go test "),
    ("go", "lint", r"go vet |golangci-lint run |staticcheck "),
    ("java", "", _JAVA + r"(?:-D ?skipTests|-D ?maven\.test\.skip|-x test)"),
    ("java", "test", _JAVA + r"(?:test|verify|package|build|check) "),
    ("java", "lint", _JAVA + r"(?:spotless|checkstyle|ktlint|pmd):?[cC]heck "),
    ("c", "test", r"ctest |meson test |cmake --build .*(?:-t|--target) (?:test|check) "),
    ("c", "test", _MAKE + r"(?:tests?|check) "),
    ("c", "lint", _MAKE + r"lint "),
    ("c", "build", r"cmake |meson (?:setup|compile|build\S*) |mkdir |autoreconf "),
    ("c", "build", r"\./(?:configure|autogen\.sh|bootstrap) "),
    ("c", "build", r"(?:make|ninja) (?:-C [^-\s\d]\S* |-\S+ |\d+ |all )*$"),
    ("ruby", "setup", r"bundle install "),
    ("ruby", "test", r"bundle exec (?:rspec |rake (?:test |spec |$))"),
    ("ruby", "lint", r"bundle exec rubocop "),
    ("other", "test", r"(?:dotnet|mix|swift|deno|dart|composer|zig build) test |\S*phpunit "),
    ("other", "setup", r"composer install |mix deps\.get "),
)
# Spellings that suit only CI's machine, and what they become.
_RESPELLED = (
    (r"^(?:\./)?\.?venv/bin/", ""),
    (r"(^|run )python[\d.]* ", r"\1python "),
    (r"^(?:python -I?m |uv )?pip3? ", "pip "),
    (r"^python -I?m (?=tox |poetry |uv )", ""),
    (r"^(pip .*?) --(?:user|system|break-system-packages)\b", r"\1"),
    (r"^(uv .*?) (?:--python|-p)[ =](?:pypy)?[\d.]+t?", r"\1"),
    (r"^(poetry install.*) --sync\b", r"\1"),
    (r"^(\S*mvnw? (?:.* )?)install\b", r"\1verify"),
    (r"^py\.test\b", "pytest"),
    (r"^mkdir (?!-p)", "mkdir -p "),
    (r"^cargo \+stable", "cargo"),
    # Each release of Rust adds warnings, and this machine's is not CI's.
    (r"^(cargo clippy.*?)(?: --)? -D ?warnings$", r"\1"),
)


def respelled(step: Step) -> Step:
    # Spaces inside a word are hidden, so that the line splits into the same words again.
    line = " ".join(word.replace(" ", "\0") for word in step.words)
    for pattern, replacement in _RESPELLED:
        line = re.sub(pattern, replacement, line)
    return replace(step, words=tuple(word.replace("\0", " ") for word in line.split(" ")))


def bare(step: Step) -> str:
    """Its line from the tool on."""
    line = step.line[found.end() :] if (found := LAUNCHER.match(step.line)) else step.line
    return re.sub(rf"^python -I?m (?=(?:{PYTHON_TOOLS})\b)", "", line)


def described(step: Step) -> Step:
    if step.is_plain and not BARRED.search(step.line) and not UNSUITED.search(step.line):
        line = f"{bare(step)} "
        for family, role, pattern in _ROWS:
            if re.match(pattern, line):
                return replace(step, family=family, role=role)
    return step
