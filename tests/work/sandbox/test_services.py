"""Each run gets servers of its own, which end with it. These are the real Postgres and Redis."""

import socket

import pytest

from support.packages import PASSED, ending
from support.programs import require
from support.world import until

pytestmark = pytest.mark.slow

PSQL = "psql -qAt -v ON_ERROR_STOP=1 $DATABASE_URL -c"
TEST = f"""import subprocess, unittest
def sql(text):
    return subprocess.check_output(f'{PSQL} "{{text}}"', shell=True, text=True)
class T(unittest.TestCase):
    def test_%s(self):
        self.assertEqual(sql("insert into sales values (1); select count(*) from sales"), "1\\n")
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def shop(world, sandbox, port):
    for program in ("bwrap", "psql", "/usr/lib/postgresql"):
        require(program)
    world.repo(files={"test_sales.py": TEST % "sale", ".gitignore": "*.pyc\n"})
    entry = {
        "services": {
            "postgres": {"port": port, "env": {"POSTGRES_USER": "me", "POSTGRES_DB": "shop"}}
        },
        "env": {"DATABASE_URL": f"postgresql://me:any@localhost:{port}/shop"},
        "buildCommands": [
            f"""sh -c '{PSQL} "drop table if exists sales; create table sales (n int)"'"""
        ],
        "verify": ["python -m unittest"],
    }
    world.configure(
        sandbox=sandbox, defaultIsolation="worktree", heldBackTests=True, repos={"app": entry}
    )


def test_four_tasks_and_their_held_back_tests_each_have_a_postgres_on_the_same_port(world):
    shop(world, "auto", 5432)
    gate, wait = world.gate()
    script = f"""set -e; {PSQL} "create table mine (n int)"; psql -l; touch ready.md
        {wait}"""
    held = {"test_unseen.py": TEST % "unseen"}
    titles = [world.drop(world.agent(script), held_back_tests=held) for _ in range(4)]
    world.start("bifrost-watch", "--once")

    until(lambda: len([*world.spool.glob("worktrees/*/app/ready.md")]) == 4, "all four at once")
    gate.touch()

    for task in (world.titled(title).wait() for title in titles):
        assert ending(task) == PASSED
        assert task.load("verify")["held_back"]["status"] == "passed"
    assert not [process for process in world.processes() if process.seen["name"] == "postgres"]


def test_without_the_sandbox_it_works_too_but_never_takes_the_users_server_for_its_own(world):
    shop(world, "off", port := free_port())
    script = f'{PSQL} "create table mine (n int)" && touch notes.md'
    assert ending(world.run(script)) == PASSED

    with socket.create_server(("127.0.0.1", port)):
        refused = world.run(script)

    assert f"port {port} answers already" in refused.result["summary"]
    assert refused.changed == {}


def test_redis_works_from_one_line_and_the_tests_find_nothing_of_the_agents(world, backend):
    require("redis-server")
    world.repo()
    entry = {"services": {"redis": {"port": 6379}}, "verify": ["redis-cli incr n"]}
    entry["buildCommands"] = ["redis-cli incrby n 10"]
    world.configure(sandbox="auto", repos={"app": entry})

    task = world.run("redis-cli incr n; redis-cli save >&2; touch notes.md")

    assert (task.text("stdout.log"), task.text("test.stdout.log")) == ("1\n", "11\n")


def test_a_program_that_is_not_installed_is_named_with_the_other_way(world):
    require("bwrap")
    world.repo()
    world.configure(
        sandbox="auto",
        repos={"app": {"services": {"no-such-db": {"port": 7001}}, "verify": "true"}},
    )

    said = world.script("bifrost", "try", "app", status=1).stdout

    assert "needs no-such-db, which is not installed" in said and '{"ports": [7001]}' in said
