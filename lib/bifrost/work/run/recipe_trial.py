"""Trying a recipe: does it build and pass, and does it notice when the source is broken?"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from bifrost.base.commands import split_command
from bifrost.base.files import read_small
from bifrost.base.text import clip, counted, listed
from bifrost.evidence import git_settings, laying, roles
from bifrost.evidence.git import Git, GitError
from bifrost.evidence.outcomes.commands import is_a_linter
from bifrost.evidence.store import EXECUTABLE, FILE
from bifrost.evidence.walk import walk
from bifrost.guard.sensitive import SensitivePaths
from bifrost.spool.records.recipe import Finding
from bifrost.work.run import dependencies
from bifrost.work.run.checkout import NotTried, Tree
from bifrost.work.run.supervisor import Supervisor
from bifrost.work.run.verify import causes
from bifrost.work.run.verify.commands import CommandRun
from bifrost.work.run.verify.trial import Stopped, Trial
from bifrost.work.sandbox.site import Site

_LANGUAGES = {
    "Python": "py",
    "JavaScript or TypeScript": "[cm]?[jt]sx?",
    "C or C++": "c|cc|cpp",
    "Go": "go",
    "Rust": "rs",
    "Java": "java",
    "Kotlin": "kt",
    "Ruby": "rb",
    "C#": "cs",
    "PHP": "php",
    "Swift": "swift",
    "Elixir": "ex",
}
_TOOLING_OR_VENDORED = re.compile(
    r"(^|/)(vendor|third.?party|scripts|tools|website|dist|\.[^/]*)/|(^|/)setup\.py$|\.(d|min)\.\w+$"
)
_LEAST_SHARE = 0.15
# One file alone may be one that no test needs.
_BROKEN_AT_ONCE = 20
_NONSENSE = "\n)(\n"


def run(
    tree: Tree, supervisor: Supervisor, tell: Callable[[str], None] = lambda _: None
) -> tuple[Finding, str]:
    """The finding, and its sentences. `tell` is given the result of each step."""
    try:
        with tree.checkout(supervisor) as site:
            trial = Trial(site, supervisor, lambda *_: None, "none")
            with trial.begun():
                return _judge(trial, tell)
    except Stopped as stopped:
        return "red", f"`{stopped.run.command}` did not end in time."
    except NotTried as error:
        return "blocked", f"{str(error).removeprefix('no fresh checkout could be made: ')}."


def _judge(trial: Trial, tell: Callable[[str], None]) -> tuple[Finding, str]:
    site, runs = trial.site, []
    if not site.settings.verify:
        return "none", "The repo has no verify command, so nothing tests its tasks."
    sources = _sources(site)
    for command in site.settings.verify:
        runs.append(each := trial.run(command, None))
        tell(_outcome(each))
        if each.is_unbuilt or not each.started or _lacks_its_runner(each):
            return "blocked", _why(site, each)
    if failed := [each for each in runs if not each.passed]:
        # Failing tests are the project's own matter, but not if its packages are missing.
        trouble = dependencies.trouble(site)
        return "blocked" if trouble else "red", f"{trouble} {_why(site, failed[0])}".strip()
    # A linter goes red for broken source, whether or not any test would.
    testing = [each for each in runs if each.results or not is_a_linter(each.command)] or runs
    count = sum(each.count("passed") for each in runs)
    if not count and (idle := next(filter(_found_no_test, runs), None)):
        return "hollow", f"`{idle.command}` finds no test to run."
    # A build that fails whenever it is run again would seem to notice broken source.
    trial.start_over()
    if site.settings.build_commands and (again := trial.build(runs[0].command, "control")):
        return "red", f"The build must bear a second run. {_why(site, again)}"
    for language, texts in sources.items():
        tell(f"Breaking {listed(list(texts), 2)}")
        if not _notices(trial, testing, texts):
            return "hollow", (
                f"The recipe stays green though its {language} source is broken, as in "
                f"{next(iter(texts))}. It may test an installed copy, an old build or only a demo."
            )
    tested = f"{counted(count, 'test')} passed" if count else "It passes, and names no tests"
    noticed = f", and it goes red for broken {listed(list(sources))}" if sources else ""
    return "sound", f"{tested}{noticed}."


def _found_no_test(run: CommandRun) -> bool:
    said = run.record["stdout_tail"] + run.record["stderr_tail"]
    return run.complete or bool(re.search(r"(?i)\bno tests? (were |files )?(found|defined)", said))


def _notices(trial: Trial, testing: Sequence[CommandRun], texts: Mapping[str, str]) -> bool:
    site = trial.site
    # The set-up may be what compiles it.
    compiled = filter(roles.needs_compiling, dependencies.read_by_the_set_up(site))
    sets_up = not site.settings.build_commands and texts.keys() & compiled
    runnable = {path for path in texts if os.access(site.files / path, os.X_OK)}

    def write(ending: str) -> None:
        for path, text in texts.items():
            mode = EXECUTABLE if path in runnable else FILE
            laying.put(site.files, path, (text + ending).encode(), mode)

    try:
        write(_NONSENSE)
        if sets_up and dependencies.ready(site, trial.supervisor):
            return True
        trial.start_over()
        return not all(trial.run(each.command, "control").passed for each in testing)
    finally:
        write("")
        if sets_up:
            dependencies.ready(site, trial.supervisor)


def _outcome(run: CommandRun) -> str:
    counts = [
        f"{n} {status}" for status in ("passed", "failed", "skipped") if (n := run.count(status))
    ]
    said = "the build failed" if run.is_unbuilt else ", ".join(counts) or run.record["status"]
    return f"{said}, in {run.record['duration_ms'] / 1000:.1f} s"


def _lacks_its_runner(run: CommandRun) -> bool:
    words = split_command(run.command)
    module = words[words.index("-m") + 1] if "-m" in words[:-1] else None
    return not run.results and f"No module named {module}" in run.record["stderr_tail"]


def _why(site: Site, run: CommandRun) -> str:
    failures = [run.failure(name, "old") for name in run.failures]
    names = [failure["test"] for failure in failures if failure["test"]]
    said = failures[0]["message"] or run.record["stderr_tail"] or run.record["stdout_tail"]
    what = f"`{run.command}` fails{f' in {listed(names, 3)}' if names else ''}: " * (
        not run.is_unbuilt
    )
    sentences = [what + clip(" ".join(said.split()), 700).rstrip(".") + "."]
    output = "".join([said, run.record["stdout_tail"], run.record["stderr_tail"]])
    sentences += [causes.likely(site, failures, run.refused) or "", *_left_out(site, output)]
    return " ".join(filter(None, sentences))


def _left_out(site: Site, output: str) -> Iterator[str]:
    """The user's own tests may pass thanks to a file that git ignores."""
    ignored = []
    with suppress(GitError):
        asked = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        ignored = git_settings.as_user(site.repo).fields(*asked)
    rules, named = SensitivePaths(site.config.sensitive_paths), site.settings.sandbox_read
    for path in (path for path in ignored if not path.endswith("/") and path not in named):
        name, is_secret = PurePosixPath(path).name, rules.rule_for(path)
        is_missing = not (site.files / path).exists() or (is_secret and site.sandboxed)
        if is_missing and (name.startswith(".env") or name in output):
            line = f'"sandboxAllow": {{"read": ["{path}"]}}'
            yield f"Your folder has {path}, which git ignores. To let it in, add {line}."


