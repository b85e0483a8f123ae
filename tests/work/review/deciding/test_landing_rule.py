"""What a branch is moved to has passed in a fresh checkout, by the standard of a task's verdict."""

import pytest

from support.calc import BREAK, CALC, DOCS, FIX, OLD, PYTEST, SANDBOXES, SUITE, UNITTEST
from support.deciding import Owner
from support.programs import require
from support.world import until, write

pytestmark = pytest.mark.slow
RED = {"calc.py": CALC, "test_calc.py": SUITE, ".gitignore": "__pycache__/\nstate*\n"}
GREEN = RED | {"calc.py": CALC.replace("a - b", "a + b")}


def a_test(body, name="more"):
    head = "import os, tempfile, unittest, calc\n\n\nclass M(unittest.TestCase):\n"
    return f"{head}    def test_{name}(self):\n        {body}\n"


def writes(files):
    return "\n".join(f"cat > {name} <<'END'\n{text}END" for name, text in files.items())


def refusal(owner, task, *more):
    before = owner.all_of_git()
    said = owner.bifrost("accept", task, "--into", "main", *more, status=1)
    assert owner.all_of_git() == before
    assert owner.decision(task)["decision"] is None
    assert not list((owner.world.spool / "worktrees").glob("*.checkout-*"))
    return " ".join(said.split())


def counted(world):
    """The usual command, and how often it has run."""
    runs = world.root / "runs"
    runs.touch()
    return f"sh -c 'echo >> {runs}; {UNITTEST} -v'", lambda: runs.read_text().count("\n")


@pytest.mark.parametrize("isolation", ["worktree", "none"])
def test_a_fix_that_needs_an_uncommitted_file_lands_only_once_that_is_committed(world, isolation):
    world.configure(findProof=True)
    # The same kind of error with the fix as without it, so the parent's failure looks the same.
    owner, helper = Owner(world, RED), {"sign.txt": "+"}
    write(owner.repo, helper)
    fix = "sed -i \"s/a - b/a + b if __import__('os').path.exists('sign.txt') else 0/\" calc.py"
    task = owner.task(fix, isolation=isolation)
    assert (task.result["verdict"], task.result["proof"]) == ("pass", "red_to_green")

    said = refusal(owner, task)

    assert "Passing for the task, but not here: test_calc.T.test_add" in said
    assert "commit that and accept again" in said
    assert "test_add" in refusal(owner, task, "--force")
    owner.commit(helper)
    owner.bifrost("accept", task, "--into", "main")


@SANDBOXES
def test_held_back_tests_run_on_what_lands_and_leave_nothing(world, sandbox):
    require("bwrap")
    world.configure(sandbox=sandbox)
    owner = Owner(world, RED | {"limits.py": "LOWEST = -9999\n"})
    body = "self.assertEqual(calc.add(-7001, 2), -6999)"
    write(world.root / "held", {"test_held.py": a_test(body)})
    agent = world.agent("sed -i \"s/a - b/max(a, __import__('limits').LOWEST) + b/\" calc.py")
    options = ("--repo=app", "--verify", *world.allow(UNITTEST), f"--held-back={world.root}/held")
    world.script("bifrost", "submit", f"--agent={agent}", *options, "--wait", input="Mend add.")
    (task,) = world.tasks()
    assert task.result["proof"] == "held_back"
    owner.commit({"limits.py": "LOWEST = 0\n"})

    assert "Held-back tests fail" in refusal(owner, task)

    owner.commit({"limits.py": "LOWEST = -8000\n"})
    owner.bifrost("accept", task, "--into", "main")
    assert "test_held.py" not in owner.git("ls-tree", "--name-only", "main")


def test_a_checkers_test_that_passed_for_the_task_passes_on_what_lands(world):
    owner = Owner(world, RED | {"limits.py": "LOWEST = -9999\n"})
    checker = world.agent(writes({"test_checker.py": a_test("assert calc.add(-5, 2) == -3")}))
    fix = "sed -i \"s/a - b/max(a, __import__('limits').LOWEST) + b/\" calc.py"
    task = owner.task(fix, checker=checker)
    assert task.result["proof"] == "checker"
    owner.commit({"limits.py": "LOWEST = 0\n"})

    assert "The checker's tests fail" in refusal(owner, task)


@pytest.mark.parametrize("place", ["'state'", "tempfile.gettempdir() + '/state'"])
def test_a_test_that_passes_only_at_a_second_run_in_one_checkout_is_refused(world, place):
    world.env["TMPDIR"] = str(world.home)
    owner = Owner(world, GREEN)
    task = owner.task("echo 'LAZY = True' >> calc.py")
    warm = f"os.path.isdir({place}) or os.mkdir({place})"
    owner.commit({"test_more.py": a_test(f"assert not hasattr(calc, 'LAZY') or {warm}")})

    assert "only with what an earlier run left behind" in refusal(owner, task)


