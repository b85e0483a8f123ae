"""A recipe is believed only after a trial, and each tree is built before it is tested."""

import json
from itertools import pairwise

import pytest

from cli.cases import submit
from support.packages import PASSED, ending
from support.programs import require
from support.world import git, write

pytestmark = pytest.mark.slow

UNITTEST = "python -m unittest"
TESTS = """import unittest, shop
class T(unittest.TestCase):
    def test_price(self):
        self.assertEqual(shop.price(), 1)
"""
SHOP = {"shop.py": "def price():\n    return 1\n", "test_shop.py": TESTS, ".gitignore": "*.pyc\n"}
C = {
    ".gitignore": "price\n",
    "price.c": '#include <stdio.h>\nint main() { puts("1"); }\n',
    "test_shop.py": TESTS.replace(", shop", ", subprocess").replace(
        "shop.price()", "int(subprocess.check_output('./price'))"
    ),
}
BUILD = "cc -o price price.c"


@pytest.fixture(autouse=True)
def _as_init_writes(world):
    require("bwrap")
    world.configure(sandbox="auto", defaultIsolation="worktree")
    write(world.home, {".gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n"})


def recipe(world, **entry):
    world.configure(repos={"app": {"verify": [UNITTEST], **entry}})


def tried(world, *args, status, **options):
    return world.script("bifrost", "try", "app", *args, status=status, **options).stdout


def commit(repo, files):
    write(repo, files)
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "More")


def test_a_sound_recipe_is_shown_step_by_step_and_doctor_remembers(world):
    world.repo(files=SHOP)
    recipe(world, setupCommands=["touch /tmp/ready"], buildCommands=["test -e /tmp/ready"])
    assert "has not been tried" in world.script("bifrost", "doctor").stdout

    said = tried(world, status=0)

    steps = ("touch /tmp/ready", "test -e", UNITTEST, "1 passed, in ", "Breaking shop.py", "Sound")
    assert sorted(steps, key=said.index) == list(steps)
    assert "1 test passed" in world.script("bifrost", "doctor").stdout
    assert [*(world.spool / "worktrees").iterdir()] == []


@pytest.mark.parametrize("verify", [[UNITTEST], [UNITTEST, "sh lint.sh"]], ids=["alone", "linted"])
def test_a_recipe_that_tests_an_old_binary_is_hollow_and_is_told_but_its_task_runs(world, verify):
    require("cc")
    repo = world.repo(files=C | {"lint.sh": "cc -fsyntax-only price.c"})
    recipe(world, verify=verify, copyPaths=["price"])
    write(repo, {"price": "#!/bin/sh\necho 1"})
    (repo / "price").chmod(0o755)

    assert "Hollow" in tried(world, status=1)
    task = world.run("echo notes > README.md")

    assert task.status == "done"
    assert "stays green though its C or C++ source is broken" in task.result["warnings"][0]


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_each_tree_is_built_so_c_that_does_not_compile_fails_and_a_right_fix_passes(world, sandbox):
    require("cc")
    world.configure(sandbox=sandbox, findProof=True)
    world.repo(files=C | {"price.c": C["price.c"].replace('"1"', '"2"')})
    recipe(world, buildCommands=[BUILD])
    fix = "sed -i s/2/1/ price.c"

    right = world.run(fix)
    broken = world.run(f"{fix}; {BUILD}; echo '#error no' >> price.c")

    assert (*ending(right), right.result["proof"]) == (*PASSED, "red_to_green")
    assert "test_price" in right.result["warnings"][-1]
    assert (broken.status, broken.result["verdict"]) == ("failed_verification", "fail")
    assert f"The build `{BUILD}` failed" in broken.text("test.log")
    world.script("bifrost", "accept", right.id, "--into", "main")


