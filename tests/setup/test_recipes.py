"""The recipe that `init` drafts for a repo."""

import json
import os
import pty
import textwrap

import pytest

from bifrost.base.config import load_config
from bifrost.setup.recipes import draft
from bifrost.work.sandbox.recipe import objections
from support.world import write

PACKAGE = '[build-system]\nrequires = []\n[project]\nname = "a"\n'
PYTHON = {"pyproject.toml": PACKAGE, "tests/test_a.py": "import pytest"}
CI = ".github/workflows/ci.yml"
VENV = "python3 -m venv .venv"


def job(*steps, **keys):
    listed = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {"runs-on": "ubuntu-latest", "steps": listed, **keys}


def workflow(on="pull_request", **jobs):
    return json.dumps({"on": on, "jobs": jobs})


def scripts(**named):
    return json.dumps({"scripts": named})


@pytest.fixture
def drafted(tmp_path):
    def of(files):
        write(tmp_path / "repo", {".git/HEAD": "", **files})
        recipe = draft(tmp_path / "repo")
        assert not list(objections(recipe))
        return recipe

    return of


def init(world, *args, **options):
    said = world.script("bifrost", "init", *args, **options).stdout
    return load_config(world.config).settings["repos"], said


def test_init_takes_cis_cmake_steps_and_not_the_demo_in_the_makefile(world):
    steps = job(
        "sudo apt-get install -y libfoo-dev",
        "mkdir out && cd out\ncmake .. -DKIND=${{ matrix.kind }}\nmake -j$(nproc)",
        {"run": "ctest --output-on-failure", "working-directory": "${{ github.workspace }}/out"},
        strategy={"matrix": {"kind": ["Debug", "Release"]}},
    )
    files = {"CMakeLists.txt": "", "Makefile": "test:\n\t./demo\n", CI: workflow(test=steps)}
    world.repo("lib", files)

    repos, said = init(world, "work", "--force")

    build = ["mkdir -p out", "cd out && cmake .. -DKIND=Debug", "cd out && make -j4"]
    assert repos["lib"] == {
        "buildCommands": build,
        "verify": ["cd out && ctest --output-on-failure"],
    }
    assert f"Recipe for lib, from {CI}" in said and "system packages libfoo-dev" in said
    assert said.splitlines()[-1].endswith("bifrost try")


@pytest.mark.parametrize("ci", [{}, {CI: workflow(test=job("cmake $FLAGS .", "make", "ctest"))}])
def test_cmake_is_built_the_usual_way_when_ci_does_not_say_how(drafted, ci):
    recipe = drafted({"CMakeLists.txt": "enable_testing()", "Makefile": "test:\n\t./demo\n", **ci})

    assert recipe["buildCommands"][0] == "cmake -S . -B build"
    assert [command.split()[0] for command in recipe["verify"]] == ["ctest"]


def test_a_c_extension_is_editable_and_is_built_on_every_tree(drafted):
    steps = job("python -m pip install -U pip", "pip install --user .[test] pytest", "pytest -q")

    assert drafted(PYTHON | {"setup.py": "setup(ext_modules=[])", CI: workflow(test=steps)}) == {
        "setupCommands": [VENV, "pip install -e '.[test]' pytest"],
        "buildCommands": ["pip install --no-deps -e ."],
        "env": {"VIRTUAL_ENV": ".venv"},
        "verify": ["pytest -q"],
    }


@pytest.mark.parametrize("has_ci", [True, False])
def test_a_bun_and_turbo_monorepo_is_built_before_its_tests(drafted, has_ci):
    action = {
        "runs": {"steps": [{"run": "bun install --frozen-lockfile"}, {"run": "bun run build"}]}
    }
    ci = {
        CI: workflow(test=job({"uses": "./.github/ready"}, "bun run test")),
        ".github/ready/action.yml": json.dumps(action),
    }
    files = {"package.json": scripts(build="turbo build", test="turbo test")}
    files |= {"bun.lock": "", "turbo.json": "{}", "packages/ui/package.json": scripts(test="x")}

    assert drafted(files | (ci if has_ci else {})) == {
        "buildCommands": ["bun run build"],
        "verify": ["bun run test"],
    }


@pytest.mark.parametrize("is_installed", [True, False])
def test_poetry_installs_into_the_checkout(drafted, tmp_path, monkeypatch, is_installed):
    write(tmp_path, {"bin/poetry": ""})
    (tmp_path / "bin/poetry").chmod(0o755 if is_installed else 0o644)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    steps = job("pipx install poetry", "poetry install --with qa", "poetry run pytest tests")

    recipe = drafted(PYTHON | {"poetry.lock": "", CI: workflow(test=steps)})

    poetry = "poetry" if is_installed else ".venv/tools/bin/poetry"
    assert f"{poetry} install --with qa" in recipe["setupCommands"]
    assert (".venv/tools/bin/pip install poetry" in recipe["setupCommands"]) != is_installed
    assert (recipe["env"], recipe["verify"]) == ({"VIRTUAL_ENV": ".venv"}, ["pytest tests"])


