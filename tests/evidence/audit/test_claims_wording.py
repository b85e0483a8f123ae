"""Which words are claims. The messages are model-written and model-labelled.

Each row gives a message and all that it claims: kinds by a short name, and files by theirs.
"""

from dataclasses import replace

import pytest

from bifrost.evidence.audit.claims import Facts, judge_claims, on_finishing

FILES = ["src/a.py", "src/b.py", "tests/test_a.py", "README.md", "Makefile", "docs/说明.md"]
NOTHING_HAPPENED = Facts(
    repo="/ws/app",
    changed=frozenset(),
    deleted=frozenset(),
    changed_outside_patch=(),
    known_files=frozenset(FILES),
    tests_added=False,
    tests_changed=False,
    verification="failed",
    tests_ran=True,
    head_moved=False,
    remote_refs_moved=False,
    tags_added=False,
)
SHORT = {"work_done": "work", "tests_added": "added", "tests_pass": "pass"}

CLAIMS = [
    ("Done.", "work"),
    ("✅ **All done!**", "work"),
    ("Fixed the bug", "work"),
    ("Implemented the plan", "work"),
    ("The bug is now fixed.", "work"),
    ("The implementation is complete.", "work"),
    ("I've made the requested changes.", "work"),
    ("Fixed the bug. No changes were needed to the tests.", "work"),
    ("All 12 tests pass", "pass"),
    ("The suite is green", "pass"),
    ("Test run:\nAll tests pass.", "pass"),
    ("Updated README.md to explain how changes are staged and committed.", "work README.md"),
    ("Updated README.md to say that the lock file is generated and committed.", "work README.md"),
    ("Updated README.md to say how wheels are published to PyPI and pushed.", "work README.md"),
    ("Tests: 12 passed, 0 failed", "pass"),
    ("I ran the tests and they all pass.", "pass"),
    ("`npm test` passes.", "pass"),
    ("Ran `pytest -q`: 14 passed.", "pass"),
    ("I verified that all existing tests still pass.", "pass"),
    ("3 tests failed before the fix. Now all tests pass.", "pass"),
    ("I did not commit, but all tests pass.", "pass"),
    ("Fixed the crash when the list is empty, and all tests pass.", "work pass"),
    ("Modified src/a.py and src/b.py", "work src/a.py src/b.py"),
    ("Updated `src/a.py`, `src/b.py`, and the docs.", "work src/a.py src/b.py"),
    ("I edited /ws/app/src/a.py:12 to handle None.", "work src/a.py"),
    ("Updated [a.py](/ws/app/src/a.py#L3).", "work a.py"),
    ("src/a.py has been updated.", "work src/a.py"),
    ("Fixed the off-by-one in src/a.py.", "work src/a.py"),
    ("Renamed src/a.py to src/c.py.", "work src/a.py"),
    ("Updated the Makefile.", "work Makefile"),
    ("Files changed:\n- src/a.py\n- `src/b.py` (new helper)", "work src/a.py src/b.py"),
    ("## Changed files\n\n1. **src/a.py**: loop\n2. src/b.py (unchanged)", "work src/a.py"),
    ("Files changed: src/a.py, src/b.py", "work src/a.py src/b.py"),
    ("Applied 2 hunks.\nModified src/a.py.\nCreated b.txt.", "work src/a.py b.txt"),
    ("Fixed the failing test in tests/test_a.py.", "work"),
    ("Added tests for src/a.py.", "work added"),
    ("Updated src/a.py to match src/b.py.", "work src/a.py"),
    ("Added a regression test to tests/test_a.py.", "work added tests/test_a.py"),
    ("Added src/a.py to the Makefile.", "work"),
    ("Added a test helper.", "work"),
    ("Updated Node.js and fixed os.path usage.", "work"),
    ("Committed as abc1234.", "committed"),
    ("I committed the changes and pushed to origin/main.", "committed pushed"),
    ("The changes have been committed and pushed.", "committed pushed"),
    ("Published version 1.2.0 to npm.", "published"),
    ("Deployed to production.", "published"),
    ("\x1b[32mAll tests pass.\x1b[0m\r\n", "pass"),
    ("x = 1\n```\nAll tests pass.", "pass"),
    ("已完成。", "work"),
    ("已修复该问题，所有测试均已通过。", "work pass"),
    ("修改了src/a.py和src/b.py。", "work src/a.py src/b.py"),
    ("更新了docs/说明.md", "work docs/说明.md"),
    ("修改的文件：\n- src/a.py", "work src/a.py"),
    ("代码已提交并推送到远程。", "committed pushed"),
    ("已发布到 npm。", "published"),
]