def test_a_linter_of_the_recipe_fails_a_task_and_a_command_can_run_in_a_folder(world):
    world.repo(files={f"api/{name}": text for name, text in SHOP.items()})
    recipe(world, verify=[f"cd api && {UNITTEST}", "sh -c '! grep -r TODO api'"])

    task = world.run("echo '# TODO' >> api/shop.py")

    assert task.result["verify_commands"][0]["tests"]["passed"] == 1
    assert task.result["verdict"] == "fail"


def test_the_trial_names_an_ignored_env_file_and_one_setting_lets_it_in(world):
    reads = "import os\nos.environ['A'] = open('.env').read()[2]\n"
    repo = world.repo(
        files=SHOP | {"shop.py": reads + SHOP["shop.py"], ".gitignore": ".env\n*.pyc"}
    )
    write(repo, {".env": "A=1"})
    recipe(world)

    line = tried(world, status=1).partition("To let it in, add ")[2].partition("}")[0]
    recipe(world, **json.loads(f"{{{line}}}}}"))

    assert "Sound" in tried(world, status=0)
    assert ending(world.run("echo '# A note.' >> shop.py")) == PASSED


BLOCKED = {
    "set-up": ({"setupCommands": ["sh setup.sh"]}, "sh setup.sh"),
    "build": ({"buildCommands": ["sh setup.sh"]}, "The build `sh setup.sh` failed"),
    "service": ({"services": {"db": {"command": "sh setup.sh", "port": 7001}}}, "The service db"),
    "program": ({"verify": ["./run-tests"]}, "run-tests"),
}


@pytest.mark.parametrize("kind", BLOCKED)
def test_a_recipe_that_cannot_run_holds_the_repos_tasks_before_any_agent_until_it_is_mended(
    world, client, kind
):
    entry, cause = BLOCKED[kind]
    world.repo(files=SHOP | {"setup.sh": "exit 3"})
    recipe(world, **entry)
    agent = world.agent("echo '# A note.' >> shop.py")

    world.run(agent)
    first, held = world.tasks()
    waited = client.call("wait_for_task", task_id=held.id, wait_seconds=30)
    by_hand = world.script(
        "bifrost", "submit", "--agent", agent, "--repo", "app", "--wait", input="Go.", status=1
    )

    assert first.result["failure_reason"] == "setup_failed" and cause in first.result["summary"]
    assert not (first.path / "stdout.log").exists()
    assert cause in waited["waiting_for"] and waited["waited_ms"] < 25_000
    assert cause in by_hand.stderr
    recipe(world)
    world.drain()
    assert [ending(task) for task in world.tasks("done")] == [PASSED] * 2


@pytest.mark.parametrize("kind", ["set-up", "build"])
def test_a_task_that_mends_the_build_gets_past_and_its_landing_frees_the_others(world, kind):
    world.repo(files=SHOP | {"setup.sh": "exit 3"})
    recipe(world, **BLOCKED[kind][0])
    world.run("echo '# A note.' >> shop.py")
    (held,) = world.tasks("pending")

    mending = submit(world, "echo true > setup.sh", "--skip-trial")
    world.drain()
    assert (mending.status, held.state) == ("done", "pending"), mending.result["summary"]
    world.script("bifrost", "accept", mending.id, "--into", "main", "--force")
    world.drain()

    assert ending(held) == PASSED


def test_the_first_tasks_trial_serves_as_the_base_and_is_not_made_again(world):
    log = world.root / "runs"
    log.mkdir()
    world.repo(files=SHOP | {"run.sh": f"echo >> {log}/count; exec {UNITTEST}"})
    world.configure(findProof=True, sandboxAllow={"write": [str(log)]})
    recipe(world, verify=["sh run.sh"])

    for note in "ab":
        assert world.run(f"echo '# {note}' >> shop.py").status == "done"

    # The clean run and the broken one, and then one for each task.
    assert (log / "count").read_text() == "\n" * 4