def test_init_gives_a_backend_and_a_front_end_one_recipe_with_their_services(world):
    database = {"image": "postgres:16", "env": {"POSTGRES_PASSWORD": "pw"}, "ports": ["5433:5432"]}
    backend = job(
        "uv sync --python 3.13",
        {"run": "uv run pytest", "env": {"DB_URL": "postgres://postgres:pw@db:5433/app"}},
        defaults={"run": {"working-directory": "backend"}},
        services={"db": database, "redis": {"image": "redis"}, "mail": {"image": "some/mailer"}},
    )
    files = {f"backend/{name}": text for name, text in (PYTHON | {"uv.lock": ""}).items()}
    files |= {"frontend/package.json": scripts(test="playwright test", build="tsc")}
    world.repo("shop", files | {"frontend/bun.lock": "", CI: workflow(api=backend)})

    repos, said = init(world, "work", "--force")

    assert repos == {
        "shop": {
            "setupCommands": ["cd backend && uv sync --inexact", "cd frontend && bun install"],
            "services": {
                "db": {"port": 5433, "env": {"POSTGRES_PASSWORD": "pw"}, "command": ["postgres"]},
                "redis": {"port": 6379},
            },
            "env": {"DB_URL": "postgres://postgres:pw@localhost:5433/app"},
            "verify": ["cd backend && uv run pytest", "cd frontend && bun run build"],
        }
    }
    assert "the service mail" in said


def test_services_come_from_a_compose_file(drafted):
    compose = """
        services:
          app: {build: .}
          postgres:
            image: postgres:16-alpine
            environment: ["POSTGRES_DB=${NAME:-shop}", "POSTGRES_PASSWORD=${PASSWORD}"]
    """
    recipe = drafted({"go.mod": "", "compose.yaml": textwrap.dedent(compose)})

    assert recipe["services"] == {"postgres": {"port": 5432, "env": {"POSTGRES_DB": "shop"}}}


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"pom.xml": "", "mvnw": ""}, "./mvnw -B test"),
        ({"build.gradle.kts": "", "gradlew": ""}, "./gradlew test"),
        ({"pom.xml": "", CI: workflow(test=job("./mvnw -B install"))}, "./mvnw -B verify"),
        ({"pom.xml": "", CI: workflow(test=job("mvn verify deploy"))}, "mvn -B test"),
    ],
)
def test_java_is_tested_by_its_own_wrapper(drafted, files, command):
    assert drafted(files) == {"verify": [command]}


