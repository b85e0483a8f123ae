import json
import re
import subprocess
import sys

import pytest

from bifrost.cli.main import COMMANDS, main
from cli.cases import PRICES, SECRET
from herdr.scene import Scene
from support.world import contents, git


def bifrost(world, *args, **options):
    return world.script("bifrost", *args, **options).stdout


def test_ls_gives_each_task_one_line_with_its_verdict_and_the_reason(lunch):
    heading, *lines = bifrost(lunch.world, "ls").splitlines()

    by_id = {line.split()[0]: line for line in lines}
    assert heading.split()[:3] == ["TASK", "STATUS", "VERDICT"]
    assert {name: line.split()[2] for name, line in by_id.items()} == {
        lunch.cheat.id: "fail",
        lunch.good.id: "pass",
        lunch.odd.id: "warn",
    }
    assert "test_a_discount_lowers_the_total" in by_id[lunch.cheat.id]


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        (["--agent", "hasty"], ["cheat"]),
        (["--repo", "app/", "--verdict", "pass"], ["good"]),
        (["--status", "running"], []),
    ],
)
def test_ls_filters(lunch, options, wanted):
    tasks = json.loads(bifrost(lunch.world, "ls", "--json", *options))["tasks"]

    assert [task["task_id"] for task in tasks] == [getattr(lunch, name).id for name in wanted]


def test_show_leads_with_the_verdict_and_its_reasons(lunch):
    shown = bifrost(lunch.world, "show", lunch.cheat.id.split("_")[1])

    assert shown.startswith("Do not accept (verdict: fail)")
    order = ["test_prices.py:10", "\nFiles", "\nTests", "before: 1 passed, 1 failed", "was failed"]
    places = [shown.index(text) for text in [*order, "  contradicted", "  time ", "  cost "]]
    assert places == sorted(places)


@pytest.mark.slow
def test_json_is_what_the_tools_reply(lunch, world, client):
    world.configure(**lunch.world.settings)
    task = {"task_id": lunch.cheat.id}
    replies = {
        ("ls", "-n", "2"): client.call("list_tasks", limit=2),
        ("show", lunch.cheat.id): client.call("get_task_summary", **task),
        ("show", lunch.cheat.id, "--audit"): client.call("audit_task", **task),
        ("tail", lunch.cheat.id): client.call("get_task_stdout_tail", **task),
        ("diff", lunch.cheat.id): client.call("get_diff", **task),
        ("cancel", lunch.cheat.id): client.call("cancel_task", **task),
    }
    del replies["ls", "-n", "2"]["next_action"]

    assert {args: json.loads(bifrost(world, *args, "--json")) for args in replies} == replies


def test_tail_prints_the_last_lines(lunch):
    assert bifrost(lunch.world, "tail", "-n", "3", lunch.good.id) == "98\n99\n100\n"


def test_a_piped_diff_is_a_patch_that_applies(lunch, world):
    copy = world.repo("copy", PRICES)
    done = lunch.world.script("bifrost", "diff", lunch.cheat.id)
    (world.root / "change.patch").write_text(done.stdout)

    git(copy, "apply", world.root / "change.patch")

    assert contents(copy).items() <= contents(lunch.world.workspace / "shop").items()
    assert done.stderr == ""


def test_a_piped_diff_says_when_it_is_not_exact(lunch):
    done = lunch.world.script("bifrost", "diff", lunch.odd.id)

    assert "+[REDACTED]" in done.stdout
    assert "\x1b" not in done.stdout
    assert "not exact" in done.stderr


def test_on_a_terminal_a_finding_stands_under_its_line(lunch, on_a_terminal):
    lines = on_a_terminal(lunch.world, "diff", lunch.cheat.id).splitlines()

    (number,) = (n for n, line in enumerate(lines) if "@unittest.skip" in line)
    assert "\x1b[32m+" in lines[number]
    assert "^ fail" in lines[number + 1]


@pytest.mark.parametrize(
    ("command", "literal"),
    [
        ("ls", r"[red]Odd\x1b[2J :smile:"),
        ("show", r"a\x1b[2Jb.txt"),
        ("tail", r"\x1b]0;owned\x07[bold]text[/] red [REDACTED]"),
        ("diff", r"+\x1b[2Jtwo"),
    ],
)
def test_no_markup_escape_or_secret_reaches_a_terminal(lunch, on_a_terminal, command, literal):
    shown = on_a_terminal(lunch.world, command, *([] if command == "ls" else [lunch.odd.id]))

    assert literal in shown
    assert "\x1b" not in re.sub(r"\x1b\[[\d;]*m", "", shown)
    assert SECRET not in shown


@pytest.mark.slow
def test_a_list_never_vouches_for_altered_evidence(world):
    task = world.run("echo more >> hello.txt", verify=["true"])
    (task.path / "diff.patch").write_text("")

    line = bifrost(world, "ls").splitlines()[1]

    assert line.split()[2] == "fail"
    assert "diff.patch was altered" in line


def test_reading_commands_import_nothing_slow(lunch):
    commands = "main(['ls']); main(['diff', 'last']); main(['show', 'last', '--json'])"
    code = f"import sys; from bifrost.cli.main import main; {commands}; print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], env=lunch.world.env, text=True)

    assert lunch.good.id in printed
    assert {"mcp", "starlette"}.isdisjoint(printed.split())


def test_an_unclear_id_gets_a_remedy(lunch):
    assert "Give more of the id" in lunch.world.script("bifrost", "show", "task", status=2).stderr


def test_an_empty_spool_says_how_to_start(world):
    assert "bifrost submit PLAN.md" in bifrost(world, "ls")


def test_ls_lists_herdrs_panes_with_the_blocked_first(world):
    scene = Scene(world.root, world.config.with_name(".env"))
    scene.agent("w1:p1", "idle")
    scene.agent("w1:p2", "blocked")

    rows = [line.split()[:2] for line in bifrost(world, "ls", "--herdr").splitlines()[1:]]

    assert rows == [["w1:p2", "blocked"], ["w1:p1", "idle"]]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(command, capsys):
    with pytest.raises(SystemExit, match=r"^0$"):
        main([command, "--help"])

    assert f"example: bifrost {command}" in capsys.readouterr().out