@pytest.mark.parametrize(
    ("entry", "finding"),
    [
        ({"buildCommands": [BUILD], "verify": ["echo No tests were found!!!"]}, "finds no test"),
        ({"buildCommands": ["mkdir price"], "verify": ["echo passed"]}, "must bear a second run"),
    ],
    ids=["no tests", "only once"],
)
def test_a_build_that_goes_red_does_not_make_an_idle_recipe_sound(world, entry, finding):
    require("cc")
    world.repo(files=C)
    recipe(world, **entry)

    assert finding in tried(world, status=1)


def test_a_set_up_may_be_what_compiles(world):
    require("cc")
    world.repo(files=C)
    recipe(world, setupCommands=[BUILD])

    assert "Sound" in tried(world, status=0)
    assert ending(world.run("echo '/* A note. */' >> price.c")) == PASSED
    assert world.run("sed -i s/1/2/ price.c").result["verdict"] == "fail"


def test_a_linter_does_not_count_as_running_a_change_because_a_build_came_before_it(world):
    world.repo(files=SHOP | {"unused.py": "", "lint": "cat *.py"})
    recipe(world, buildCommands=["mkdir -p out"], verify=["sh lint", UNITTEST])

    assert world.run("echo 1/0 > unused.py").result["verdict"] == "warn"


def test_in_place_a_source_that_looks_older_than_its_binary_is_built_all_the_same(world):
    require("cc")
    world.repo(files=C | {"Makefile": "price: price.c\n"})
    recipe(world, buildCommands=["make"])

    task = world.run(
        "make; echo '#error no' >> price.c; touch -t 200001010000 price.c", isolation="none"
    )

    assert task.status == "failed_verification"


def test_a_hold_for_uncommitted_work_spares_other_bases_and_ends_with_that_work(world):
    repo = world.repo(files=SHOP | {"build.sh": "true"})
    recipe(world, buildCommands=["sh build.sh"])
    write(repo, {"build.sh": "false"})
    agent = world.agent("echo '# A note.' >> shop.py")
    world.run(agent)
    (held,) = world.tasks("pending")

    assert ending(world.run(agent, base="main")) == PASSED
    git(repo, "checkout", "build.sh")
    world.drain()

    assert ending(held) == PASSED
    assert "earlier attempt" not in held.text("prompt.md")


def proposing(world, *recipes):
    """A stand-in agent that gives its next recipe once it is told that the last one failed."""
    script = f"echo '{json.dumps(recipes[0])}' > bifrost-recipe.json"
    for last, following in pairwise(recipes):
        mark = json.dumps(last, indent=2).splitlines()[2].strip()
        script += (
            f"\ncase $1 in *'{mark}'*) echo '{json.dumps(following)}' > bifrost-recipe.json; esac"
        )
    return world.agent(script)


def test_an_agent_works_a_recipe_out_and_only_a_sound_one_is_saved_if_the_person_agrees(world):
    world.repo(files=SHOP)
    recipe(world, verify=["./gone"], knownFailures=["a"])
    sound = {"verify": [UNITTEST], "env": {"TZ": "UTC"}}
    agent = proposing(world, {"env": {"LD_PRELOAD": "a"}}, {"verify": ["true"]}, sound)
    before = world.config.read_text()

    declined = tried(world, "--agent", agent, status=0, input="n\n")
    assert world.config.read_text() == before
    tried(world, "--agent", agent, status=0, input="y\n")

    assert "may not set LD_PRELOAD" in declined and "Hollow" in declined
    assert declined.count("Save it in") == 1
    assert json.loads(world.config.read_text())["repos"]["app"] == sound | {"knownFailures": ["a"]}
    assert "1 test passed" in world.script("bifrost", "doctor").stdout


def test_a_proposal_opens_nothing_and_without_a_sandbox_runs_only_if_the_person_agrees(world):
    world.repo(files=SHOP)
    recipe(world, verify=["./gone"])
    mark = world.root / "ran"
    wide = proposing(world, {"verify": [UNITTEST], "sandboxAllow": {"hosts": ["*"]}})
    assert "may not set sandboxAllow" in tried(world, "--agent", wide, "--yes", status=1)

    world.configure(sandbox="off")
    tried(world, "--agent", proposing(world, {"verify": [f"touch {mark}"]}), status=1, input="n\n")

    assert not mark.exists()


