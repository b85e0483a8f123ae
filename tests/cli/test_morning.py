"""The morning in a terminal: the night at a glance, questions, follow-ups and bulk decisions."""

import json

import pytest

from bifrost.work.review.questions import asked_in
from cli import cases
from support.deciding import Owner, edits
from support.world import Task, write
from work.queue.test_night import as_claude

slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("message", "asked"),
    [
        ("I fixed it. Should I drop `v1`? It is unused.", "Should I drop `v1`?"),
        ("Two things:\n- **Keep the cache?**\n- Or not?", "**Keep the cache?** Or not?"),
        ("Please confirm the rate.", "Please confirm the rate."),
        ("改好了。要删除旧接口吗\uff1f", "要删除旧接口吗\uff1f"),
        ("```js\nconst a = isSet?\n  1 : 2\n```\nDone.", None),
        ("It is `a ? b : c`, at /cart?id=1 now. Use `x?`.", None),
        ("## What changed?\nThe total.", None),
    ],
)
def test_a_question_is_told_from_the_rest_of_the_closing_words(message, asked):
    assert asked_in(message) == asked


@slow
def test_the_night_and_the_agents_question_come_first(world, on_a_terminal):
    owner, question = Owner(world), "Should the old name stay?"
    asks = owner.task(as_claude(world, "asks", edits(1), result=f"I renamed it. {question}"))
    owner.task(as_claude(world, "unpriced", "echo x > words.py", total_cost_usd=None))

    night = (
        "2 undecided tasks: 1 ready to accept, 1 needs you. The agent has a question in 1. "
        "Cost: 2,000 tokens and $0.75, without the price of 1 task."
    )
    piped = world.script("bifrost", "ls", "-n", "1")
    assert (piped.stderr, len(piped.stdout.splitlines())) == (f"{night}\n", 2)
    screen = on_a_terminal(world, "ls")
    assert night in screen.splitlines()[0] and question in screen
    shown = owner.bifrost("show", asks)
    assert shown.startswith(f"The agent asks: {question}") and "I renamed it." in shown
    summary = json.loads(owner.bifrost("show", asks, "--json"))["summary"]
    assert summary.startswith(f'The agent asks: "{question}"')

    owner.bifrost("retry", asks, "--feedback", "No.", "--agent", "patch")
    assert "1 waiting. Cost: 2,000 tokens and $0.75" in owner.bifrost("ls")


@slow
@pytest.mark.parametrize("isolation", ["worktree", "none"])
def test_a_follow_up_shows_what_changed_since_the_last_try(world, isolation):
    owner = Owner(world)
    first = owner.task(edits(1, "first"), isolation=isolation)
    assert "no earlier try" in owner.bifrost("diff", first, "--since-last", status=2)
    write(owner.repo, {"mine.txt": "Saved between the tries.\n"})
    agent = world.agent(edits(19, cases.SECRET))
    owner.bifrost("retry", first, "--feedback", "More.", "--agent", agent)
    world.drain()

    step = owner.bifrost("diff", "last", "--since-last").splitlines()

    assert [line for line in step if line[0] in "+-"][2:] == ["-line 19", "+[REDACTED]"]
    since, whole = owner.bifrost("diff", "last", "--findings").split("The whole change")
    assert "+first" in whole and "+first" not in since and "-line 19" in since


