"""What a review discloses, and that the preview says so beforehand."""

import pytest

from support.world import contents, git, until, write
from work.consult.tools import PLANTED, leaked, planted

CHANGED = [".github/workflows/ci.yml", "edited.py", "link.txt", "staged.py", "tokenizer.py"]
EVERY_FILE = sorted({*CHANGED, ".gitignore", "committed.py", "src/untouched.py"} - {"link.txt"})


@pytest.mark.parametrize(
    ("scope", "listed", "sent", "unsent"),
    [
        ({}, CHANGED, ["+in_the_index", "+in_the_folder", "untracked"], "on_the_branch"),
        ({"base_ref": "main"}, ["committed.py"], ["+on_the_branch"], "not_committed"),
        ({"scope": "repo"}, EVERY_FILE, ["in_the_folder", "architecture"], "debug.log"),
    ],
)
@pytest.mark.slow
def test_only_what_the_preview_lists_reaches_grok(world, grok, desk, scope, listed, sent, unsent):
    repo = planted(world)
    if "base_ref" in scope:
        write(repo, {"committed.py": "not_committed\n"})
    before, index = contents(repo), (repo / ".git/index").read_bytes()
    both = {"preview_only": True, "external_disclosure_acknowledged": True}

    preview = grok.call("review", **scope, **both)
    assert desk.starts == [] and world.tasks() == []
    review = grok.call(
        "review", **scope, external_disclosure_acknowledged=True, adversarial=True, focus="Locks"
    )

    assert preview["path_filtered_changed_files"] == listed
    assert preview["omitted_sensitive_paths"] == 1 and preview["coverage"]["redacted_matches"]
    assert (review["findings"], review["coverage"]) == ("Hello.", preview["coverage"])
    (run,) = desk.runs
    assert set(run["files"]) == {f"files/{path}" for path in listed if path != "link.txt"}
    assert all(words in desk.heard for words in [*sent, "Focus: Locks", "adversarial"])
    assert unsent not in desk.heard and not leaked(desk.heard) and "@/" not in run["prompt"]
    assert (contents(repo), (repo / ".git/index").read_bytes()) == (before, index)
    until(lambda: not any(world.spool.glob("tmp/run-*")), "the clearing")
    kept = str(contents(world.spool))
    assert "in_the_index" not in kept and "on_the_branch" not in kept
    assert world.tasks()[0].result["verdict"] == "pass"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"external_disclosure_acknowledged": False}, "external_disclosure_acknowledged must"),
        ({"external_disclosure_acknowledged": "true"}, "external_disclosure_acknowledged: "),
        ({"scope": "branch"}, "base_ref is required"),
        ({"scope": "repo", "base_ref": "main"}, "base_ref has no meaning"),
        ({"base_ref": "--output=x"}, "base_ref '--output=x' is not a commit"),
        ({"base_ref": "nowhere"}, "base_ref 'nowhere' is not a commit"),
        ({"cwd": "."}, "A review needs a Git repository"),
    ],
)
def test_a_refused_review_never_starts_grok(world, grok, repo, desk, arguments, words):
    error = grok.refusal("review", **{"external_disclosure_acknowledged": True, **arguments})
    assert error.startswith(words) and desk.starts == [] and world.tasks() == []


def test_a_sensitive_file_under_a_new_name_is_withheld(world, grok):
    repo = world.repo("app", {".env": PLANTED["env"], "kept.py": "old\n"})
    git(repo, "checkout", "-q", "-b", "work")
    git(repo, "mv", ".env", "notes.txt")
    write(repo, {"kept.py": "new\n"})

    previews = [grok.call("review", preview_only=True, scope=s) for s in ("working-tree", "repo")]
    git(repo, "commit", "-q", "-am", "Move")
    previews.append(grok.call("review", preview_only=True, base_ref="main"))

    assert [preview["path_filtered_changed_files"] for preview in previews] == [["kept.py"]] * 3


def test_large_material_goes_in_a_file_and_what_is_left_out_is_counted(world, grok, desk):
    repo = world.repo("app", {"rewritten.txt": "old\n"})
    line = "one line of plain words\n"
    filling = {f"z{number}.txt": line * 10_000 for number in range(9)}
    odd = {"rewritten.txt": line * 6000, "large.txt": line * 12_000, "image.png": b"\x89\0"}
    write(repo, odd | filling)

    review = grok.call("review", external_disclosure_acknowledged=True)

    assert review["coverage"] == {
        "path_filtered_files": 12,
        "snapshot_files": 9,
        "redacted_matches": 0,
        "omitted_binary_files": 1,
        "omitted_large_files": 1,
        "truncated_snapshot_files": 1,
        "diff_complete": False,
        "source_snapshot_available": True,
        "content_redaction_applied": True,
    }
    (run,) = desk.runs
    assert line not in run["prompt"] and "review-input.md" in run["prompt"]
    assert line in run["files"]["review-input.md"] and f"+{line}" not in desk.heard


def test_a_preview_runs_nothing_that_the_repository_configures(world, grok):
    repo = world.repo("app", {"a.txt": "old\n", ".gitattributes": "* filter=f diff=f\n"})
    for key in ("filter.f.clean", "diff.f.textconv", "diff.external", "core.fsmonitor"):
        git(repo, "config", key, f"touch {world.root / 'ran'}; cat")
    git(repo, "config", "filter.f.required", "true")
    write(repo, {"a.txt": "new\n"})

    assert grok.call("review", preview_only=True)["path_filtered_changed_files"] == ["a.txt"]
    assert not (world.root / "ran").exists()


def test_a_review_stops_at_the_edge_of_the_workspace_and_obeys_its_rules(world, grok):
    world.repo("..", {"above.txt": "old\n", "work/app/a.txt": "old\n"})
    write(world.root, {"above.txt": "new\n", "work/app/a.txt": "new\n", "work/app/hr/b.txt": "b"})
    world.configure(sensitivePaths=["app/hr/"])

    for scope in ("working-tree", "repo"):
        preview = grok.call("review", preview_only=True, scope=scope)
        assert preview["path_filtered_changed_files"] == ["app/a.txt"]
