"""A night's tasks on a real project, judged and landed, against the same work by hand.

ONLY names the projects to take. For any other project that pytest, Jest or Vitest tests, set
PROJECT to its repository, TEST to its test command, and INSTALL to its set-up commands, joined by
";". TASKS is the number of tasks, and QUERIES the length of the suite on Postgres.
"""

import json
import os
import posixpath
import shlex
import statistics
import subprocess
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from bench.overhead.measuring import Row
from bench.overhead.real_projects import cost_of, new_developer, timed_row
from bench.releases import contents_of
from bifrost.evidence import roles
from real.night import Night
from real.project import Project
from real.recipes import SHOP

TASKS = int(os.environ.get("TASKS", 10))
QUERIES = int(os.environ.get("QUERIES", 400_000))
_IGNORED = (
    b"\n.venv\n__pycache__\n*.egg-info\n.coverage\n*coverage.xml\n.hypothesis\nnode_modules\n"
)


def _project(name, files, install, test):
    def set_up(developer, repo):
        developer.write(repo, {".gitignore": files().get(".gitignore", b"") + _IGNORED})
        developer.run(install, repo)

    return install, Project(name, (), files, set_up, test, 0, (), {}, None, "", None)


def _from_pypi(name, version, packages, failing):
    """`failing` are the tests that depend on the machine."""
    install = f"uv venv -q --allow-existing; uv pip install -q -e . pytest==8.3.4 {packages}"
    test = " ".join([".venv/bin/pytest -q", *(f"--deselect={each}" for each in failing)])
    return _project(name, partial(contents_of, "pypi", name, version), install, test)


PROJECTS = {
    "arrow": _from_pypi(
        "arrow",
        "1.3.0",
        "pytest-cov pytest-mock pytz==2021.1 simplejson dateparser",
        ["tests/test_arrow.py::TestArrowConversion::test_anchorage_dst"],
    ),
    "starlette": _from_pypi(
        "starlette",
        "0.41.3",
        "anyio==4.6.2 trio==0.27.0 httpx==0.27.2 python-multipart==0.0.17 itsdangerous jinja2 "
        "pyyaml typing_extensions",
        ["tests/test_staticfiles.py::test_staticfiles_with_invalid_dir_permissions"],
    ),
    "attrs": _from_pypi(
        "attrs",
        "24.2.0",
        "hypothesis cloudpickle pympler",
        ["tests/test_converters.py::TestPipe::test_wrapped_annotation"],
    ),
}


class Language(NamedTuple):
    source: str
    test: str


PYTHON = Language(
    "def size(number):\n    return number\n",
    "\n\ndef test_{name}():\n    from {package} import {module}\n\n"
    "    assert {module}.size({number}) == 2\n",
)
SCRIPT = Language(
    "export function size(number) {\n    return number\n}\n",
    '\nnightly("{name}", async () => {{\n  const {{ size }} = await import("{path}");\n'
    '  if (size({number}) !== 2) throw new Error("It is negative.");\n}});\n',
)


def _plant_bugs(developer, repo, count):
    """Commits a small bug for each task, and returns the shell scripts that fix them.

    The fixes take turns: a test added to one of the project's files, a new file, an edit, no test.
    """
    paths = sorted(developer.run("git ls-files", repo).splitlines())
    tests = [PurePosixPath(p) for p in paths if roles.is_test(posixpath.basename(p))]
    tests = [each for each in tests if each.suffix in (".py", ".js", ".ts")]
    # Other folders may hold files that the command leaves out.
    usual = statistics.mode(each.parent for each in tests)
    tests = [each for each in tests if each.parent == usual]
    own = (p for p in paths if roles.is_product_code(p) and p.endswith(tests[0].suffix))
    package = PurePosixPath(max(own, key=lambda path: (repo / path).stat().st_size)).parent
    language, head = PYTHON if tests[0].suffix == ".py" else SCRIPT, ""
    if language is SCRIPT:
        runner = "vitest" if "vitest" in (repo / "package.json").read_text() else "@jest/globals"
        head = f'import {{ test as nightly }} from "{runner}";\n'
    scripts = []
    for number in range(count):
        turn, kind = divmod(number, 4)
        # No two fixes touch one file, or they would conflict.
        home, module = tests[(turn, number, -1 - turn, number)[kind] % len(tests)], f"size{number}"
        source, old = package / f"{module}{home.suffix}", (repo / home).read_text()
        test = partial(
            language.test.format,
            package=str(package).removeprefix("src/").replace("/", "."),
            path="./" + posixpath.relpath(package / module, home.parent),
            module=module,
        )
        planted = head * (head not in old) + old + test(name=f"old_{module}", number=2)
        developer.write(repo, {source: language.source, home: planted})
        added = test(name=f"new_{module}", number=-2)
        beside = home.with_name(f"test_{module}.py" if not head else f"{module}.test{home.suffix}")
        after_the_fix = (
            f"printf %s {shlex.quote(added)} >> {home}",
            f"printf %s {shlex.quote(head + added.lstrip())} > {beside}",
            f"sed -i '/old_{module}/,+3s/size(2)/size(-2)/' {home}",
            "true",
        )[kind]
        absolute = "abs" if language is PYTHON else "Math.abs"
        scripts.append(
            f"sed -i 's/return number/return {absolute}(number)/' {source}; {after_the_fix}"
        )
    developer.run("git add -A; git commit -qm Sizes", repo)
    return scripts


