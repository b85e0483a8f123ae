"""Whether a test fails on the base only for want of a name that the change brings."""

import re
from dataclasses import dataclass
from functools import cached_property

from bifrost.evidence import roles
from bifrost.evidence.store import Blob
from bifrost.work.run.checkout import FromSnapshot
from bifrost.work.run.verify import causes
from bifrost.work.run.verify.commands import CommandRun
from bifrost.work.run.verify.unseen.blocks import names_defined_in

_PLACE = re.compile(r'([\w./-]+\.\w+)(?::|", line )(\d{1,7})')


@dataclass(frozen=True)
class NewNames:
    # With the change's tests in it.
    base: FromSnapshot
    change: FromSnapshot
    tests_changed: bool

    def explain(self, test: str, before: CommandRun, now: CommandRun) -> bool:
        fault = before.fault(test)
        ran_none = before.is_unbuilt or (now.results and not before.count("passed"))
        if self.tests_changed and (fault["whole_suite"] or (test == before.command and ran_none)):
            return True
        places = (m for m in _PLACE.finditer(fault["message"]))
        ours = ((path, int(m[2])) for m in places if (path := self._in_the_repo(m[1])))
        path, line = next(ours, ("", 0))
        if roles.is_product_code(path):  # The old code ran, and may have gone wrong by itself.
            named = re.findall(r"""['"](\w+)['"]|(?m:^AttributeError: (\w+)$)""", fault["message"])
            is_new = not self._names.isdisjoint(map("".join, named))
            return self.tests_changed and (is_new or "unexpected keyword" in fault["message"])
        if causes.MISSING_NAME.search(fault["message"]):
            return True
        # A missing name raises nothing in `hasattr`, or in JavaScript.
        statement = self._text(self.base.files.get(path)).split("\n")[line - 1 : line]
        return any(not self._names.isdisjoint(re.findall(r"\w+", each)) for each in statement)

    def _in_the_repo(self, path: str) -> str | None:
        """A runner may give a path from the root, or from the test's own folder."""
        endings = (path.split("/", skipped)[-1] for skipped in range(path.count("/") + 1))
        within = (name for name in self.base.files if name.endswith(f"/{path}"))
        return next((end for end in endings if end in self.base.files), None) or next(within, None)

    @cached_property
    def _names(self) -> set[str]:
        return {
            name
            for path, blob in self.change.files.items()
            if blob != self.base.files.get(path) and roles.is_source(path)
            for name in names_defined_in(self._text(blob))
            - names_defined_in(self._text(self.base.files.get(path)))
        }

    def _text(self, blob: Blob | None) -> str:
        if blob is None:
            return ""
        with self.change.store.reader() as blobs:
            return blobs.read(blob).decode(errors="replace")
