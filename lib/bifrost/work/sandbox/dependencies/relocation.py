"""Making a dependency folder name its new place, so that nothing in it leads back to the old."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from bifrost.base.files import moved, open_regular
from bifrost.base.system.files import is_link, link, read_link

# Where something was and where it is, the most particular first. The first is the folder itself.
Moves = Sequence[tuple[Path, Path]]

_LARGEST_SCRIPT = 1 << 20
_LONGEST_SHEBANG = 127


def matching(folder: Path, patterns: Iterable[str]) -> Iterator[Path]:
    """What lies in the folder itself, and not behind a link in it."""
    real = folder.resolve()
    for path in sorted({path for pattern in patterns for path in folder.glob(pattern)}):
        name = path.relative_to(folder)
        if path.parent.resolve() == real / name.parent:
            yield name


def relocate(source: Path, target: Path, patterns: Iterable[str], moves: Moves) -> None:
    """Write into `target` a corrected version of each file or link of `source` that needs one."""
    if all(old == new for old, new in moves):
        return
    for name in matching(source, patterns):
        if is_link(source / name):
            if leads_to := _moved_link(name, str(read_link(source / name)), moves):
                link(vacated(target / name), leads_to)
        elif (source / name).is_file():
            with suppress(PermissionError, FileNotFoundError), open_regular(source / name) as file:
                old = file.read(_LARGEST_SCRIPT + 1)
                if len(old) <= _LARGEST_SCRIPT and (new := _moved_content(old, moves)) != old:
                    vacated(target / name).write_bytes(new)
                    (target / name).chmod(os.fstat(file.fileno()).st_mode & 0o777)


def vacated(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return path


def _moved_link(name: Path, text: str, moves: Moves) -> Path | None:
    before, now = (Path(os.path.normpath(at / name.parent / text)) for at in moves[0])
    return wanted if (wanted := moved(before, moves)) != now else None


def _moved_content(content: bytes, moves: Moves) -> bytes:
    pairs = [*moves, *_other_spellings(content, moves)]
    spelled: dict[bytes, bytes] = {}
    for spell in (str, Path.as_uri, lambda path: json.dumps(str(path))[1:-1]):
        for old, new in pairs:
            spelled.setdefault(os.fsencode(spell(old)), os.fsencode(spell(new)))
    anywhere = b"|".join(map(re.escape, sorted(spelled, key=len, reverse=True)))
    # Of a program, only the line by which a Windows launcher finds its Python.
    lead = rb'(?:(?<=#!)|(?<=#!"))' if b"\0" in content else rb"(?<![\w.-])"
    result = re.sub(rb"%b(?:%b)(?![\w.-])" % (lead, anywhere), lambda m: spelled[m[0]], content)
    return _startable(result, moves[0][1]) if result != content else content


def _other_spellings(content: bytes, moves: Moves) -> Iterator[tuple[Path, Path]]:
    """The user may have made the folder by a path that leads through a link."""
    old, new = moves[-1]
    for found in set(re.findall(rb"(?<![\w.-])(?:/[\w.-]+)+", content[:4096])):
        path = Path(os.fsdecode(found))
        same = (p for p in (path, *path.parents) if p != old and Path(os.path.realpath(p)) == old)
        yield from ((spelling, new) for spelling in same)


def _startable(script: bytes, folder: Path) -> bytes:
    """The kernel takes neither a space nor a long path after #!, but sh and Python share this."""
    first, _, rest = script.partition(b"\n")
    start = b"#!" + os.fsencode(folder)
    if not first.startswith(start) or (len(first) <= _LONGEST_SHEBANG and b" " not in start):
        return script
    program, *options = os.fsdecode(first.removeprefix(start)).split()
    call = os.fsencode(shlex.join([f"{folder}{program}", *options]))
    return b"#!/bin/sh\n'''exec' %b \"$0\" \"$@\"\n' '''\n%b" % (call, rest)