@pytest.mark.parametrize(("start", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
def test_the_linters_of_any_job_follow_the_tests(drafted, start, ending):
    text = """\
        on: [push]
        jobs:
          style:
            steps:
              - run: |
                  npm ci
                  npm run lint \\
                    --silent
                  npm run format
          unit:
            runs-on: ${{ matrix.os }}
            strategy: {matrix: {os: [windows-latest, ubuntu-latest]}}
            steps:
              - {run: npm run test:windows, if: runner.os == 'Windows'}
              - {run: npm run test:unit, if: "${{ !startsWith(matrix.os, 'windows') }}"}
              - {run: npm run test:flaky, continue-on-error: true}
    """
    saved = (start + textwrap.dedent(text).replace("\n", ending)).encode()
    files = {"package.json": scripts(lint="eslint .", format="prettier --write ."), CI: saved}

    assert drafted(files) == {"verify": ["npm run test:unit", "npm run lint --silent"]}


@pytest.mark.parametrize(
    ("call", "files"),
    [
        (
            "make ci",
            {"Makefile": "AT = tests\nci: deps\n\t@pytest $(AT)\ndeps:\n\tpip install .[t]"},
        ),
        ("sh ci.sh", {"ci.sh": "pip install .[t]\nif x; then\n  pytest other\nfi\npytest tests"}),
        ("tox -e py311", {"tox.ini": "[testenv]\nextras = t\ncommands = pytest {posargs:tests}"}),
        (
            "tox",
            {"tox.toml": '[env_run_base]\nextras = ["t"]\ncommands = [["pytest", "tests"]]'},
        ),
    ],
)
def test_a_task_runner_gives_way_to_the_plain_call(drafted, call, files):
    recipe = drafted(PYTHON | files | {CI: workflow(test=job(call))})

    assert recipe["setupCommands"][:2] == [VENV, "pip install -e '.[t]'"]
    assert recipe["verify"] == ["pytest tests"]


def test_a_linter_that_ci_installs_after_the_tests_is_installed_too(drafted):
    steps = job("pip install -e . pytest", "pytest", "pip install mypy==1.9", "mypy src")

    recipe = drafted(PYTHON | {CI: workflow(test=steps)})

    assert recipe["setupCommands"] == [VENV, "pip install -e . pytest", "pip install mypy==1.9"]
    assert recipe["verify"] == ["pytest", "mypy src"]


def test_the_warnings_of_another_rust_than_cis_are_no_errors(drafted, tmp_path, monkeypatch):
    write(tmp_path, {"bin/cargo-clippy": ""})
    (tmp_path / "bin/cargo-clippy").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    steps = job("cargo clippy -- -D warnings", "cargo test", env={"RUSTFLAGS": "-Dwarnings"})

    recipe = drafted({"Cargo.toml": "", CI: workflow(test=steps)})

    assert recipe == {"verify": ["cargo test", "cargo clippy"]}


def test_gitlabs_jobs_are_read_too(drafted):
    text = """
        variables: {CACHE_HOST: redis}
        .go: {services: ["redis:7"]}
        unit: {extends: .go, script: [go test -short ./...]}
    """
    assert drafted({"go.mod": "", ".gitlab-ci.yml": textwrap.dedent(text)}) == {
        "services": {"redis": {"port": 6379}},
        "env": {"CACHE_HOST": "localhost"},
        "verify": ["go test -short ./..."],
    }


def test_what_publishes_needs_a_secret_or_changes_the_machine_is_never_taken(drafted):
    steps = job(
        "npm install -g some-tool\nsudo npm ci\ndocker run image npm test",
        "npm run build",
        {"run": "npm run test:live", "env": {"TOKEN": "${{ secrets.TOKEN }}"}},
        "npm run test:remote -- --key $KEY",
        "npm run test:all",
        "npm run test:unit && npm publish",
        env={"KEY": "${{ secrets.KEY }}"},
    )
    named = {"test:all": "jest && npm run ship", "ship": "codecov", "postbuild": "npm publish"}
    files = {"package.json": scripts(**named), CI: workflow(test=steps)}
    files[".github/workflows/tag.yml"] = workflow({"push": {"tags": ["*"]}}, a=job("npm run lint"))

    assert drafted(files) == {"verify": ["npm run test:unit"]}


def test_no_variable_that_steers_an_agent_a_proxy_or_a_loader_is_set(drafted):
    env = dict.fromkeys(("ANTHROPIC_BASE_URL", "HTTPS_PROXY", "LD_PRELOAD", "VIRTUAL_ENV"), "x")
    step = {"run": "NODE_OPTIONS=x MODE=quick go test ./...", "env": {"GIT_DIR": "x"}}
    steps = job(step, env=env | {"DATA": "${{ github.workspace }}/data"})

    assert drafted({"go.mod": "", CI: workflow(test=steps)}) == {
        "env": {"DATA": "{repo}/data"},
        "verify": ["env MODE=quick go test ./..."],
    }


def test_an_odd_workflow_is_passed_over(world):
    odd = [
        b"\xff\xfe\0",
        "on: [push\n",
        "- a list",
        "[" * 5000,
        "# long\n" * 50_000 + workflow(test=job("go test ./long")),
        workflow(a=[], b={"steps": "x", "strategy": {"matrix": "${{ fromJSON(x) }}"}, "env": 1}),
        workflow(test=job({"run": ["x"], "if": "(("}, "go test 'open", "cd ..\ngo test ./out")),
        workflow(test=job({"run": "go test ./deep", "working-directory": "a" * 5000})),
        workflow(
            test=job({"uses": "./" + "a" * 5000}, {"uses": "./\0"}, "sh " + "a" * 900 + ".sh")
        ),
        workflow(test=job("", "''", "env", "uv run" + " --with" * 200, services={"\ud800": "x"})),
    ]
    files = {f".github/workflows/{number}.yml": text for number, text in enumerate(odd)}
    world.repo("app", files | {"go.mod": ""})

    assert init(world, "work", "--force")[0] == {"app": {"verify": ["go test ./..."]}}


@pytest.mark.parametrize("args", [("work", "--force", "--no-sandbox"), ("--update",)])
@pytest.mark.parametrize(("answer", "is_taken"), [(None, False), ("n", False), ("y", True)])
def test_with_no_sandbox_a_draft_needs_a_yes_at_a_terminal(world, args, answer, is_taken):
    world.repo("app", {"go.mod": "", CI: workflow(test=job("go test -short ./..."))})
    world.config.write_text('{"workspaceRoot": "../work", "sandbox": "off"}')
    ours, theirs = pty.openpty()
    os.write(ours, f"{answer}\n".encode())
    try:
        typed = {"input": None, "stdin": theirs} if answer else {"input": "y\n"}
        repos, said = init(world, *args, **typed)
    finally:
        os.close(ours)
        os.close(theirs)

    assert repos["app"] == {"verify": ["go test -short ./..." if is_taken else "go test ./..."]}
    assert ("go test -short" in said) == bool(answer)
