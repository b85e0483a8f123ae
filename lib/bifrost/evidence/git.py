"""Running git so that neither the user's settings nor a repository's can change the answer."""

import errno
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from bifrost.base.errors import BifrostError, Blocked
from bifrost.base.system import programs

# Long enough for the largest repository; it only ends a git that waits on a planted FIFO.
_TIMEOUT_SECONDS = 600
_OLDEST_VERSION = (2, 34)
_SETTINGS = (
    "core.fsmonitor=",  # Before git 2.36, "false" would be the name of a program.
    f"core.hooksPath={os.devnull}",
    # Safe here: none of the commands that we use runs anything that a repository configures.
    "safe.directory=*",
    "core.longpaths=true",
)


class GitError(BifrostError):
    pass


def finish(process: subprocess.Popen[bytes], feed: bytes = b"", ok: Sequence[int] = (0,)) -> bytes:
    try:
        output, errors = process.communicate(feed, _TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise GitError(f"git gave no answer in {_TIMEOUT_SECONDS} seconds.") from None
    if process.returncode in ok:
        return output or b""
    message = errors.decode(errors="replace").strip()
    if any(sign in message for sign in ("No space left", "quota exceeded", "Out of diskspace")):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    raise GitError(f"git failed with status {process.returncode}: {message[-500:]}")


def fields(output: bytes) -> list[str]:
    """The words of `-z` output."""
    return os.fsdecode(output).split("\0")[:-1]


def nul_joined(paths: Iterable[str]) -> bytes:
    """The input for `-z --stdin`."""
    return os.fsencode("".join(f"{path}\0" for path in paths))


def quoted(text: str) -> str:
    """As git reads a path in a stream or a variable, and a value in its settings."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def supported_version() -> str:
    """What `git --version` prints. Refuses a git that is too old."""
    version = Git(Path(Path(__file__).anchor)).run("--version").decode(errors="replace").strip()
    if tuple(map(int, re.findall(r"\d+", version))) < _OLDEST_VERSION:
        message = "Bifrost needs git {}.{} or later, and found {}.".format(
            *_OLDEST_VERSION, version
        )
        raise Blocked("git_too_old", message, "Install a newer git.")
    return version


@dataclass
class Git:
    """Git in a folder, with an environment."""

    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)

    def with_env(self, **variables: str) -> "Git":
        return Git(self.cwd, {**self.env, **variables})

    def with_settings(self, settings: Mapping[str, str]) -> "Git":
        """Through the environment, since `-c` cannot spell a key that contains "="."""
        first = int(self.env.get("GIT_CONFIG_COUNT") or 0)
        added: dict[str, str] = {}
        for number, (key, value) in enumerate(settings.items(), first):
            added |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return self.with_env(**added, GIT_CONFIG_COUNT=str(first + len(settings)))

    @contextmanager
    def talk(
        self, *args: str | Path, stdout: int | IO[bytes] = subprocess.PIPE
    ) -> Iterator[subprocess.Popen[bytes]]:
        """A git process with its standard input open. It is gone when the block ends."""
        # Without HOME, git finds no global settings, attributes or ignore rules.
        environment = {
            **programs.bare_environment(),
            "LC_ALL": "C",
            # Unlike protocol.allow, no setting of a repository overrides it.
            "GIT_ALLOW_PROTOCOL": "none",
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_DEFAULT_REF_FORMAT": "files",
            "GIT_NO_LAZY_FETCH": "1",
            "GIT_NO_REPLACE_OBJECTS": "1",
            "GIT_OPTIONAL_LOCKS": "0",
            **self.env,
        }
        argv = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *args]
        pipe = subprocess.PIPE
        try:
            process = subprocess.Popen(
                argv,
                executable=programs.executable("git"),
                cwd=self.cwd,
                env=environment,
                stdin=pipe,
                stdout=stdout,
                stderr=pipe,
            )
        except FileNotFoundError as error:
            if error.filename != "git":
                raise
            raise BifrostError(
                "git was not found, and Bifrost needs it to record changes.",
                "Install git, and put it on the PATH of the watcher.",
            ) from None
        with process:
            try:
                yield process
            finally:
                # On SIGTERM git removes its lock files. A stale one would block the next command.
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(1)
                process.kill()
                assert process.stdin
                # Flushing to a dead git fails, which must not hide the cause, such as a cancel.
                with suppress(BrokenPipeError):
                    process.stdin.close()

    def run(self, *args: str | Path, feed: bytes = b"", ok: Sequence[int] = (0,)) -> bytes:
        with self.talk(*args) as process:
            return finish(process, feed, ok)

    def ask(self, *args: str, feed: bytes = b"") -> str:
        """A short answer, which is empty for no."""
        return os.fsdecode(self.run(*args, feed=feed, ok=(0, 1))).strip()

    def fields(self, *args: str, paths: Iterable[str] = (), ok: Sequence[int] = (0,)) -> list[str]:
        """The answer of a `-z` command, which may read `paths` with `--stdin`."""
        return fields(self.run(*args, feed=nul_joined(paths), ok=ok))

    def commit_named(self, name: str) -> str | None:
        with suppress(GitError, ValueError):
            commit = self.ask("rev-parse", "--verify", "-q", "--end-of-options", name + "^{commit}")
            return commit if commit.isalnum() else None  # Git answers "^main" with a range's end.
        return None

    def missing(self, ids: Iterable[str]) -> set[str]:
        """The objects among `ids` that it does not have. That is all, if the repository is gone."""
        asked = set(ids)
        with suppress(GitError, OSError):
            feed = "".join(f"{name}\n" for name in asked).encode()
            found = self.ask("cat-file", "--batch-check=%(objectname)", "--buffer", feed=feed)
            return asked - set(found.splitlines())
        return asked

    def filtered(self, paths: Iterable[str]) -> set[str]:
        """Those of `paths` that git passes through a program, such as LFS."""
        words = self.fields("check-attr", "-z", "--stdin", "filter", paths=paths)
        answers = zip(words[::3], words[2::3], strict=True)
        return {path for path, driver in answers if driver not in ("unspecified", "unset")}
