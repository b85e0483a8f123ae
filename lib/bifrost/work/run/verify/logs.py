"""A run as a part of a log."""

from pathlib import Path

from bifrost.base.files import write_bytes
from bifrost.base.text import tail_of
from bifrost.process.log import KEPT_AT_EACH_END
from bifrost.spool.records.verification import CommandRecord, Purpose, log_heading
from bifrost.work.run.verify.commands import CommandRun


def in_scratch(scratch: Path, number: int, purpose: Purpose | None = None) -> tuple[Path, Path]:
    """Where a command's output goes as it runs."""
    name = f"verify-{purpose or 'test'}-{number}"
    return scratch / f"{name}.stdout", scratch / f"{name}.stderr"


def heading(record: CommandRecord) -> list[str]:
    code = record["exit_code"]
    lines = [
        log_heading(record["command"]),
        f"Exit code: {code if code is not None else 'none (' + record['status'] + ')'}",
    ]
    if tests := record.get("tests"):
        counts = f"{tests['passed']} passed, {tests['failed']} failed, {tests['skipped']} skipped"
        lines.append(f"Tests: {counts}")
    return lines


def entry(record: CommandRecord, output: tuple[Path, Path], most: int, cut_note: str) -> bytes:
    """A command's part of a log, with at most `most` bytes of each stream."""
    parts = ["\n".join([*heading(record), "", ""])]
    for path in output:
        cut = path.exists() and path.stat().st_size > most
        parts += [f"[bifrost: {cut_note}]\n" if cut else "", tail_of(path, most)]
    return "".join([*parts, "\n"]).encode(errors="backslashreplace")


def append(path: Path, run: CommandRun, title: str = "") -> None:
    if run.output:
        text = entry(run.record, run.output, KEPT_AT_EACH_END, "the start was dropped")
    else:
        note = f"[bifrost: the end of a run at {run.record['started_at']}, on the same files]"
        tails = run.record["stdout_tail"] + run.record["stderr_tail"]
        text = "\n".join([*heading(run.record), "", note, tails, ""]).encode(errors="replace")
    earlier = path.read_bytes() if path.exists() else b""
    write_bytes(path, earlier + title.encode() + text)
