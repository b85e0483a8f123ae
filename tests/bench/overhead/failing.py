"""Ten times the failing tests, for each way in which the verifier meets them."""

import resource

from bench.overhead.measuring import Row, new_world
from support.calc import UNITTEST


def _suite(count):
    tests = (f"    def test_{n}(s): s.assertEqual(f(), 1)\n" for n in range(count))
    return f"import unittest\nfrom code_ import f\nclass T(unittest.TestCase):\n{''.join(tests)}"


def _processor_time(count, before, after, is_held_back):
    with new_world(findProof=True, heldBackTests=True, sandbox="required") as world:
        tests = {"test_many.py": _suite(count)}
        visible = {"test_one.py": _suite(1).replace("f(), 1", "1, 1")} if is_held_back else tests
        world.repo(files={"code_.py": f"def f(): return {before}\n", **visible})
        options = {"held_back_tests": tests} if is_held_back else {}
        began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        task = world.run(
            f"echo 'def f(): return {after}' > code_.py",
            verify=[UNITTEST],
            isolation="worktree",
            **options,
        )
        assert task.status == ("done" if after == 1 else "failed_verification"), task.result
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - began


def rows(few=400):
    """The time of a task with one such test is taken off, since it would hide the growth."""
    for kind, *case in (
        ("broken by the task", 1, 2, False),
        ("failing already", 2, 3, False),
        ("fixed", 2, 1, False),
        ("held back", 1, 2, True),
    ):
        one, some, many = (_processor_time(count, *case) for count in (1, few, 10 * few))
        growth = (many - one) / (some - one)
        ours = f"{many:.1f} s, {many / some:.1f}x; {growth:.0f}x beyond the first test"
        work = f"Processor time with {10 * few:,} tests {kind}, against {few}"
        yield Row(work, ours, f"{some:.1f} s", "10x", many <= 10 * some)
