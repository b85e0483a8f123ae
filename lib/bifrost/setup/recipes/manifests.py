"""The jobs that lock files, wrappers and task runners imply, for what CI leaves out."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bifrost.setup.recipes import python, runners, services
from bifrost.setup.recipes.reading import text_in
from bifrost.setup.recipes.shell import Step
from bifrost.setup.recipes.workflows import Job
from bifrost.work.sandbox.toolchains import npm, usual

SOURCE = "its manifests"
# A file, a pattern for its text, and the script. They serve where no toolchain names a command.
_BUILDS = (
    (
        "CMakeLists.txt",
        r"enable_testing|CTest|add_test",
        "cmake -S . -B build; cmake --build build --parallel 4;"
        "ctest --test-dir build --output-on-failure --no-tests=error",
    ),
    ("meson.build", "project", "meson setup build; meson compile -C build; meson test -C build"),
    ("configure.ac", "AM_INIT_AUTOMAKE", "autoreconf -fi; ./configure; make; make check"),
    ("Makefile", r"^test *:", "make test"),
    ("Makefile", r"^check *:", "make check"),
    ("justfile", r"^test *:", "just test"),
    ("Gemfile", "rspec", "bundle install; bundle exec rspec"),
)


def jobs_in(repo: Path, folder: str, *, is_a_part: bool) -> Iterator[Job]:
    """The likeliest comes first."""
    place, containers = repo / folder, services.in_compose_file(repo)
    commands = [command for command in usual.verify_commands(place) if command != "make test"]
    if "build" in npm.scripts(place) and (place / "turbo.json").exists():
        commands.insert(0, f"{npm.manager(place)} run build")
    steps = list(runners.steps(repo, "\n".join(commands), folder, {}))
    if python.needs_a_set_up(place):
        yield Job(SOURCE, "tox", list(runners.steps(repo, "tox -e py", folder, {})), {}, containers)
    else:
        # These run as they are, in the environment that the user has.
        own = [c.split() for c in commands if re.search("pytest|unittest", c)]
        steps = [step for step in steps if step.family != "python"]
        steps += [Step(tuple(words), folder, {}, "test", python.READY) for words in own]
    if not commands:
        fitting = (s for name, sign, s in _BUILDS if re.search(sign, text_in(place / name), re.M))
        steps = list(runners.steps(repo, next(fitting, ""), folder, {}))
    yield Job(SOURCE, "usual", steps, {}, containers)
    # A front end often has no tests but those that need a browser.
    checks = [name for name in ("typecheck", "build") if name in npm.scripts(place)]
    if checks and is_a_part:
        tool = npm.manager(place if npm.manager(place) != "npm" else repo)
        found = runners.steps(repo, f"{tool} run {checks[0]}", folder, {})
        yield Job(SOURCE, "check", [replace(step, role="test") for step in found if step.role])
