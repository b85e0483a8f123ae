"""Check the set-up, and say how to mend what is wrong. It changes nothing.

It exits with 1 only for what would stop every task.

example: bifrost doctor
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

from bifrost.base.config import Config
from bifrost.base.text import counted
from bifrost.cli.terminal.command import Command, Parser
from bifrost.cli.terminal.hints import runnable
from bifrost.cli.terminal.screen import Screen, coloured
from bifrost.herdr import is_configured, panes
from bifrost.setup.doctor import examine
from bifrost.setup.doctor.check import Check, ok


def declare(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(cli: Command) -> int:
    console = cli.any_console()  # If the config is at fault, one of the checks says why.
    screen, checks = Screen(console), []
    for check in examine(cli.config_path, herdr):
        checks.append(check)
        if not cli.json:
            _show(screen, check)
    counts = Counter(check.result for check in checks)
    if cli.json:
        totals = {result: counts[result] for result in ("ok", "warn", "fail")}
        console.json({"ready": not counts["fail"], **totals, "checks": [*map(asdict, checks)]})
    else:
        problems = f"{counted(counts['warn'], 'warning')}, {counted(counts['fail'], 'failure')}"
        verdict = "No task can run." if counts["fail"] else "Tasks can run."
        console.say(f"\n{counts['ok']} OK, {problems}. {verdict}")
    return 1 if counts["fail"] else 0


def herdr(config: Config) -> Iterator[Check]:
    if is_configured(config):
        yield ok("herdr", f"{counted(len(panes(config)), 'agent')} in its panes")
    else:
        yield ok("herdr", "not set up; only `--tools herdr` needs it")


def _show(screen: Screen, check: Check) -> None:
    label = f"[{check.result.upper()}]".ljust(7)
    state = "pass" if check.result == "ok" else check.result
    screen.line(coloured(label, state), (f"{check.name}: ", "bold"), runnable(check.detail))
    if check.fix:
        screen.line(" " * len(label), f"Fix: {runnable(check.fix)}")
