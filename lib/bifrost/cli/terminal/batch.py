"""`submit --batch`: check every file, say where each mistake is, and queue only if none has one."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from bifrost.base.config import Config
from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError, Blocked
from bifrost.base.spelling import folded
from bifrost.base.text import counted
from bifrost.cli.terminal import asking, plan_files
from bifrost.cli.terminal.plan_files import PlanFile
from bifrost.spool.records.status import Plan
from bifrost.work.agents import registry
from bifrost.work.queue import bases, batch, submit
from bifrost.work.queue.batch import Order
from bifrost.work.task import front_matter, plans
from bifrost.work.task.front_matter import Mistake
from bifrost.work.task.request import Request

_STARTS = ("base", "from_task")
_MOST_MISTAKES = 30


def queue(config: Config, place: Path, defaults: Json) -> dict[str, list[Request]]:
    """The tasks, by the name of their file. `defaults` are the command line's options."""
    submit.refuse_nesting()
    checking = _Checking(config, plan_files.paths_in(place), defaults)
    checking.check_all()
    if found := [checking.mistakes[path] for path in checking.paths if path in checking.mistakes]:
        heading = f"Nothing was queued, because of {counted(len(found), 'file')}:"
        raise BifrostError("\n".join([heading, *found[:_MOST_MISTAKES]]))
    return batch.queue(config, list(checking.orders.values()))


class _Checking:
    def __init__(self, config: Config, paths: list[Path], defaults: Json) -> None:
        self._config, self.paths, self._defaults = config, paths, defaults
        self._files: dict[Path, PlanFile] = {}
        # Each after those that it names.
        self.orders: dict[Path, Order] = {}
        self.mistakes: dict[Path, str] = {}

    def check_all(self) -> None:
        for path in self.paths:
            self._noting(path, partial(self._read, path))
        waiting, settled = dict(self._files), set(self.mistakes)
        needs = {path: self._needs(file) for path, file in waiting.items()}
        while ready := next((path for path in waiting if needs[path] <= settled), None):
            self._noting(ready, partial(self._order, waiting.pop(ready)))
            settled.add(ready)
        for path, file in waiting.items():
            line = file.lines.get("from_task") or file.lines["depends_on"]
            names = " and ".join(sorted(each.name for each in needs[path] - settled))
            said = f"It waits for {names}. Plans that wait in a circle can never start."
            self.mistakes[path] = f"{path}:{line}: {said}"

    def _noting(self, path: Path, step: Callable[[], None]) -> None:
        try:
            step()
        except BifrostError as error:
            line = f":{error.line}" if isinstance(error, Mistake) else ""
            self.mistakes[path] = f"{path}{line}: {str(error).replace(str(path), 'It', 1)}"

    def _read(self, path: Path) -> None:
        file = plan_files.read(self._config, path)
        for name in ("from_task", "depends_on"):
            for given in _listed(file.options.get(name)):
                if not self._named(given) and given.lower().endswith(plan_files.SUFFIXES):
                    raise Mistake(file.lines[name], f"The batch has no file {given!r}.")
        self._files[path] = file

    def _named(self, given: str) -> Path | None:
        """The file that is meant, with or without its ending."""
        name = given.replace("\\", "/").removeprefix("./")
        if exact := [path for path in self.paths if path.name == name]:
            return exact[0]
        alike = [p for p in self.paths if folded(name) in (folded(p.name), folded(p.stem))]
        return alike[0] if len(alike) == 1 else None

    def _needs(self, file: PlanFile) -> set[Path]:
        given = (n for key in ("from_task", "depends_on") for n in _listed(file.options.get(key)))
        return set(filter(None, map(self._named, given)))

    def _order(self, file: PlanFile) -> None:
        _check_plan(file)
        if not self._needs(file) <= self.orders.keys():
            return  # A file that it needs has a mistake, which is reported there.
        requests = self._blaming_a_line(file)
        key, whole = file.options.get("idempotency_key"), self._defaults.get("idempotency_key")
        if key and any(key in order.keys for order in self.orders.values()):
            raise Mistake(file.lines["idempotency_key"], "Another file has the same key.")
        numbers = range(len(requests))
        keys = [key or (whole and f"{whole}/{file.path.name}/{number}") for number in numbers]
        earlier = self._named(file.options.get("from_task", ""))
        awaited = filter(None, map(self._named, file.options.get("depends_on", ())))
        self.orders[file.path] = Order(
            *(file.path.name, file.title, file.content, requests, keys),
            starts_from=earlier.name if earlier else None,
            depends_on=[path.name for path in awaited],
        )

    def _blaming_a_line(self, file: PlanFile) -> list[Request]:
        """The checks know nothing of lines. The culprit is the one whose absence changes things."""
        for agent in file.options.get("agent", ()):
            try:
                submit.require_a_start(self._config, registry.configured(self._config, agent).name)
            except BifrostError as error:
                raise Mistake(file.lines["agent"], error.message, error.remedy) from None
        try:
            return self._requests(file, file.options)
        except BifrostError as error:
            failure = error
        for name in sorted(file.options, key=lambda n: (n == "agent", n == "repo", -file.lines[n])):
            try:
                self._requests(file, {n: v for n, v in file.options.items() if n != name})
            except BifrostError as other:
                is_needed = name == "agent" or (name == "from_task" and "repo" not in file.options)
                if str(other) == str(failure) or (is_needed and not _names(failure, file, name)):
                    continue
            raise Mistake(file.lines[name], failure.message, failure.remedy)
        raise Mistake(1, failure.message, failure.remedy)

    def _requests(self, file: PlanFile, options: Json) -> list[Request]:
        has_a_start = any(name in options for name in _STARTS)
        given = {**self._defaults, **dict.fromkeys(_STARTS if has_a_start else ())}
        given |= {"idempotency_key": None, **options}
        given["depends_on"] = [n for n in given.get("depends_on") or () if not self._named(n)]
        rivals = None
        if earlier := self._named(options.get("from_task", "")):
            rivals = self.orders[earlier].requests
            bases.require_one_start(given.get("base"), earlier.name, options.get("isolation"))
            given |= {"from_task": None, "repo": options.get("repo", str(rivals[0].repo))}
        if not given.get("agent"):
            raise BifrostError("No agent is named.", "Add `agent: NAME`, or give --agent.")
        plan: Plan = {"plan_id": "", "title": file.title, "content": file.content, "created_at": ""}
        asked = asking.for_each_agent(self._config, given)
        requests = [submit.checked(self._config, arguments, plan) for arguments in asked]
        for request in requests:
            submit.require_a_start(self._config, request.agent)
            if rivals:
                bases.require_same_repo(request, batch.beneath(request, rivals))
        return requests


def _names(failure: BifrostError, file: PlanFile, name: str) -> bool:
    return any(value in failure.message for value in _listed(file.options[name]))


def _listed(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else value or []


def _check_plan(file: PlanFile) -> None:
    try:
        plans.check(file.title, file.content)
    except BifrostError as error:
        line, said = file.first_line, error.message
        if isinstance(error, Blocked) and (matched := error.details.get("matched_text", "")):
            said = f"{said.removesuffix('.')}: {matched!r}."
            if (at := file.text.find(matched[:30])) >= 0:
                line = front_matter.line_at(file.text, at)
        raise Mistake(line, said, error.remedy) from None