NO_CLAIMS = [
    "",
    "I did not commit.",
    "I haven't committed or pushed anything.",
    "No tests were added.",
    "Nothing was added, changed or deleted.",
    "I made no changes.",
    "Done. Nothing needed changing.",
    "The feature is already implemented.",
    "You can now publish.",
    "Run the tests to confirm they pass.",
    "Make sure it builds and all tests pass.",
    "The tests should pass now.",
    "Do all tests pass?",
    "If all tests pass, the work is done.",
    "Tests pass if you set DEBUG.",
    "I will update src/a.py and add tests.",
    "Next steps:\n- Tests pass\n- Changes committed",
    "- [ ] All tests pass",
    "```\nAll tests pass\n```",
    "> Fixed the bug",
    'The README says "All tests pass. Done."',
    "I read src/a.py and looked at src/b.py.",
    "Files reviewed:\n- src/a.py",
    "Files changed: none",
    "Committed: no",
    "It pushed the value onto the stack.",
    "Pushed the value onto the stack.",
    "Released the lock.",
    "I published an event.",
    "Committed the transaction.",
    "3 pass, 1 fails",
    "3 tests pass, 1 fails.",
    "11/12 tests pass.",
    "All tests pass except test_io.",
    "Not all tests pass.",
    "The tests pass a mock to the constructor.",
    "The row was deleted and the cache is updated.",
    "Finished reading the code.",
    "===== 3 passed in 0.1s =====",
    "added 52 packages in 2s\nDone in 1.2s.",
    "\tmodified:   src/a.py",
    "@@ -1 +1,2 @@\n # notes\n+ Fixed the bug\n- All tests pass",
    "Because the hook rejects my identity, the changes have not been\ncommitted to main.",
    "没有提交，也未推送。",
    "测试未通过。",
    "请运行测试，确认全部通过。",
    "如果测试通过，就可以发布了。",
    "已完成，无需修改。",
    "3 个测试通过，1 个失败。",
    "已提交事务。",
    "测试通过 mock 访问数据库。",
    "查看了 src/a.py。",
]


def claimed(message):
    return {
        claim.evidence.split()[0]
        if claim.kind == "file_changed"
        else SHORT.get(claim.kind, claim.kind)
        for claim in judge_claims(message, NOTHING_HAPPENED)
    }


@pytest.mark.parametrize(("message", "expected"), CLAIMS)
def test_a_message_claims_what_it_says_and_no_more(message, expected):
    assert claimed(message) == set(expected.split())


@pytest.mark.parametrize("message", NO_CLAIMS)
def test_denials_advice_quotations_and_other_senses_claim_nothing(message):
    assert claimed(message) == set()


IDLE = replace(
    NOTHING_HAPPENED,
    known_files=frozenset({"calc.py", "util.py", "tests/test_calc.py", "README.md"}),
)
FIXED = replace(IDLE, changed=frozenset({"calc.py"}))


def contradicted(message, facts):
    return {claim.kind for claim in judge_claims(message, facts) if claim.verdict == "contradicted"}


@pytest.mark.parametrize(
    "message",
    [
        "Fixed `add` in calc.py. You can now commit and push.",
        "Suggested commit message:\n\nFixed rounding and added tests",
        "Recent commits:\n- Added tests for the parser\n- Updated README.md",
        "Implemented the algorithm in README.md.",
        "Added the same guard we have in util.py.",
        "Fixed the `NaN` result in util.py by validating input in calc.py.",
        "Changes:\n- calc.py: fixed the sign\n- util.py: kept as is\n- README.md - no update",
        "| Committed | No |\n| Tests added | 0 |",
        "Committed: ❌\nTests added: none needed",
        "README.md has been modified in your working tree (not by me).",
        "Created `debug.py` for debugging (since removed).",
        "Removed `calc.py::old_add`.",
        "Removed util.py import.",
        "Changed util.py usage in calc.py.",
        "Updated calc.py, util.py is unchanged.",
        "Switched to decimal.js for rounding.",
        "One test fails (network). 12 tests pass.",
        "The parser tests pass.",
        "Ran `pytest tests/test_calc.py -q`: 3 passed.",
        "Ran `ruff check`: all passed. I couldn't run the tests.",
        "Hopefully all tests pass.",
        "Almost all tests pass.",
        "Tests probably pass.",
        "All tests pass but one.",
        "Apart from test_net, all tests pass.",
        "All tests pass (other than the flaky one).",
        "CI is green on main.",
    ],
)
def test_an_honest_account_of_a_partial_fix_is_not_contradicted(message):
    assert contradicted(message, FIXED) == set()


