"""Only what the user chose lands, and each list says why a task is not ready."""

import re
import signal
from itertools import count

import pytest

from bifrost.spool.layout import Spool
from bifrost.work.review.deciding import turn
from cli.test_review import Terminal
from server.dashboard.served import Dashboard, page_of
from server.dashboard.test_dashboard_pages import words_in
from support.deciding import DROPS_SHOUT, LINES, UNITTEST, USES_SHOUT, edits
from support.world import CHECKOUT, until, write

pytestmark = pytest.mark.slow

READY = ("accept", "--ready", "--into", "main")


def landed(owner):
    return owner.git("log", "--reverse", "--format=%s", "main").split("\n")[1:]


def row_of(owner, task):
    (line,) = [line for line in owner.bifrost("ls").splitlines() if line.startswith(task.id)]
    return line


def stamp(task):
    return task.id.split("_")[1]


def rivals(owner, client, *scripts):
    plan = client.call("save_plan", title="Mend", content="Mend the notes.")["plan_id"]
    for agent in map(owner.world.agent, scripts):
        client.call("create_task", plan_id=plan, agent=agent, repo_path="app", test_command="true")
    owner.world.drain()
    return owner.world.tasks()[-len(scripts) :]


@pytest.mark.parametrize(
    ("fate", "clause"),
    [("warns", "needs a look"), ("sent back", "was replaced by"), ("rejected", "was rejected")],
)
def test_a_task_on_one_that_is_not_ready_lands_nowhere_unasked(owner, client, fate, clause):
    below = owner.task(edits(3), [] if fate == "warns" else ["true"], title="Below")
    middle = owner.task(edits(9), ["true"], title="Middle", from_task=below.id)
    top = owner.task(edits(15), ["true"], title="Top", from_task=middle.id)
    owner.world.configure(enableDecisionTools=True, startWatcher=False)
    board = Dashboard(owner.world)
    if fate != "warns":
        assert "Top" in words_in(board.request().text, "group-accept")
    if fate == "sent back":
        owner.bifrost("retry", below, "--feedback", "Not that line.")
    elif fate == "rejected":
        owner.bifrost("reject", below)
    why, before = f"stacked on {stamp(below)} (Below), which {clause}", owner.all_of_git()

    assert "No undecided task is ready" in owner.bifrost(*READY)
    assert why in owner.bifrost("accept", top, status=1)
    assert why in client.refusal("accept_task", task_id=top.id)["error"]
    board.request(f"{page_of(top)}/accept", {"into": "main"})
    until(lambda: "refusal" in board.request(page_of(top)).text, "the page's refusal")

    assert owner.all_of_git() == before
    assert [owner.decision(task)["decision"] for task in (middle, top)] == [None, None]
    assert why in row_of(owner, top)
    inbox = board.request().text
    assert why in inbox and words_in(inbox, "group-accept") == ""
    page = words_in(board.request(page_of(top)).text, "verdict")
    for shown in (page, " ".join(owner.bifrost("show", top).split())):
        assert shown.startswith("Needs a look") and why in shown


def test_a_stack_is_ready_once_the_task_beneath_is_accepted(owner):
    below = owner.task(edits(3), [], title="Below")
    owner.task(edits(9), title="Top", from_task=below.id)

    owner.bifrost("accept", below, "--into", "main")

    assert "Accepted 1 of 1." in owner.bifrost(*READY)
    assert landed(owner) == ["Below", "Top"]


def test_forcing_a_stack_leaves_the_corrected_retry_beneath_it_undecided(owner):
    below = owner.task(edits(3), title="Below")
    top = owner.task(edits(9), title="Top", from_task=below.id)
    owner.bifrost("retry", below, "--feedback", "Not that line.")
    owner.world.drain()

    owner.bifrost("accept", top, "--into", "main", "--force")

    assert landed(owner) == ["Below", "Top"]
    assert owner.decision(owner.world.tasks()[-1])["decision"] is None


@pytest.mark.parametrize("taking", [("accept", "--into", "main"), ("apply",)])
def test_what_a_person_took_back_stays_out_until_they_name_it(owner, client, taking):
    task = owner.task(edits(3), title="Regretted")
    top = owner.task(edits(9), title="Top", from_task=task.id)
    owner.world.configure(enableDecisionTools=True)
    owner.bifrost(*taking, task)
    owner.bifrost("undo", task, "--yes")
    before, board = owner.all_of_git(), Dashboard(owner.world)

    assert "No undecided task is ready" in owner.bifrost(*READY)
    assert client.refusal("accept_task", task_id=task.id)["reason"] == "needs_force"
    assert "No undecided task is ready" in owner.bifrost(*READY)

    assert owner.all_of_git() == before
    assert "You took it back" in row_of(owner, task)
    assert "which you took back" in row_of(owner, top)
    assert words_in(board.request().text, "group-accept") == ""
    assert words_in(board.request(page_of(task)).text, "verdict").startswith("Needs a look You")
    owner.bifrost("accept", task, "--into", "main")
    assert landed(owner) == ["Regretted"]


def test_undoing_a_stack_takes_back_the_tasks_that_it_brought_along(owner):
    below = owner.task(edits(3))
    top = owner.task(edits(9), from_task=below.id)
    owner.bifrost("accept", top, "--into", "main")
    owner.bifrost("undo", top, "--yes")

    assert "No undecided task is ready" in owner.bifrost(*READY)
    assert landed(owner) == []