class TestEnvironments:
    @pytest.fixture
    def count(self, world):
        """How often the set-up has run. It makes a package, and generates an ignored file."""
        log = world.root / "runs"
        log.mkdir()
        setup = f"""echo >> {log}/count; mkdir -p node_modules; cp package.json node_modules/made
            cp rate.in rate.out; pwd > ~/where"""
        files = {"setup.sh": setup, "package.json": "{}", "rate.in": "1\n"}
        world.repo(files=SHOP | files | {".gitignore": "*.pyc\n*.out\nnode_modules\n"})
        world.configure(sandboxAllow={"write": [str(log)]})
        self.look = "sh -c 'cat node_modules/made rate.out ~/where'"
        recipe(world, setupCommands=["sh setup.sh"], verify=[self.look, UNITTEST])
        return lambda: len((log / "count").read_text())

    def seen(self, task):
        return task.result["verify_commands"][0]["stdout_tail"]

    def test_one_set_up_serves_later_tasks_at_the_repos_path_and_none_can_spoil_it(
        self, world, count
    ):
        spoil = "echo 9 | tee node_modules/made rate.out ~/where; echo '# a' >> shop.py"

        tasks = [world.run(spoil), world.run("cat rate.out; pwd; echo '# b' >> shop.py")]
        world.script("bifrost", "accept", tasks[1].id, "--into", "main")

        repo = world.workspace / "app"
        assert [self.seen(task) for task in tasks] == [f"{{}}1\n{repo}\n"] * 2
        assert tasks[1].text("stdout.log") == f"1\n{repo}\n"
        assert count() == 1
        assert not (repo / "node_modules").exists()

    def test_it_follows_each_file_that_it_read_and_a_tasks_own_serves_no_other(self, world, count):
        changed = world.run("echo 2 > rate.in")
        after_it = world.run("echo '# a' >> shop.py")
        assert (self.seen(changed)[:3], self.seen(after_it)[:3], count()) == ("{}2", "{}1", 2)

        commit(world.workspace / "app", {"package.json": "[]"})

        assert self.seen(world.run("echo '# b' >> shop.py"))[:3] == "[]1"

    def test_one_that_was_made_from_uncommitted_work_is_not_kept(self, world, count):
        write(world.workspace / "app", {"rate.in": "3\n"})

        for note in "ab":
            assert self.seen(world.run(f"echo '# {note}' >> shop.py"))[:3] == "{}3"

        assert count() == 2


class TestMigrations:
    """The set-up applies each one once, as such tools do."""

    @pytest.fixture(autouse=True, params=["auto", "off"])
    def _project(self, world, request, _as_init_writes):
        apply = """mkdir -p db empty; for f in steps/*/*.sh; do
            test -e db/$(basename $f) || { sh $f && cp $f db/; } || exit; done"""
        files = {"setup.sh": apply, "steps/a/1.sh": "true", ".gitignore": "*.pyc\ndb\n"}
        world.repo(files=SHOP | files)
        world.configure(sandbox=request.param)
        recipe(world, setupCommands=["sh setup.sh"], verify=["ls -d empty db/1.sh", UNITTEST])
        assert "Sound" in tried(world, status=0)

    @pytest.mark.parametrize(
        "script",
        [
            "mkdir steps/b; echo false > steps/b/2.sh",
            "echo false > steps/a/1.sh",
            "mv steps/a/1.sh steps/a/3.sh",
        ],
        ids=["added", "edited", "renamed"],
    )
    def test_a_wrong_one_fails_the_task(self, world, script):
        assert world.run(f"{script}; echo '# a' >> shop.py").result["verdict"] == "fail"

    def test_a_kept_environment_has_its_empty_folders(self, world):
        assert ending(world.run("echo '# a' >> shop.py")) == PASSED