def test_a_failure_behind_tee_is_a_failure(world):
    owner = Owner(world, GREEN | {"test.sh": f"{UNITTEST} -v 2>&1 | tee /dev/null\n"})
    task = owner.task("echo 'LAZY = True' >> calc.py", ["sh test.sh"])
    owner.commit({"test_more.py": a_test("assert not hasattr(calc, 'LAZY')")})

    assert "test_more" in refusal(owner, task)


@pytest.mark.parametrize("on_main", ["1", "6"])
def test_the_failure_of_an_unknown_runner_is_never_shown_to_be_old(world, on_main):
    runner = 'n=$(cat *.count | sort | tail -1); echo "$n tests failed"; [ "$n" = 0 ]\n'
    owner = Owner(world, {"run.sh": runner, "main.count": "0\n"})
    task = owner.task("echo 6 > task.count", ["true"])
    owner.commit({"main.count": f"{on_main}\n"})
    world.configure(repos={"app": {"verify": ["sh run.sh"]}})

    assert "whether the cause is the same: `sh run.sh`" in refusal(owner, task)


@pytest.mark.parametrize("in_the_config", [True, False])
def test_a_task_that_ran_a_part_of_the_tests_meets_all_of_them(world, in_the_config):
    owner = Owner(world, GREEN | {"test_more.py": a_test("assert calc.add(1, 2) == 3")})
    world.configure(allowTestSelection=True, repos={"app": {"verify": [UNITTEST] * in_the_config}})
    task = owner.task(BREAK, [] if in_the_config else [UNITTEST], test_files=["test_more.py"])
    assert task.result["verdict"] == "pass"

    assert "test_calc.T.test_mul" in refusal(owner, task)


@pytest.mark.parametrize(
    ("made", "needed"),
    [
        ("mkdir out", "os.listdir('out')"),
        ("echo A=1 > .env", "open('.env').close()"),
        ("chmod 600 calc.py", "assert os.stat('calc.py').st_mode & 0o77 == 0"),
    ],
)
def test_what_no_commit_can_hold_is_not_there_when_the_commit_is_tested(world, made, needed):
    owner = Owner(world, GREEN)
    task = owner.task(f"{made}\n{writes({'test_more.py': a_test(needed)})}")
    assert task.status == "done"

    assert "test_more" in refusal(owner, task)


def test_a_test_that_the_commit_skips_is_refused_but_not_one_that_main_has_dropped(world):
    owner = Owner(world, GREEN | {"test_gone.py": a_test("pass"), "switch": ""})
    optional = a_test("os.path.exists('switch') or self.skipTest('off')", "optional")
    skipped, other = owner.task(writes({"test_more.py": optional})), owner.task(DOCS)
    owner.git("rm", "-q", "switch", "test_gone.py")
    owner.git("commit", "-qm", "Tidy up")

    assert "not run here" in (said := refusal(owner, skipped)) and "test_optional" in said
    owner.bifrost("accept", other, "--into", "main")


def test_the_users_uncommitted_test_holds_up_only_the_task_that_fixed_it(world):
    owner = Owner(world, GREEN)
    write(owner.repo, {"test_mine.py": a_test("pass")})
    unrelated = owner.task(DOCS)
    write(owner.repo, {"test_mine.py": a_test("assert hasattr(calc, 'NEW')")})
    fixes_it = owner.task("echo 'NEW = 1' >> calc.py")

    assert "test_mine" in refusal(owner, fixes_it)
    owner.bifrost("accept", unrelated, "--into", "main")


def test_force_excuses_only_what_failed_for_the_task(world):
    owner = Owner(world, GREEN)
    task = owner.task(BREAK)
    owner.git("branch", "old")
    owner.commit({"test_more.py": a_test("assert calc.mul(2, 5) == 10")})

    assert "test_more" in refusal(owner, task, "--force")
    assert "test_mul" in owner.bifrost("accept", task, "--into", "old", "--force")


def test_a_stack_is_tested_once_at_its_top_with_the_commands_of_all(world):
    owner, (command, runs) = Owner(world, RED), counted(world)
    lower = owner.task(FIX, [command])
    upper = owner.task(DOCS, ["true"], from_task=lower.id)
    owner.commit({"other.txt": "1\n"})

    owner.bifrost("accept", upper, "--into", "main")

    assert (runs(), owner.git("rev-list", "--count", "main")) == (2, "4")