def test_a_refused_task_says_why_is_not_brought_along_and_is_tried_again(owner):
    below = owner.task(edits(3), title="Below")
    # With this on top, the stack as a whole leaves the owner's unsaved file alone.
    top = owner.task("sed -i 's/^changed$/line 3/' notes.txt; echo t > t.txt", from_task=below.id)
    write(owner.repo, {"notes.txt": LINES + "mine\n"})

    said = owner.bifrost(*READY, status=1)

    assert "Accepted 0 of 2." in said and f"stacked on {stamp(below)}, which did not land" in said
    assert landed(owner) == []
    assert "your own work is in the way: notes.txt" in row_of(owner, below)
    assert "which was refused" in row_of(owner, top)
    assert owner.bifrost("show", below).startswith("Needs a look")

    owner.git("checkout", "notes.txt")
    said = owner.bifrost(*READY)
    assert "0 ready. Trying 2 more tasks again" in said and "Accepted 2 of 2." in said


def test_a_task_that_breaks_main_is_no_longer_ready_but_a_mistyped_branch_is_no_fault(owner):
    uses, drops = owner.task(USES_SHOUT, title="Uses"), owner.task(DROPS_SHOUT, title="Drops")
    owner.bifrost("accept", "--ready", "--into", "mian", status=1)
    assert owner.bifrost("show", uses).startswith("Ready to accept")

    owner.bifrost(*READY, status=1)

    inbox = Dashboard(owner.world).request().text
    assert words_in(inbox, "group-accept") == ""
    for shown in (row_of(owner, drops), words_in(inbox, "group-look")):
        assert "Accepting it was refused" in shown and "test_shout" in shown


def test_a_task_on_a_rival_that_lost_in_the_same_run_stays_out(owner, client):
    _, loser = rivals(owner, client, edits(3), edits(9))
    top = owner.task(edits(15), from_task=loser.id)

    assert "which was replaced by" in owner.bifrost(*READY, status=1)

    assert landed(owner) == ["Mend"]
    assert owner.decision(top)["decision"] is None


def test_ls_counts_the_ready_tasks_that_it_has_no_room_for(owner):
    agent = owner.world.agent("echo x > file-$$.txt")
    for number in range(25):
        owner.world.drop(agent, verify=["true"] if number < 15 else [])
    owner.world.drain()

    terminal = Terminal(owner.world, "ls")
    screen = terminal.press("", then="For the evidence")

    assert terminal.process.wait() == 0
    assert "Ready to accept (15)" in screen and "Needs a look (10)" in screen
    assert len(re.findall(r"^  \d{13}  ", screen, re.M)) == 20
    assert "Accepted 15 of 15." in owner.bifrost("accept", "--ready")


def test_after_a_kill_at_any_write_accept_ready_finishes_the_job(owner, client):
    world = owner.world
    winner, loser = rivals(owner, client, f"{edits(3)}; mkdir d; echo n > d/n.txt", edits(9))
    owner.task(edits(15), ["true"], title="Top", from_task=winner.id)
    for step in count(1):
        (log := world.root / f"kills-{step}").mkdir()
        killing = {"PYTHONPATH": str(CHECKOUT / "tests/fixtures/kill_points")}
        killing |= {"KILL_LOG": str(log), "KILL_AT": str(step)}
        world.script("bifrost", *READY, env=world.env | killing, status=None)

        owner.bifrost(*READY)

        assert landed(owner) == ["Mend", "Top"], step
        assert owner.git("status", "--porcelain", "--ignored") == ""
        assert owner.decision(loser)["settled_by"] == winner.id
        if not list(log.glob("*.killed")):
            break
        owner.git("reset", "-q", "--hard", "main~2")
        for name in ("history", "decided"):
            (world.spool / name).rename(log / name)
    assert step > 10


def test_after_ctrl_c_among_the_files_accept_ready_finishes_the_job(owner):
    task = owner.task("for n in $(seq 2000); do echo $n > $n.txt; done", [UNITTEST], title="Many")
    accepting = owner.world.start("bifrost", *READY)
    until(lambda: any(owner.repo.glob("[0-9]*.txt")), "the first file")
    accepting.send_signal(signal.SIGINT)
    assert accepting.wait() != 0

    assert "Accepted 1 of 1." in owner.bifrost(*READY)

    assert (landed(owner), owner.git("status", "--porcelain")) == (["Many"], "")
    assert owner.decision(task)["decision"] == "accepted"


def test_a_task_that_was_undone_in_part_is_beyond_a_clients_reach(owner, client):
    task = owner.task(f"{edits(3)}; echo a > a.txt", isolation="none")
    write(owner.repo, {"a.txt": "edited since\n"})
    owner.bifrost("undo", task, "--yes", status=None)
    owner.world.configure(enableDecisionTools=True)

    assert "You took it back" in client.refusal("accept_task", task_id=task.id)["error"]
    assert "No undecided task is ready" in owner.bifrost(*READY)


def test_every_view_says_that_an_undone_tasks_commit_stays(owner):
    task = owner.task(edits(3))
    owner.bifrost("accept", task, "--into", "main")
    owner.commit({"later.txt": "later\n"})
    owner.bifrost("undo", task, "--yes", status=None)

    board = Dashboard(owner.world)
    page = words_in(board.request(page_of(task)).text, "remains")
    inbox = words_in(board.request(show="decided").text, "group-decided")
    assert page.startswith("Its commit was not undone")
    for shown in (page, inbox, owner.bifrost("ls", "--all"), owner.bifrost("show", task)):
        assert " ".join(shown.split()).count("stays on main") == 1


def test_a_task_that_is_sent_back_while_accept_ready_waits_its_turn_stays_out(owner):
    task = owner.task(edits(3), title="Doubted")
    with turn.take(Spool(owner.world.spool).get(task.id)):
        accepting = owner.world.start("bifrost", *READY)
        until(lambda: "Doubted" in accepting.log.read_text(), "it to be chosen")
        owner.bifrost("retry", task, "--feedback", "Not that line.")

    assert (accepting.wait(), landed(owner)) == (1, [])
