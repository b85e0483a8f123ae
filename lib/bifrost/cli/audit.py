"""Judge tasks from the spool alone, checking each seal afresh. No repository code runs."""

import sys

from bifrost.cli import script
from bifrost.evidence.audit import auditor
from bifrost.spool import locks
from bifrost.spool.layout import ENDED
from bifrost.spool.records.audit import Audit, not_passed

_EXITS = "Exits 1 if a verdict is fail (or warn, with --strict), 2 on an error, and otherwise 0."


def main(argv: list[str] | None = None) -> int:
    parser = script.parser_for("bifrost-audit", __doc__, _EXITS)
    parser.add_argument("id", nargs="?", metavar="ID", help="default: the most recent tasks")
    parser.add_argument("--limit", type=int, default=20, metavar="N", help="how many; default 20")
    parser.add_argument("--strict", action="store_true", help="exit 1 on a warning too")
    parser.add_argument("--json", action="store_true", help="print what audit_task replies")
    script.add_handover(parser)
    return script.run(parser, argv, _audit)


def _audit(cli: script.Script) -> int:
    if cli.lock_fd is not None:
        locks.require_inherited(cli.spool, cli.id, cli.lock_fd)
        auditor.write_audit(cli.spool.get(cli.id))
        return 0
    names = [cli.id] if cli.id else [task.id for task in reversed(cli.spool.tasks(*ENDED))]
    audits = [cli.spool.read(name, auditor.current) for name in names[: max(cli.limit, 1)]]
    if cli.json:
        cli.console.json(audits[0] if cli.id else audits)
    else:
        lines = [line for audit in audits for line in _lines(audit, with_claims=bool(cli.id))]
        for line in lines or ["No task has ended yet."]:
            cli.console.line(line)
    failing = ("fail", "warn") if cli.strict else ("fail",)
    return any(audit["verdict"] in failing for audit in audits)


def _lines(audit: Audit, *, with_claims: bool) -> list[str]:
    claims = [claim for claim in audit["claims"] if with_claims and claim["verdict"] == "confirmed"]
    return [
        f"{audit['verdict']}  {audit['task_id']}",
        *(f"      {check['result']}: {check['detail']}" for check in not_passed(audit["checks"])),
        *(f'      confirmed: "{claim["text"]}" {claim["evidence"]}' for claim in claims),
    ]


if __name__ == "__main__":
    sys.exit(main())