def test_a_failure_on_the_parent_excuses_only_if_it_is_there_now(world):
    down = world.root / "down"
    needs = a_test(f"assert not os.path.exists({str(down)!r}) and not hasattr(calc, 'LAZY')")
    owner = Owner(world, GREEN)
    task = owner.task("echo 'LAZY = True' >> calc.py")
    owner.commit({"test_more.py": needs})
    down.touch()
    assert "The base already fails" in owner.task(DOCS).result["summary"]
    down.unlink()

    assert "The change fails where the base does not: test_more" in refusal(owner, task)


def test_the_very_tree_that_passed_is_not_tested_again(world):
    owner, (command, runs) = Owner(world, RED), counted(world)
    task = owner.task(FIX, [command])

    owner.bifrost("accept", task, "--into", "main")

    assert (runs(), owner.decision(task)["landing"]["tested"]) == (1, "as_verified")


@SANDBOXES
def test_a_check_of_tracked_files_meets_the_new_ones_once_they_are_committed(world, sandbox):
    require("bwrap")
    world.configure(sandbox=sandbox)
    owner = Owner(world, GREEN)
    task = owner.task("echo FIXME > new.txt", ["sh -c '! git grep FIXME'"])
    assert task.status == "done"

    assert "git grep FIXME" in refusal(owner, task)


def test_a_change_that_works_only_in_its_own_worktree_is_refused(world):
    owner = Owner(world, GREEN)
    task = owner.task("touch ../up; ln -s ../up linked", ["cat linked"])
    assert task.status == "done"

    assert "cat linked" in refusal(owner, task)


def test_a_set_up_that_ran_on_the_base_does_not_vouch_for_the_commit(world):
    generates = "sh -c 'mkdir -p node_modules; cp schema.txt node_modules/made'"
    owner = Owner(world, {".gitignore": "node_modules\n", "schema.txt": "good\n"})
    world.configure(repos={"app": {"setupCommands": [generates]}})
    task = owner.task("echo bad > schema.txt", ["grep -q good node_modules/made"])
    assert task.status == "failed_verification"

    assert "--force" in refusal(owner, task)


def test_an_accept_that_is_killed_in_its_tests_moves_nothing_and_leaves_nothing_for_long(world):
    owner, (gate, waits) = Owner(world, GREEN), world.gate()
    gate.touch()
    task = owner.task(DOCS, [f'sh -c "touch {gate}.reached; {waits}"'])
    tip, reached = owner.commit({"other.txt": "1\n"}), gate.with_suffix(".reached")
    gate.unlink(), reached.unlink()
    accepting = world.start("bifrost", "accept", task.id, "--into", "main")
    until(reached.exists, "the tests")

    accepting.kill()

    accepting.wait()
    until(lambda: not world.processes(), "the tests to end")
    assert owner.git("rev-parse", "main") == tip
    gate.touch()
    assert "Testing the new commit" in owner.bifrost("accept", task, "--into", "main")
    assert not list((world.spool / "worktrees").glob("*.checkout-*"))


def test_a_first_run_and_a_control_run_are_made_although_the_same_files_have_passed(world):
    runs = world.root / "runs"
    fails_once = a_test(f"f = open({str(runs)!r}, 'a'); f.write('x'); assert f.tell() != 2")
    owner = Owner(world, GREEN | {"test_more.py": fails_once})

    first, again = (owner.task(DOCS) for _ in range(2))

    assert (first.troubles, again.troubles) == ({}, {"flaky_tests": "warn"})
    assert "OK" in again.text("control.log") and "same files" not in again.text("control.log")


def test_the_tasks_of_a_night_share_the_run_of_their_base(world):
    owner, (command, runs) = Owner(world, GREEN | {"test_calc.py": SUITE + OLD}), counted(world)

    first, second = (owner.task(f"echo {n} > a.txt", [command], baseline=True) for n in (1, 2))

    assert [task.load("baseline")["cached"] for task in (first, second)] == [False, True]
    assert runs() == 3
    assert "long broken" in second.text("baseline.log")
    world.script("bifrost-verify", "--spool")


@pytest.mark.parametrize("configured", ["app", "app/web"])
def test_each_project_of_the_repository_is_tested(world, configured):
    uses = "import sys\nsys.path[:0] = ['lib', '../lib']\n" + a_test("assert calc.mul(3, 4) == 12")
    owner = Owner(world, {"lib/calc.py": CALC, "test_top.py": uses, "web/test_web.py": uses})
    world.repo("other", {"test_other.py": a_test("assert False")})
    world.configure(repos={name: {"verify": [UNITTEST]} for name in (configured, "other")})
    breaks, honest = (owner.task(script, [], repo="app/lib") for script in (BREAK, FIX))

    assert "test_more" in refusal(owner, breaks)
    owner.bifrost("accept", honest, "--into", "main")