def _submitting(night, scripts, recipe):
    """A shell script that queues a task for each of `scripts`, and waits for them."""
    plans = {f"tonight/{n}.md": f"Fix size{n} for negative numbers." for n in range(len(scripts))}
    night.developer.write(night.developer.home, plans)
    cases = " ".join(f"*'Fix size{n} '*) {script};;" for n, script in enumerate(scripts))
    night.use(
        {"script": {"command": "sh", "args": ["-ec", f'case "$0" in {cases} esac', "{prompt}"]}}
    )
    settings = json.loads(night.config.read_text()) | {"checker": False}
    night.config.write_text(json.dumps(settings | {"repos": {night.repo.name: recipe}}))
    return f"{night.developer.scripts}/bifrost submit --batch ~/tonight --agent script --wait"


def _runs_row(night, test, count):
    results = [json.loads(path.read_text()) for path in night.spool.glob("done/*/result.json")]
    assert [result["verdict"] for result in results] == ["pass"] * count, results
    logs = (path for path in night.spool.glob("done/*/*.log") if path.name != "verify.log")
    parts = (part for path in logs for part in path.read_text().split("Command: "))
    runs = sum(part.startswith(f"{test}\n") and "on the same files" not in part for part in parts)
    work = f"Whole runs for {count} tasks, beside the recipe's trial, {night.repo.name}"
    return Row(work, str(runs), str(count), "1 each, and 1 of the base", runs <= count + 1)


def _chosen():
    if folder := os.environ.get("PROJECT"):
        names = subprocess.check_output(["git", "ls-files"], cwd=folder, text=True).splitlines()
        files = {
            name: path.read_bytes() for name in names if (path := Path(folder, name)).is_file()
        }
        return [_project(Path(folder).name, files.copy, os.environ["INSTALL"], os.environ["TEST"])]
    return [PROJECTS[name] for name in PROJECTS if name in os.environ.get("ONLY", name).split()]


def rows():
    for install, project in _chosen():
        with new_developer() as developer:
            night, test = Night(developer, project), project.test
            scripts = _plant_bugs(developer, night.repo, TASKS)
            developer.run(f"git clone -q . ~/by-hand; cd ~/by-hand; {install}", night.repo)
            recipe = {"setupCommands": [c.strip() for c in install.split(";")], "verify": [test]}
            submit = _submitting(night, scripts, recipe)
            accept = f"{developer.scripts}/bifrost accept --ready --into main"
            ours = cost_of(developer, f"{submit}; {accept}", night.repo)
            yield _runs_row(night, test, TASKS)

            work = (
                f"git worktree add -q ../t{n}; (cd ../t{n}; {install}; {script}; {test}; "
                "git add -A; git commit -qm Fix)"
                for n, script in enumerate(scripts)
            )
            merges = (f"git merge -q --no-edit t{n}; {test}" for n in range(TASKS))
            floor = cost_of(developer, "\n".join([*work, *merges]), developer.home / "by-hand")
            tree = partial(developer.run, "git rev-parse 'main^{tree}'")
            assert tree(night.repo) == tree(developer.home / "by-hand")
            yield timed_row(f"A night of {TASKS} tasks, {project.name}", ours, floor, 0.5)


def postgres_rows():
    """The base's run is in the cache, as it is after `bifrost try` or the last `accept`."""
    busy = f"""import os, psycopg

def test_many_sales():
    with psycopg.connect(os.environ["DATABASE_URL"]) as database:
        database.execute("create temporary table sales (cents int primary key)")
        for cents in range({QUERIES}):
            database.execute("insert into sales values (%s)", [cents])
"""
    files = {"requirements.txt": SHOP["requirements.txt"], "shop/sales.py": SHOP["shop.py"]}
    files |= {"test_a.py": "", "test_b.py": busy, "test_c.py": ""}
    install, test = (
        "uv venv -q --allow-existing; uv pip install -q -r requirements.txt",
        ".venv/bin/pytest -q",
    )

    def with_a_server(script):
        return f"pg_virtualenv -t sh -ec {shlex.quote(f'export DATABASE_URL=; {script}')}"

    _, project = _project("shop", files.copy, install, "true")
    with new_developer() as developer:
        night = Night(developer, project)
        recipe = {
            "setupCommands": install.split("; "),
            "services": {"postgres": {"port": 5432}},
            "env": {"DATABASE_URL": "postgresql://postgres@localhost/postgres"},
            "verify": [test],
        }
        submit = _submitting(night, _plant_bugs(developer, night.repo, 4), recipe)
        night.bifrost("try", folder=night.repo)
        ours = cost_of(developer, submit, night.repo)
        yield _runs_row(night, test, 4)
        two_by_two = f"({test}; {test}) & {test}; {test}; wait $!"
        floor = cost_of(developer, with_a_server(two_by_two), night.repo)
        yield timed_row("Four tasks on Postgres, against four runs on two cores", ours, floor, 1.25)