@slow
def test_accept_ready_is_previewed_and_narrowed_and_reject_takes_several(world):
    owner = Owner(world)
    world.configure(findProof=True)
    world.repo("shop", cases.PRICES)
    owner.task(cases.FIXES, repo="shop", title="Proven")
    plain = owner.task(edits(1), title="Plain")
    below = owner.task("echo '# Cents.' >> prices.py", repo="shop", verify=["true"], title="Below")
    above = owner.task(cases.FIXES, repo="shop", from_task=below.id, title="Above")
    before = owner.all_of_git()

    def listed(*words):
        lines = owner.bifrost("accept", "--ready", *words).splitlines()
        return [line.split()[1] for line in lines if line[:13].isdigit()]

    assert listed("--dry-run") == ["Proven", "Plain", "Below", "Above"]
    assert listed("--dry-run", "--repo", "app") == ["Plain"]
    assert listed("--dry-run", "--proven") == ["Proven"]
    assert (owner.all_of_git(), [*world.spool.glob("history/*/*")]) == (before, [])
    assert "no folder" in owner.bifrost("accept", "--ready", "--repo", "shpo", status=2)
    assert "go with --ready" in owner.bifrost("accept", plain, "--dry-run", status=2)
    assert listed("--proven", "--repo", "shop") == ["Proven"]

    owner.bifrost("reject", plain, "nothing-like-it", status=2)
    assert owner.decision(plain)["decision"] is None
    owner.bifrost("reject", plain, below, above, "--reason", "No.")
    assert {owner.decision(task)["reason"] for task in (plain, below, above)} == {"No."}


OPTIONS, BODY = "verify: true\nheld-back: held\n", "Say hello.\n```sh\nls\n```\n"


@pytest.fixture
def submit(world):
    world.repo()
    world.agent("true", "coder")
    write(world.root, {"held/test_it.py": "def test_it():\n    pass\n"})

    def run(text, *words, status=0):
        write(world.root, {"plan.md": text})
        asked = ("submit", "plan.md", "--repo", "app", "--agent", "coder", *words)
        done = world.script("bifrost", *asked, status=status)
        return done.stderr if status else Task(world, done.stdout.strip())

    return run


@slow
def test_front_matter_is_read_alone_under_the_heading_and_in_a_chats_fence(world, submit):
    world.allow("pytest")
    options = OPTIONS.replace("true", "pytest")
    top = f"---\n{options}---\n"
    for text in (
        f"{top}# Greet\n{BODY}",
        f"# Greet\n\n{top}\n{BODY}",
        f"# Greet\n\n{top}\n{BODY}".replace("\n", "\r\n"),
        f"````markdown\n{top}# Greet\n{BODY}````\n",
        f"```markdown\n# Greet\n{top}{BODY}```\n",
        f"```yaml\n{top}```\n# Greet\n{BODY}",
        f"# Greet\n```yaml\n{options}```\n{BODY}",
    ):
        task = submit(text)
        asked, content = task.load("task"), task.load("plan")["content"]
        assert (asked["title"], [*asked["held_back_tests"]]) == ("Greet", ["test_it.py"]), text
        assert content.replace("\r", "").strip() == BODY.strip()


@slow
def test_front_matter_that_cannot_be_read_is_refused_and_other_kinds_stay_text(world, submit):
    for text, cause in {
        f"Here is your plan:\n\n```md\n---\n{OPTIONS}---\n{BODY}": "plan.md:4: This looks like",
        f"---\nverfy: true\n---\n{BODY}": "Did you mean 'verify'?",
        f"---\nverify: [true\n---\n{BODY}": "not YAML",
    }.items():
        assert cause in submit(text, status=2)
    assert world.tasks() == []

    for text in ("---\ntitle: Post\nlayout: wide\n---\nDo it.", "Use:\n```yaml\nport: 1\n```"):
        assert submit(text).load("plan")["content"] == text
    assert OPTIONS in submit(f"---\n---\nSee:\n---\n{OPTIONS}---\n").load("plan")["content"]
    for title in ("Fix issue #12 in the cart", "#12: fix it", "Cart: fix it"):
        asked = submit(f"---\ntitle: {title}\nagent: patch\n---\n{BODY}").load("task")
        assert (asked["title"], asked["agent"]) == (title, "coder")


def test_a_huge_title_and_a_huge_env_file_are_refused_with_the_limit(world, submit):
    assert "the limit is 500" in submit(BODY, "--title", "x" * 5000, status=2)
    with world.config.with_name(".env").open("wb") as file:
        file.truncate(4 << 30)
    assert "limit of 1,000,000 bytes" in submit(BODY, status=2)
    assert "limit of 1,000,000 bytes" in world.script("bifrost", "doctor", status=None).stdout
