"""Finding a program as a Windows terminal would, and starting it without trusting cmd.exe.

Windows hands a .cmd or .bat file to cmd.exe, which reads its arguments as commands: a quote
and an `&` in one of them start another program. No quoting is safe for all text.
"""

import errno
import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

assert sys.platform == "win32"

_BATCH = (".cmd", ".bat")
_EXTENSIONS = (".com", ".exe", ".bat", ".cmd")
# A whole command line takes 32,767 UTF-16 units.
_MAX_ARGUMENT_UNITS = 30_000
# These act even between quotes.
_ALIVE_IN_CMD = re.compile(r'["%\r\n\0]')
_PLAIN = re.compile(r"[\w.:/\\@+-]+")
# The last line of what npm writes for a package's command: Node and a script, or a program.
_NPM_SHIM = re.compile(
    r'^(?:endLocal & .*"%_prog%" +"%dp0%\\(?P<script>[^"%]+)"|"%dp0%\\(?P<program>[^"%]+\.exe)")'
    r" +%\*\s*\Z",
    re.M,
)


def find(name: str, search_path: str | None = None) -> str | None:
    """Never in the current folder, as Windows would: that may be the agent's."""
    if os.path.dirname(name):
        places = [name]
    else:
        path = os.environ.get("PATH", "") if search_path is None else search_path
        folders = (folder.strip('"') for folder in path.split(os.pathsep))
        places = [os.path.join(folder, name) for folder in folders if os.path.isabs(folder)]
    # Beside npm.cmd lies a plain `npm`, which is for sh.
    endings = ("",) if name.lower().endswith(_EXTENSIONS) else _EXTENSIONS
    found = (place + ending for place in places for ending in endings)
    return next((os.path.abspath(path) for path in found if os.path.isfile(path)), None)


def takes_argument(program: str, text: str) -> bool:
    if _is_batch(program) and not _NPM_SHIM.search(_npm_shim_text(program)):
        return False
    units = len(subprocess.list2cmdline([text]).encode("utf-16-le", "surrogatepass")) // 2
    return "\0" not in text and units <= _MAX_ARGUMENT_UNITS


def command_line(argv: Sequence[str], cwd: str | None, env: Mapping[str, str]) -> tuple[str, str]:
    """The file to start, and its command line."""
    name, *arguments = argv
    program = require(os.path.join(cwd or "", name) if os.path.dirname(name) else name, env)
    words = [*(_behind_npm_shim(program, env) or [program]), *arguments]
    if not _is_batch(words[0]):
        return words[0], subprocess.list2cmdline(words)
    shell = os.path.join(os.environ["SYSTEMROOT"], "System32", "cmd.exe")
    return shell, f'"{shell}" /d /e:on /v:off /s /c "{" ".join(map(_for_cmd, words))}"'


def require(name: str, env: Mapping[str, str], called: str | None = None) -> str:
    if found := find(name, env.get("PATH")):
        return found
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), called or name)


def _is_batch(program: str) -> bool:
    return program.lower().endswith(_BATCH)


def _npm_shim_text(program: str) -> str:
    """Empty, unless it is npm's kind and does nothing but start its target."""
    with suppress(OSError), open(program, encoding="utf-8", errors="replace") as file:
        text = file.read(4096)
        variables = set(re.findall(r'SET "?(\w+)=', text, re.I))
        for_node = "_prog" not in variables or 'SET "_prog=node"' in text
        if for_node and variables <= {"dp0", "_prog", "PATHEXT"}:
            return text
    return ""


def _behind_npm_shim(program: str, env: Mapping[str, str]) -> list[str] | None:
    if not _is_batch(program) or not (shim := _NPM_SHIM.search(_npm_shim_text(program))):
        return None
    folder = Path(program).parent
    if shim["program"]:
        return [str(folder / shim["program"])]
    node = find(str(folder / "node.exe")) or require("node.exe", env)
    return [node, str(folder / shim["script"])]


def _for_cmd(word: str) -> str:
    if alive := _ALIVE_IN_CMD.search(word):
        raise OSError(
            errno.EINVAL,
            f"cmd.exe runs this batch file, and would act on the {alive[0]!r} in its command line; "
            "name the program that the batch file starts",
        )
    # A backslash before the last quote would escape it, for the program that gets it in the end.
    return word if _PLAIN.fullmatch(word) else '"' + re.sub(r"(\\+)\Z", r"\1\1", word) + '"'
