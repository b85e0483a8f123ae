"""The hosts that a task's programs asked for. Its runner, verifier and checker each add theirs."""

from collections.abc import Mapping

from bifrost.base.files import read_small
from bifrost.spool.layout import Task
from bifrost.spool.records.run import Traffic

_NAME = "traffic"


def note(task: Task, fates: Mapping[str, str]) -> None:
    if fates:
        with (task.scratch / _NAME).open("a", encoding="ascii") as file:
            file.write("".join(f"{fate} {host}\n" for host, fate in fates.items()))


def of(task: Task) -> Traffic | None:
    lines = sorted({*read_small(task.scratch / _NAME).decode(errors="replace").splitlines()})

    def hosts(fate: str) -> list[str]:
        return [host for its, _, host in (line.partition(" ") for line in lines) if its == fate]

    found = Traffic(
        reached=hosts("reached"), refused=hosts("refused"), unreachable=hosts("unreachable")
    )
    return found if lines else None
