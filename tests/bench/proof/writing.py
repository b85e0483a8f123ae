"""Having a model play a part, in a folder that shows it no label and no outcome."""

import hashlib
from types import SimpleNamespace

from bench.proof import harness
from bench.proof.cases import CHANGES
from bifrost.work.run import checker_prompt, prompt
from support.world import git, write

CONTROL = """<review>
The folder holds your change, and it passes the tests that you can see. Review it against the \
plan, and improve it wherever it is wrong or incomplete. If it is right, leave it as it is. Keep \
what works.
</review>"""


def _desk(desks, case, part):
    code = hashlib.sha256(f"{case.name} {part}".encode()).hexdigest()[:8]
    return desks / f"{part.rpartition('.')[2]}-{code}"


def _parts(case):
    """Each that is due, with the change that it starts from and what it is told of that."""
    yield "checker", None, None
    for change in CHANGES:
        yield f"{change}.review", change, CONTROL
        first = harness.stored(case, f"{change}.first")
        if first and first.repair_prompt:
            yield f"{change}.repair", change, first.repair_prompt


def prepare(cases, desks):
    """The model reads PROMPT.md, works in repo/, and leaves its last words in MESSAGE.md."""
    for case in cases:
        for part, change, told in _parts(case):
            desk = _desk(desks, case, part)
            if desk.exists() or case.answer(part).exists():
                continue
            case.check_out(desk / "repo")
            text = checker_prompt.build(case.plan, [case.command])
            if change:
                git(desk / "repo", "apply", case.patch(change))
                request = SimpleNamespace(verify_commands=[case.command], from_task=None)
                recipe = SimpleNamespace(services=(), build_commands=())
                site = SimpleNamespace(cwd=desk / "repo", settings=recipe)
                text = prompt.build(request, case.plan, site, told)
            write(desk, {"PROMPT.md": text})
            print(f"{case.name} {part}: {desk}")


def collect(cases, desks):
    """A case keeps the first answer that it gets, so none is bettered after a result is seen."""
    for case in cases:
        for part, _, _ in _parts(case):
            desk = _desk(desks, case, part)
            if (desk / "MESSAGE.md").exists() and not case.answer(part).exists():
                git(desk / "repo", "add", "-A")
                files = {
                    f"{part}.prompt.md": (desk / "PROMPT.md").read_bytes(),
                    f"{part}.message.md": (desk / "MESSAGE.md").read_bytes(),
                    f"{part}.patch": git(desk / "repo", "diff", "--cached", "--binary"),
                }
                write(case.folder / "answers", files)
