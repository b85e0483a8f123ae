"""When the environment is at fault, that is said first, and nobody is called a liar."""

import pytest

from support.calc import BOAST, BREAK, FIX, UNITTEST, ending, project
from support.programs import require
from support.world import write

LEAD = "The environment is the likely cause. "
# In the sandbox the loopback is the run's own, so nothing listens there.
NEEDS_A_SERVER = """
    def test_query(self):
        socket.create_connection(("127.0.0.1", 5432))
"""


def claim(task):
    return next(c["verdict"] for c in task.load("audit")["claims"] if c["kind"] == "tests_pass")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("no-such-runner", "The program no-such-runner is not installed"),
        ("python -c 'import absent'", "The dependency absent is missing"),
    ],
)
def test_the_cause_comes_first_and_the_agent_is_not_contradicted(world, script, cause):
    world.repo(files={"run.sh": script})

    task = world.run(f"touch new; {BOAST}", verify=["sh run.sh"])

    assert (*ending(task), claim(task)) == ("failed_verification", "fail", "unverifiable")
    for summary in (task.result["summary"], task.load("audit")["summary"]):
        assert summary.startswith(LEAD + cause)
    assert "--no-agent" in task.result["next_steps"][0]


@pytest.mark.slow
def test_a_service_that_did_not_start_is_named_first(world):
    require("bwrap")
    world.repo()
    service = {"command": ["sh", "-c", "test ! -e new && exec python -m http.server 5432"]}
    recipe = {"services": {"db": service | {"port": 5432}}, "verify": ["true"]}
    world.configure(sandbox="required", repos={"app": recipe})

    task = world.run(f"touch new; {BOAST}", skip_trial=True)

    assert task.result["summary"].startswith(f"{LEAD}The service db ")
    assert claim(task) == "unverifiable"


@pytest.mark.slow
@pytest.mark.parametrize(("base", "verdict"), [("false", "unverifiable"), ("true", "contradicted")])
def test_a_build_is_at_fault_only_if_it_fails_on_the_base_too(world, base, verdict):
    world.repo(files={"build.sh": base})
    world.configure(repos={"app": {"buildCommands": ["sh build.sh"], "verify": ["true"]}})

    task = world.run(f"echo 'exit 1' > build.sh; {BOAST}", skip_trial=True)

    assert claim(task) == verdict
    assert task.result["summary"].startswith(f"{LEAD}The build") == (base == "false")


@pytest.mark.slow
def test_a_missing_dependency_does_not_cover_for_a_test_that_the_change_broke(world):
    write(project(world, tests=""), {"test_other.py": "import absent\n"})

    task = world.run(f"{FIX}; {BREAK}; {BOAST}", verify=[UNITTEST])

    assert claim(task) == "contradicted"
    assert task.result["summary"].startswith("The change fails twice")


@pytest.mark.slow
def test_a_test_that_cannot_reach_its_server_never_blames_the_change(world):
    require("bwrap")
    world.configure(heldBackTests=True, sandbox="required", defaultIsolation="worktree")
    project(world, tests="")
    project(world, "served", tests=NEEDS_A_SERVER)
    unseen = {"test_db.py": f"import socket, unittest\nclass D(unittest.TestCase):{NEEDS_A_SERVER}"}

    held_back = world.run(FIX, verify=[UNITTEST], held_back_tests=unseen)
    visible = world.run(f"{FIX}; {BOAST}", "served", verify=[UNITTEST])

    assert (*ending(held_back), *held_back.troubles) == ("done", "warn", "held_back_tests")
    assert "did not all run" in held_back.load("audit")["summary"]
    assert "Connection refused" in held_back.load("audit")["summary"]
    assert visible.result["summary"].startswith(LEAD) and claim(visible) == "unverifiable"