def _sources(site: Site) -> dict[str, dict[str, str]]:
    """For each of the repo's main languages, the text of its largest files."""
    sizes: dict[str, dict[str, int]] = defaultdict(dict)
    for path in _tracked(site):
        file = site.files / path
        is_beside = roles.is_not_shipped(path) or _TOOLING_OR_VENDORED.search(path)
        if is_beside or roles.steers_tests(path) or file.is_symlink():
            continue
        for language, suffixes in _LANGUAGES.items():
            if re.fullmatch(suffixes, file.suffix[1:]) and file.is_file():
                sizes[language][path] = file.stat().st_size
    least = _LEAST_SHARE * sum(sum(each.values()) for each in sizes.values())
    main = {language: each for language, each in sizes.items() if sum(each.values()) >= least}
    largest = {
        name: sorted(each, key=each.__getitem__, reverse=True) for name, each in main.items()
    }
    texts = {name: _texts(site.files, paths[:_BROKEN_AT_ONCE]) for name, paths in largest.items()}
    return {language: each for language, each in texts.items() if each}


def _tracked(site: Site) -> Sequence[str]:
    with suppress(GitError):
        return Git(site.repo).fields("ls-files", "-z")
    return [*walk(site.repo, [site.config.spool_dir, site.repo / "node_modules"])]


def _texts(folder: Path, paths: Sequence[str]) -> dict[str, str]:
    texts = {}
    for path in paths:
        with suppress(UnicodeDecodeError):
            texts[path] = read_small(folder / path, 16 << 20).decode()
    return texts
