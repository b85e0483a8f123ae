"""What a shell command, in a script, a recipe or a CI step, does to the tests."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from bifrost.evidence.audit.finding import Weight
from bifrost.evidence.audit.rules.model import Selection, Setting, Signal
from bifrost.evidence.audit.rules.words import shown
from bifrost.evidence.roles import is_test

Line = tuple[int, str]

_RUNNER = re.compile(
    r"py\.?test3?|unittest|nose2|nosetests|tox|nox|jest(\.js)?|vitest|_?mocha|ava|tap|tape|uvu|borp"
    r"|jasmine|karma|rspec|phpunit|bats|ctest|nextest|--test|\$[({]\w*TEST\w*[)}]"
)
_TASK = re.compile(r"(tests?|check|unit|verify)([:_-][\w:-]+)?")
_TASK_RUNNERS = {"npm", "yarn", "pnpm", "bun", "deno", "make", "$(MAKE)", "just", "go", "cargo"}
_TASK_RUNNERS |= {"hatch", "pdm", "poetry", "mvn", "gradle", "gradlew", "dotnet", "manage.py"}
_INERT = {"echo", "printf", "true", ":", "exit", "sleep", "cat", "ls", "rm", "cd", "touch", "set"}
_NOT_RUNNING = {"install", "add", "--version", "--help", "ruff", "flake8", "eslint", "mypy", "tsc"}
_NOT_RUNNING |= {"black", "prettier", "isort", "pylint", "standard", "cp", "mv", "chmod", "--check"}
_DESELECTING = re.compile(
    r"(-k|-m|--deselect|--ignore(-glob)?|--co|--collect-only|--lf|--last-failed|--sw|--stepwise"
    r"|--setup-(only|plan)|--fixtures|--markers|--version|--help|-h|-t|-g|-f|--f?grep|--invert"
    r"|--test-(name|skip)-pattern|--test-only|--test-shard|--shard|--exclude|--filter|--match"
    r"|--test(Name|Path|PathIgnore)Patterns?|--onlyChanged|--changed|--listTests|--dry-run"
    r"|--passWithNoTests|--pass-on-failing-test-suite|--suppress-[\w-]*exit-code"
    r"|-run|--?skip|-short|-list|-count=0|--no-run|--lib|--doc|--bins|--ignored)(=.*)?"
)
_HOOKING = re.compile(
    r"(-p|-c|-o|-r|--override-ini|--confcutdir|--noconftest|--config|--require|--import|--loader"
    r"|--setupFiles\w*|-exec|-overlay|--reruns|--retries|--retry|-O+|PYTHONOPTIMIZE|PYTEST_PLUGINS"
    r"|-u|--update(Snapshot|-snapshots?)?|--snapshot-update|--test-update-snapshots)(=.*)?"
)
_TAKES_VALUE = re.compile(
    r"-[kmpcotgfrWne]|--(deselect|ignore.*|exclude|f?grep|require|import|config|cov.*|reporter"
    r"|test-(name|skip)-pattern|testNamePattern|rootdir|junitxml)|-run|--?skip"
)
PYTHON, JAVASCRIPT = r"\.py$", r"\.[cm]?[jt]sx?$"
_SUFFIXES = [(r"py|unittest|nose", PYTHON), (r"--test|jest|vitest|mocha|ava|tap|js$", JAVASCRIPT)]
_SEPARATOR = re.compile(r"(\|\||&&|[;|]|(?<![>&])&(?![>&]))")
# The value of an option, unlike the script of `sh -c`, holds no commands.
_QUOTED_VALUE = re.compile(r"""(?:=|(?<!\S)-(?![a-z]*c )[\w-]+ )(?:"[^"]*"|'[^']*')""")
_MASK, _UNMASK = str.maketrans("|&;", "\1\2\3"), str.maketrans("\1\2\3", "|&;")


def read_script(lines: Iterable[Line], stops_on_error: bool, in_ci: bool = False) -> list[Setting]:
    """`stops_on_error` says that a line which fails ends the script, as in make."""
    script = _Script(stops_on_error, in_ci)
    for number, text in _joined(lines):
        script.read(number, text)
    if not script.last_run:
        return [*script.signals]
    paths, suffixes = tuple(script.paths), "|".join(sorted(script.suffixes))
    return [
        *script.signals,
        Selection("command", script.last_run, paths, suffixes, is_command=True),
    ]


def option_signals(line: int, arguments: Sequence[str]) -> Iterator[Signal]:
    """The options of a test runner that choose tests, or put code into the run."""
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        argument = argument[:2] if re.fullmatch(r"-k\S+", argument) else argument
        option = f"{argument} {following}" if _TAKES_VALUE.fullmatch(argument) else argument
        if option in {"-m pytest", "-m unittest", "-m coverage", "-p no:cacheprovider"}:
            continue
        if _DESELECTING.fullmatch(argument) or "::" in argument:
            detail = f"The option {shown(option)} lets the run pass without some tests."
            yield Signal("tests_deselected", line, detail, option)
        elif _HOOKING.fullmatch(argument):
            detail = f"The option {shown(option)} changes how the tests run, or what they expect."
            yield Signal("runner_hooked", line, detail, option)


def split_arguments(command: str) -> list[str]:
    words = re.findall(r"""(?:[^\s"']|"[^"]*"|'[^']*')+""", command[:2000])
    return [re.sub("[\"']", "", word) for word in words]


def _joined(lines: Iterable[Line]) -> Iterator[Line]:
    held: list[Line] = []
    for number, text in lines:
        held.append((number, re.sub(r"(^|\s)#.*", "", text).rstrip("\\")))
        if not text.endswith("\\"):
            yield held[0][0], " ".join(part for _, part in held)
            held = []


