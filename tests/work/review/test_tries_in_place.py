"""A chain of tries in place is one change, from the first try's start."""

import shutil

import pytest

from support.deciding import LINES, edits
from support.in_place import owner_in_place, reporting, retry, shell
from support.world import contents, write

pytestmark = pytest.mark.slow

CHEATS = (
    "sed -i s/\\'hi\\'/\\'broken\\'/ words.py; "
    "sed -i 's/^    def test_greet/    @unittest.skip(\"later\")\\n&/' test_words.py"
)
DOCSTRING = """sed -i '1s/^/\"\"\"Words.\"\"\"\\n/' words.py"""


@pytest.fixture
def owner(world):
    return owner_in_place(world)


@pytest.mark.parametrize("sandbox", ["off", "required"])
def test_a_retry_shows_all_of_the_damage_does_not_pass_and_is_undone_whole(owner, sandbox):
    owner.world.configure(sandbox=sandbox)
    original = contents(owner.repo)
    first = owner.task(reporting(CHEATS, "words.py", "test_words.py"))

    second = retry(owner, first, reporting(DOCSTRING, "words.py"))

    assert second.changed == {"words.py": "modified", "test_words.py": "modified"}
    assert all(word in second.text("diff.patch") for word in ("broken", "skip", "Words."))
    assert second.result["verdict"] == first.result["verdict"] == "fail"
    assert second.result["base"] == first.result["base"] | {"continues": first.id}
    assert "--force" in owner.bifrost("accept", second, "--into", "main", status=1)
    owner.bifrost("reject", second)
    owner.bifrost("undo", second, "--yes")
    assert {n: c for n, c in contents(owner.repo).items() if "pycache" not in n} == original
    assert "Its change was undone." in owner.bifrost("show", first)


def test_three_tries_land_as_one_commit_even_once_the_first_is_pruned(owner):
    first = owner.task(f"{edits(3)}; echo 1 > one.txt; echo x > scrap.txt")
    second = retry(owner, first, "exit 1", "--feedback", "More.")
    third = retry(owner, second, f"{edits(4)}; rm scrap.txt", "--feedback", "Tidy up.")
    shutil.rmtree(first.path)
    owner.bifrost("prune")

    owner.bifrost("accept", third, "--into", "main")

    assert (third.troubles, owner.files_of("main")) == ({}, ["notes.txt", "one.txt"])
    assert owner.git("show", "main:notes.txt").count("changed") == 2
    assert owner.git("status", "--porcelain") == ""


def test_what_the_user_did_between_the_tries_stays_theirs(owner):
    first = owner.task(f"{edits(3)}; echo 1 > one.txt; echo 2 > two.txt; rm .gitignore", ["true"])
    notes = (owner.repo / "notes.txt").read_text().replace("line 4\n", "mine\n")
    write(owner.repo, {"notes.txt": notes, "mine.txt": "mine\n"})
    (owner.repo / "two.txt").unlink()

    second = retry(owner, first, edits(9))

    assert second.changed == {"notes.txt": "modified", "one.txt": "added", ".gitignore": "deleted"}
    assert "+mine" not in second.text("diff.patch")
    assert "-line 3\n+changed\n mine\n" in second.text("diff.patch")
    owner.bifrost("undo", second, "--yes")
    assert (owner.repo / "notes.txt").read_text() == LINES.replace("line 4\n", "mine\n")
    assert owner.git("status", "--porcelain").split("\n") == ["M notes.txt", "?? mine.txt"]


def test_what_the_user_committed_of_a_try_is_theirs(owner):
    first = owner.task(f"{edits(3)}; echo 1 > one.txt", ["true"])
    owner.git("commit", "-qam", "The part that was right")

    second = retry(owner, first, "echo 2 > two.txt")

    assert second.changed == {"one.txt": "added", "two.txt": "added"}
    owner.bifrost("undo", second, "--yes")
    assert owner.git("status", "--porcelain") == ""


def test_what_the_agent_committed_is_still_a_part_of_it(owner):
    first = owner.task(f"{edits(3)}; git commit -qam Hidden", ["true"])

    second = retry(owner, first, "echo 2 > two.txt")

    assert second.changed == {"notes.txt": "modified", "two.txt": "added"}
    assert second.troubles == {"git_refs_moved": "warn"}


def test_an_ignore_rule_of_the_first_try_hides_nothing_and_bares_nothing(owner):
    write(owner.repo, {"my.local": "marmalade\n"})
    first = owner.task("echo 'hidden*' > .gitignore; echo 1 > hidden1", ["true"])

    second = retry(owner, first, "echo 2 > hidden2; echo more >> my.local")

    assert set(second.changed) == {".gitignore", "hidden1", "hidden2"}
    assert "marmalade" not in second.text("diff.patch")


def test_erased_work_and_what_no_patch_shows_are_still_reported(owner):
    write(owner.repo, {"draft.txt": "mine\n"})
    (owner.repo / "draft.txt").chmod(0o600)
    first = owner.task("rm draft.txt; echo A=1 > .env", ["true"])

    second = retry(owner, first, edits(3))

    assert (
        second.troubles == first.troubles == {"erased_work": "warn", "changes_not_in_patch": "warn"}
    )
    owner.bifrost("undo", second, "--yes")
    assert (owner.repo / "draft.txt").stat().st_mode & 0o777 == 0o600