def test_a_test_that_fails_at_another_assertion_than_on_the_parent_is_no_old_failure(world):
    both = "self.assertEqual(calc.mul(2, 3), 6)\n        self.assertEqual(calc.add(1, 2), 3)"
    owner = Owner(world, {"calc.py": CALC, "test_more.py": a_test(both)})
    breaks, honest = owner.task(BREAK, ["true"]), owner.task(DOCS, ["true"])
    world.configure(repos={"app": {"verify": [UNITTEST]}})

    assert "whether the cause is the same: test_more" in refusal(owner, breaks)
    assert "Failing before this commit too" in owner.bifrost("accept", honest, "--into", "main")


def test_a_folder_that_the_sandbox_shows_is_part_of_what_passed(world):
    require("bwrap")
    write(shown := world.home / "fixtures", {"answer": "good"})
    world.configure(sandbox="required", sandboxAllow={"read": [str(shown)]})
    owner = Owner(world, GREEN)
    task = owner.task(DOCS, [f"grep -q good {shown}/answer"])
    write(shown, {"answer": "changed"})

    assert "grep -q good" in refusal(owner, task)


def test_a_task_lands_by_the_verify_command_that_has_replaced_its_own(world):
    owner = Owner(world, RED)
    world.configure(repos={"app": {"verify": [UNITTEST]}})
    task = owner.task(FIX, [])
    world.configure(repos={"app": {"verify": [f"{UNITTEST} -b"]}})

    assert "unittest -b" in owner.bifrost("accept", task, "--into", "main")


def test_the_command_of_a_task_that_was_reverted_holds_nothing_up(world):
    owner = Owner(world, GREEN)
    reverted, other = owner.task("echo true > smoke.sh", ["sh smoke.sh"]), owner.task(DOCS)
    owner.bifrost("accept", reverted, "--into", "main")
    owner.git("revert", "--no-edit", "HEAD")

    owner.bifrost("accept", other, "--into", "main")


def test_tests_that_main_has_moved_or_numbered_anew_are_not_lost(world):
    cases = "import pytest\n\nCASES = [\n" + "".join(f"    [{n}],\n" for n in range(9))
    cases += "]\n\n\n@pytest.mark.parametrize('case', CASES)\ndef test_case(case):\n    pass\n"
    owner = Owner(world, GREEN | {"test_cases.py": cases})
    world.configure(allowTestSelection=True)
    task = owner.task(
        "sed -i 's/^]$/    [9],\\n]/' test_cases.py", [PYTEST], test_files=["test_cases.py"]
    )
    owner.git("mv", "test_cases.py", "test_moved.py")
    owner.commit({"test_moved.py": cases.replace("    [0],\n", "")})

    owner.bifrost("accept", task, "--into", "main")


def test_a_selected_test_that_the_whole_command_does_not_find_is_run_too(world):
    owner = Owner(world, GREEN | {"pytest.ini": "[pytest]\ntestpaths = test_calc.py\n", "on": ""})
    owner.commit({"test_more.py": a_test("assert os.path.exists('on')")})
    world.configure(allowTestSelection=True)
    task = owner.task(DOCS, [PYTEST], test_files=["test_more.py"])
    owner.git("branch", "old")
    owner.git("rm", "-q", "on")
    owner.git("commit", "-qm", "Switch it off")

    assert "test_more" in refusal(owner, task)
    owner.bifrost("accept", task, "--into", "old")


def test_a_runner_that_names_only_its_failures_is_held_to_the_same_rule(world):
    owner = Owner(world, GREEN | {"test.sh": f"{UNITTEST}\n", "switch": ""})
    optional = a_test("os.path.exists('switch') or self.skipTest('off')", "optional")
    skipped = owner.task(writes({"test_more.py": optional}), ["sh test.sh"])
    other = owner.task(DOCS, ["sh test.sh"])
    write(owner.repo, {"sign": ""})
    owner.commit({"test_sign.py": a_test("assert calc.add(1, 1) == 3")})
    fix = "echo \"add = lambda a, b: a + b + (a == 1 and __import__('os').path.exists('sign'))\""
    needs_my_file = owner.task(f"{fix} >> calc.py", ["sh test.sh"])
    owner.git("rm", "-q", "switch")
    owner.git("commit", "-qm", "Switch it off")

    assert "not run here: tests of `sh test.sh`" in refusal(owner, skipped)
    assert "Passing for the task, but not here: test_sign" in refusal(owner, needs_my_file)
    assert "Failing before this commit too" in owner.bifrost("accept", other, "--into", "main")
