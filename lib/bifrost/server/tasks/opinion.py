"""audit_task, and the second opinion that it can ask for."""

from anyio.from_thread import check_cancelled

from bifrost.base.errors import BifrostError
from bifrost.evidence.audit import auditor
from bifrost.server.tasks import records
from bifrost.server.tool import FLAG, TASK, TEXT, WAIT_SECONDS, Call, tool
from bifrost.spool.records.audit import Audit
from bifrost.work.consult.jobs import start
from bifrost.work.consult.opinion import asking, found

_ARGUMENTS = {
    "reviewer": TEXT | {"description": "An agent to ask for a second opinion, if the user wants."},
    "adversarial": FLAG,
    "preview_only": FLAG | {"description": "List what the reviewer would be sent."},
    "external_disclosure_acknowledged": FLAG | {"description": "The user agreed to send that."},
}
_NOTE = (
    "An opinion is a model's view, not evidence. It does not change the verdict. "
    "If it is cut short here, get_task_stdout_tail with its task_id has the end."
)
_UNFINISHED = "The reviewer is still at work. Repeat this call: it starts no second review."


@tool(TASK, _ARGUMENTS, effect="consults")
def audit_task(
    call: Call,
) -> Audit | records.AuditWithOpinions | records.AuditWithOpinion | records.AuditWithPreview:
    """Get the independent audit: claims against evidence, and gamed tests. Call it before you
    report success."""
    audit, given = call.spool.read(call.task_id, auditor.current), call.arguments
    if "reviewer" not in given:
        if stray := next((name for name in _ARGUMENTS if given.get(name)), None):
            raise BifrostError(f"{stray} needs a reviewer.", "Name an agent from list_agents.")
        if opinions := found.opinions(call.spool, call.task_id):
            return records.AuditWithOpinions(**audit, opinions=opinions, opinion_note=_NOTE)
        return audit
    if given.get("preview_only"):
        preview = asking.preview(call.config, call.task_id, given["reviewer"])
        return records.AuditWithPreview(**audit, **preview)
    name = asking.ask(
        call.config,
        call.task_id,
        given["reviewer"],
        adversarial=given.get("adversarial", False),
        acknowledged=given.get("external_disclosure_acknowledged", False),
    )
    for _ in start.waiting(call.config, name, WAIT_SECONDS):
        check_cancelled()
    opinion = call.spool.read(name, found.shown)
    unfinished = opinion["status"] in ("pending", "running")
    note = _UNFINISHED if unfinished else _NOTE
    return records.AuditWithOpinion(**audit, opinion=opinion, opinion_note=note)