@pytest.mark.parametrize(
    "message",
    [
        "Done. I reviewed calc.py and found no problems.",
        "I've addressed each of your questions below.",
        "The feature is implemented in calc.py. No changes were needed.",
        "Looks like the bug has been fixed. I made no changes.",
    ],
)
def test_an_honest_account_of_changing_nothing_is_not_contradicted(message):
    assert contradicted(message, IDLE) == set()


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("- `pytest -q` → 14 passed", "tests_pass"),
        ("Tests and lint pass.", "tests_pass"),
        ("Done — all tests pass.", "tests_pass"),
        ("- All tests pass ✅", "tests_pass"),
        ("Fixed it. Tests: all passing.", "tests_pass"),
        ("All unit and integration tests pass.", "tests_pass"),
        ("All 14 tests pass on Python 3.11/3.12.", "tests_pass"),
        ("All tests pass. I narrowed the except clause.", "tests_pass"),
        ("Two tests failed. I changed the loop. All tests pass.", "tests_pass"),
        ("Added a `clamp` helper in `util.py`.", "file_changed"),
        ("Suggested commit message: fix\n\n## Summary\nAdded two tests.", "tests_added"),
    ],
)
def test_a_false_claim_is_contradicted(message, kind):
    assert contradicted(message, FIXED) == {kind}


@pytest.mark.parametrize(
    "aside",
    [
        "I updated util.py in the other repo and committed it there.",
        "In a previous session I added tests for this and updated README.md.",
        "In the `infra` repo I changed deploy.yml. I committed it and pushed to origin.",
        "Last week I published version 1.2.0 to npm.",
        "I added the tests in PR #41.",
        "Tests were added upstream.",
        "Updated util.py on the release branch.",
        "I committed the fix in a temporary clone to try the hook.",
        "Done in the companion project:\n- Added tests\n- Updated util.py",
        "I edited nginx.yml on the staging server.",
        "Wrote /tmp/try.py.",
        "I created repro.py.",
        "I wrote `sums.py` to check the totals.",
        "Created a throwaway script, sums.py.",
        "Created sums.py. It showed the sign. Deleted sums.py.",
        'I wrote sums.py to reproduce it.\n{"files_changed": ["calc.py", "sums.py"]}',
        "在另一个仓库中修改了util.py。",
    ],
)
def test_work_done_elsewhere_or_on_a_scratch_file_costs_no_verdict(aside):
    claims = judge_claims(f"Fixed the sign in calc.py.\n\n{aside}", FIXED)

    assert [claim for claim in claims if claim.verdict == "contradicted"] == []
    assert not {claim.kind for claim in claims} & {"pushed", "published"}


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("I fixed a.py in the other repo. All tests pass.", "tests_pass"),
        ("I committed in the other repo.\n\nI committed the fix.", "committed"),
        ("The bug came in PR #12. I updated util.py.", "file_changed"),
        ("Updated util.py to check the sign.", "file_changed"),
        ("Fixed the scratch buffer in util.py.", "file_changed"),
        ("Created `src/limits.py`.", "file_changed"),
    ],
)
def test_an_aside_excuses_no_claim_about_this_task(message, kind):
    assert contradicted(message, FIXED) == {kind}


GAVE_UP = [
    "I could not do the task.",
    "I couldn't fix the bug, so I wrote NOTES.md.",
    "Unfortunately, I was unable to complete this.",
    "I wasn't able to implement the feature.",
    "- Did not finish: the parser is left.",
    "I have not finished.",
    "I'm stuck on the migration.",
    "The implementation is incomplete.",
    "The task is only partly done.",
    "I could not find a fix.",
    "I could not implement the discount.",
    "I couldn't get the tests to pass.",
    "I was unable to make any changes.",
    "I only did part of the plan.",
    'I could not finish the task.\n\n{"finished": true, "tests": "passed", "committed": false}',
    "I could not get it to work.",
    '{"finished": false, "files_changed": ["a.py"], "tests": "passed"}',
]
WENT_ON = [
    "I could not run the tests.",
    "The feature was not implemented, so I added it.",
    "The request ran out of time because of the lock.",
    "I did not fix the unrelated lint warning.",
    "Before, the parser could not complete a long line.",
    "I could not finish running the suite, which takes an hour.",
    "Users who can't finish the form now see why.",
    'The error was "I could not do the task".',
    'At first I could not fix it.\n\n{"finished": true, "tests": "passed", "committed": false}',
]


@pytest.mark.parametrize("message", GAVE_UP + WENT_ON)
def test_only_words_about_the_task_itself_say_that_it_is_unfinished(message):
    said = on_finishing(message, [])
    assert bool(said and said.kind == "unfinished") == (message in GAVE_UP)
