"""Which paths a patch may touch."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from bifrost.base.spelling import folded
from bifrost.base.system.files import is_link, relative, spelling_problem
from bifrost.guard.sensitive import SensitivePaths
from bifrost.work.agents.patch.model import PatchError, quoted

# Windows reads ".git.", ".git:stream" and the short name "GIT~1" as ".git" too.
_GIT_FOLDER = re.compile(r"(?:\.git|git~1)[. ]*(?::.*)?", re.IGNORECASE)
_LEAVE_OUT = "Leave it out of the patch, and ask the workspace's owner to change it."


class Bounds:
    def __init__(
        self,
        root: Path,
        *,
        prefix: str = "",
        protected: Sequence[Path] = (),
        sensitive: Sequence[str] = (),
    ) -> None:
        self.root = root.resolve()
        self._prefix = PurePosixPath(prefix)
        self._protected = [Path(folded(os.path.realpath(path))) for path in protected]
        self._sensitive = SensitivePaths(sensitive)

    def admit(self, name: str) -> str:
        """The name in its plain form, if a patch may read and write that file."""
        path = _inside_repo(name)
        if any(_GIT_FOLDER.fullmatch(part) for part in path.parts):
            raise PatchError(f"{quoted(name)} is part of git's own data.", _LEAVE_OUT)
        # A Windows short name, such as ENV~1, is another spelling of a name that may be refused.
        if "~" in name and not any(is_link(self.root / s) for s in (path, *path.parents)):
            path = PurePosixPath(relative(os.path.realpath(self.root / path), self.root))
        for step in (path, *path.parents):
            if is_link(self.root / step):
                raise PatchError(
                    f"{quoted(str(step))} is a symlink, and patches never follow or change one.",
                    "Name the real file, which must lie inside the repository.",
                )
        if any(
            Path(folded(str(self.root / path))).is_relative_to(each) for each in self._protected
        ):
            raise PatchError(f"{quoted(name)} is protected: it belongs to Bifrost.", _LEAVE_OUT)
        if rule := self._sensitive.rule_for(str(self._prefix / path)):
            raise PatchError(f"{quoted(name)} is a sensitive path (rule {rule}).", _LEAVE_OUT)
        return str(path)


def _inside_repo(name: str) -> PurePosixPath:
    path = PurePosixPath(name)
    remedy = "Name the file from the repository's root, with forward slashes and no '..'."
    if path.is_absolute() or re.match(r"[A-Za-z]:[/\\]", name):
        raise PatchError(f"{quoted(name)} is an absolute path.", remedy)
    if ".." in path.parts:
        raise PatchError(f"{quoted(name)} may lead outside the repository.", remedy)
    if not path.parts or re.search(r"[\\\x00-\x08\n-\x1f]", name):
        raise PatchError(f"{quoted(name)} is not a usable file name.", remedy)
    if problem := spelling_problem(name):
        raise PatchError(f"{quoted(name)} is not a usable file name: {problem}.", remedy)
    return path
