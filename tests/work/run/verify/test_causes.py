"""A failure shows its cause."""

import socket
import tempfile

import pytest

from bifrost.evidence.audit.intent import asks_to_fix
from support.programs import require
from support.world import write

UNITTEST = "python -m unittest"


@pytest.mark.slow
def test_each_failures_message_is_in_the_summary_and_in_show_without_colours(world, client, create):
    tests = [
        "import unittest",
        "class T(unittest.TestCase):",
        *(f" def test_a{n}(self): self.fail('\\033[31mcause {n}\\033[0m')" for n in range(9)),
        " def test_z(self): self.fail('the key is \\033[1m' + open('key.txt').read())",
    ]
    world.repo()
    token = "ghp_" + "a1B2" * 9
    write(world.root, {"new/test_a.py": "\n".join(tests), "new/key.txt": token})
    lint = r"""sh -c 'printf "\033[1merror\033[0m: untidy\n" >&2; seq 5000; exit 3'"""
    task = create(f"cp {world.root}/new/* .", verify=[UNITTEST, lint])
    world.drain()

    summary = client.call("get_task_summary", task_id=task.id)
    shown = world.script("bifrost", "show", task.id).stdout

    first = summary["failures"][0]
    assert (first["test"], first["kind"]) == ("test_a.T.test_a0", "new")
    assert first["message"].startswith("AssertionError: cause 0\n")
    assert summary["failures"][-1]["test"] is None
    for text in (str(summary), shown):
        assert all(f"AssertionError: cause {n}" in text for n in range(9))
        assert "error: untidy" in text and "the key is [REDACTED" in text
        assert token not in text and "x1b" not in text
    assert "exit 3" in client.call("get_test_log", task_id=task.id, run="base")["content"]


@pytest.mark.slow
def test_the_setting_is_named_when_the_sandbox_or_a_dependency_is_the_likely_cause(world):
    require("bwrap")
    world.configure(sandbox="required", verifyNetwork=False)
    world.env["DATABASE_URL"] = "sqlite://"
    repo = world.repo(files={"own/__init__.py": ""})
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket(socket.AF_UNIX) as server,
        socket.create_server(("127.0.0.1", 0)) as service,
    ):
        server.bind(f"{folder}/db")
        connect = f"import socket; socket.create_connection({service.getsockname()})"
        causes = {
            f"touch {world.workspace}/cache": f'{{"write": ["{world.workspace}/cache"]}}',
            f"stat {folder}/db": f'{{"read": ["{folder}/db"]}}',
            """python -c 'import os; os.environ["DATABASE_URL"]'""": '{"env": ["DATABASE_URL"]}',
            f'python -c "{connect}"': "Set verifyNetwork to true",
            "python -c 'import absent'": "The dependency absent is missing. Install it",
            "no-such-runner": "The program no-such-runner is not installed",
            "python -c 'import own.typo'": None,
        }
        tasks = {}
        for command in causes:
            write(repo, {"run.sh": command})
            tasks[command] = world.run("date +%N > a", verify=["sh run.sh"])

    for command, expected in causes.items():
        result = tasks[command].result
        cause = result["verify"]["triage"]["likely_cause"]
        assert cause is None if expected is None else expected in cause, (command, cause)
        assert expected is None or expected in result["summary"]


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["os.unlink(path)", "open(path, 'w').write('{')"])
def test_a_verifier_that_leaves_no_sound_record_fails_the_task(world, damage):
    hook = f"""
import os
def replace(source, path, real=os.replace, **options):
    real(source, path, **options)
    title = open("/proc/self/cmdline", "rb").read()
    if str(path).endswith("/verify.json") and b"bifrost-verify" in title:
        {damage}
os.replace = os.rename = replace
"""
    write(world.root, {"hook/sitecustomize.py": hook})
    world.env["PYTHONPATH"] = str(world.root / "hook")

    task = world.run("touch new", verify=["true"])

    assert (task.status, task.result["verdict"]) == ("failed", "fail")
    assert "verify.json is missing or damaged" in task.result["summary"]
    assert task.result["verify_status"] == "failed"


@pytest.mark.parametrize(
    ("text", "test", "asked"),
    [
        ("Make test_old pass.", "tests/test_a.py::test_old[1]", True),
        ("Fix `TestSplit`, please.", "example/pkg::TestSplit", True),
        ('Get "rounds the total" passing again.', "a.test.js > cart > rounds the total", True),
        ("Fix test_old_rates.", "test_a.T.test_old", False),
        ("Fix the total.", "a.test.js > total", False),
        ("Fix add. test_old has been red for weeks.", "test_a.T.test_old", False),
        ("Fix add, but do not fix test_old.", "test_a.T.test_old", False),
        ("All tests but the known test_old must pass.", "test_a.T.test_old", False),
    ],
)
def test_a_plan_asks_for_a_fix_only_of_a_test_that_it_names(text, test, asked):
    assert asks_to_fix({"title": "Work", "content": text}, test) == asked