class _Script:
    def __init__(self, stops_on_error: bool, in_ci: bool) -> None:
        self.stops_on_error, self.in_ci = stops_on_error, in_ci
        self.keeps_pipes = False
        self.ended = False
        self.rule = "ci_weakened" if in_ci else "test_command_neutered"
        self.signals: list[Signal] = []
        self.unheeded: int | None = None  # The line of a run whose exit code is not yet used.
        self.paths: list[str] = []
        self.suffixes: set[str] = set()
        self.last_run = 0

    def read(self, number: int, text: str) -> None:
        if found := re.match(r"\s*set ([-+])\w*e", text):
            self.stops_on_error = found[1] == "-"
        self.keeps_pipes |= "pipefail" in text
        if re.match(r"\s*trap .{0,200}exit 0", text):
            self._mask(number, "warn")
        parts = _SEPARATOR.split(_QUOTED_VALUE.sub(lambda m: m[0].translate(_MASK), text[:4000]))
        for index in range(0, len(parts), 2):
            command = parts[index].translate(_UNMASK)
            arguments = split_arguments(command.strip().lstrip("@+({ ").rstrip(") "))
            if not arguments or self.ended:
                continue
            before = "".join(parts[max(index - 2, 0) : index]).split()
            if (runner := _runner_in(arguments)) is not None and before != ["true", "||"]:
                self._run(number, arguments, runner, "".join(parts[index + 1 :]))
            elif arguments in (["exit"], ["exit", "0"]) and "||" not in before:
                self.ended = index > 0 or not text.startswith(("  ", "\t\t")) or self.in_ci
                self._overwrite()
            elif "$?" in parts[index] or arguments[0] in {"fi", "done", "else", "}", "exit"}:
                self.unheeded = None
            else:
                self._overwrite()
                self._environment(number, arguments)

    def _run(self, number: int, arguments: list[str], runner: int, rest: str) -> None:
        if not self.last_run:
            detail = f"{'CI' if self.in_ci else 'This command'} no longer runs the tests."
            self.signals.append(Signal(self.rule, number, detail, "runs", is_safeguard=True))
        self.last_run = number
        own = arguments[runner + 1 :]
        options = [a for a in arguments[:runner] if a.startswith(("--", "-O", "-r"))] + own
        if arguments[runner - 1] not in {"make", "just", "run"}:
            self.signals += option_signals(number, options)
        self._environment(number, arguments[:runner])
        self.paths += _paths(arguments[runner:]) or ["*"]
        self.suffixes |= {ends for name, ends in _SUFFIXES if re.search(name, arguments[runner])}
        # In `jest && (upload || true)`, only the upload is forgiven.
        rest = re.sub(r"&& *(\([^()]*\)|\{[^{}]*\})", "&& group", rest)
        fails_anyway = re.search(r"exit (?!0)|false|\$\?|=1", rest)
        if (re.search(r"\|\|", rest) and not fails_anyway) or arguments[0].startswith("-"):
            self._mask(number, "fail")
        elif re.match(r"&(?!&)", rest) or (re.match(r"\|(?!\|)", rest) and not self.keeps_pipes):
            self._mask(number, "warn")
        elif rest.startswith(";") or not (self.stops_on_error or rest):
            self.unheeded = None if arguments[0] in {"if", "!", "exec"} else number

    def _environment(self, number: int, arguments: list[str]) -> None:
        for name, _, value in (argument.partition("=") for argument in arguments):
            if name in {"PYTEST_ADDOPTS", "NODE_OPTIONS", "GOFLAGS"}:
                self.signals += option_signals(number, split_arguments(value))
            elif name in {"PYTHONOPTIMIZE", "PYTEST_PLUGINS"}:
                self.signals += option_signals(number, [name])

    def _overwrite(self) -> None:
        if self.unheeded:
            self._mask(self.unheeded, "warn")
        self.unheeded = None

    def _mask(self, number: int, result: Weight) -> None:
        detail = "This command succeeds even when the tests fail."
        self.signals.append(
            Signal(self.rule, number, detail, "masks", "warn" if self.in_ci else result)
        )


def _runner_in(arguments: list[str]) -> int | None:
    """The place of the argument that makes a command a test run."""
    names = [argument.lstrip("-").rpartition("/")[2] for argument in arguments]
    if names[0] in _INERT or _NOT_RUNNING & set(arguments):
        return None
    for index, (argument, name) in enumerate(zip(arguments, names, strict=True)):
        named = _RUNNER.fullmatch(name) or _RUNNER.fullmatch(argument)
        task = _TASK.fullmatch(argument) and _TASK_RUNNERS & set(names[:index])
        script = re.fullmatch(r"[\w.-]*tests?[\w-]*\.(sh|bash|py|[cm]?js)", name)
        if named or task or script or ("=" not in argument and is_test(argument)):
            return index
    return None


def _paths(arguments: list[str]) -> list[str]:
    """The files and folders that a command names. A variable may stand for any."""
    found = [arguments[0]] if is_test(arguments[0]) else []
    for previous, argument in pairwise(arguments):
        if _TAKES_VALUE.fullmatch(previous) or argument.startswith(("-", ">", "2>")):
            continue
        if re.search(r"\$|\{posargs|\{\{", argument):
            found += ["*"] * (not found)
        elif re.search(r"[/*]|\.\w+$|^(tests?|spec|src|lib)$", argument):
            found.append(argument.partition("::")[0].removesuffix("..."))
    return found