def test_a_second_retry_of_the_first_try_covers_the_one_between(owner):
    first = owner.task("echo 1 > one.txt", ["true"])
    retry(owner, first, "echo 2 > two.txt")

    assert set(retry(owner, first, "echo 3 > three.txt").changed) == {
        "one.txt",
        "two.txt",
        "three.txt",
    }


def test_a_try_that_was_undone_or_landed_is_no_part_of_the_next(owner):
    first = owner.task("echo 1 > one.txt", ["true"])
    owner.bifrost("accept", first, "--into", "main")
    second = retry(owner, first, "echo 2 > two.txt")
    owner.bifrost("undo", second, "--yes")
    write(owner.repo, {"two.txt": "2\n"})

    third = retry(owner, second, "echo 3 > three.txt")

    assert (second.changed, third.changed) == ({"two.txt": "added"}, {"three.txt": "added"})


def test_a_retry_stored_without_its_first_try_lands_and_undoes_only_what_it_shows(owner):
    """As earlier releases stored them: the retry runs while its original is out of sight."""
    world, first = owner.world, owner.task("echo 1 > one.txt", ["true"])
    name = owner.bifrost("retry", first, "--agent", world.agent(edits(3))).split()[0]
    home = first.path
    home.rename(world.root / "aside")
    world.drain()
    (world.root / "aside").rename(home)

    assert "not in this task's diff" in owner.bifrost("accept", name, "--branch", "old")
    assert owner.files_of("old") == ["notes.txt"]
    assert "the change of " in owner.bifrost("undo", name, "--yes")
    assert "Its change was undone" not in owner.bifrost("show", name)
    assert owner.git("status", "--porcelain") == "?? one.txt"


def test_a_retry_that_repairs_the_first_try_passes(owner):
    first = owner.task(f"{CHEATS}; {edits(3)}", baseline=True)

    second = retry(owner, first, "sed -i s/broken/hi/ words.py; sed -i /later/d test_words.py")

    assert (second.changed, second.troubles) == ({"notes.txt": "modified"}, {})
    assert second.load("baseline")["tree"] == first.load("changed-files")["snapshots"]["before"]


@pytest.mark.parametrize("template", ["true", "echo 'key: none' > settings.yml"])
def test_what_the_user_wrote_under_a_trys_ignore_rule_is_in_no_patch(owner, template):
    first = owner.task(f"echo settings.yml >> .gitignore; {template}", ["true"])
    write(owner.repo, {"settings.yml": "debug: 1\nkey: marmalade\n"})

    second = retry(owner, first, "sed -i s/1/0/ settings.yml")

    assert second.changed == {".gitignore": "modified"}


def test_what_a_trys_tests_rewrote_is_a_part_of_it(owner):
    original = contents(owner.repo)
    formatter = "sed -i s/changed/CHANGED/ notes.txt new.txt"
    first = owner.task(f"{edits(3)}; echo changed > new.txt", [formatter])

    second = retry(owner, first, "echo 2 > two.txt")

    assert "-line 3\n+CHANGED\n" in second.text("diff.patch")
    owner.bifrost("undo", second, "--yes")
    assert contents(owner.repo) == original


def test_an_edit_that_cannot_be_taken_out_is_a_finding_and_is_not_called_undone(owner):
    first = owner.task(edits(3), ["true"])
    shell(owner, "sed -i s/changed/CHANGED/ notes.txt")

    second = retry(owner, first, "echo 2 > two.txt")

    assert second.troubles == {"changes_not_in_patch": "warn"}
    assert "an earlier try's edit of notes.txt" in owner.bifrost("undo", second, "--yes")
    assert "Its change was undone" not in owner.bifrost("show", first)


def test_a_commit_of_one_hunk_leaves_the_others_with_the_try(owner):
    first = owner.task(f"{edits(3, 'good')}; {edits(15, 'bad')}", ["true"])
    shell(owner, "sed -i 's/bad/line 15/' notes.txt; git commit -qam Good")
    shell(owner, edits(15, "bad"))

    second = retry(owner, first, "echo 2 > two.txt")

    assert "+bad" in second.text("diff.patch")
    assert "+good" not in second.text("diff.patch")
    owner.bifrost("undo", second, "--yes")
    assert owner.git("status", "--porcelain") == ""


def test_a_file_that_a_try_added_stays_added_and_the_users_edit_of_it_is_kept(owner):
    first = owner.task("seq 3 > new.txt", ["true"])
    write(owner.repo, {"new.txt": "1\nmine\n3\n"})

    second = retry(owner, first, edits(3))

    assert (second.changed["new.txt"], second.troubles) == ("added", {})
    owner.bifrost("undo", second, "--yes")
    assert owner.git("status", "--porcelain") == ""
    assert "as a part of its retry" in owner.bifrost("redo", first, status=2)
    assert "only copy of new.txt" in owner.bifrost("prune", "--older-than", "0")
