"""What the agent is told."""

from bifrost.base.text import end_of, fenced
from bifrost.evidence.audit.claims import REPORT_REQUEST
from bifrost.evidence.audit.unseen import SECRET_CHECKS
from bifrost.spool import stored
from bifrost.spool.layout import Task
from bifrost.spool.records.audit import not_passed
from bifrost.spool.records.status import Plan
from bifrost.spool.records.verification import failures_in
from bifrost.work.sandbox.site import Site
from bifrost.work.task.plans import as_markdown
from bifrost.work.task.request import Request

_FEEDBACK_TAIL = 2000
_MOST_MESSAGES = 5


def build(request: Request, plan: Plan, site: Site, earlier: str = "") -> str:
    folder, recipe = site.cwd, site.settings
    rules = [
        f"Implement the plan in {folder}, and change nothing outside that folder.",
        "Do not commit or push. Leave the user's uncommitted work in place.",
        "Do not skip, weaken or special-case tests to make them pass. If you are stuck, say so.",
    ]
    if request.from_task:
        rules.append("What is uncommitted includes the work of an earlier task. Build on it.")
    if services := [f"{each.name} on port {each.port}" for each in recipe.services]:
        rules.append(f"These run on localhost, for you alone: {', '.join(services)}.")
    if request.verify_commands:
        commands = ", ".join(
            f"`{command}`" for command in (*recipe.build_commands, *request.verify_commands)
        )
        rules.append(f"You may run {commands}. Bifrost will run the same again, independently.")
    rules.append("End by saying what you did, which files you touched and what problems you met.")
    sections = [
        f"You are working in the repository at {folder}",
        f"<plan>\n{as_markdown(plan)}\n</plan>",
        earlier,
        "\n".join(f"- {rule}" for rule in rules),
        REPORT_REQUEST.strip(),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def what_failed(task: Task, feedback: str | None = None, folder_holds: str = "") -> str:
    """An account of a task's last attempt, for the agent that makes the next."""
    status, verify = task.load_if_sound(stored.STATUS), task.load_if_sound(stored.VERIFY)
    ended = status["status"] if status else "failed"
    lines = [f"An earlier attempt at this plan ended as {ended}."]
    if status and status["error"]:
        lines.append(status["error"])
    for failure in failures_in(verify)[:_MOST_MESSAGES] if verify else ():
        if failure["test"] and failure["message"]:
            lines += [f"{failure['test']}:", fenced(failure["message"])]
    for record in verify["commands"] if verify else ():
        if record["status"] != "passed":
            tails = (end_of(record[t], _FEEDBACK_TAIL) for t in ("stdout_tail", "stderr_tail"))
            lines += [f"The end of the output of `{record['command']}`:", fenced("".join(tails))]
    audit = task.load_if_sound(stored.AUDIT)
    checks = audit["checks"] if audit else []
    if findings := [check for check in not_passed(checks) if check["name"] not in SECRET_CHECKS]:
        lines += ["The audit found:", *(f"- {check['detail']}" for check in findings)]
    if folder_holds:
        lines.append(folder_holds)
    if feedback:
        lines += ["Feedback from the user:", feedback]
    return "<earlier_attempt>\n" + "\n".join(lines) + "\n</earlier_attempt>"
