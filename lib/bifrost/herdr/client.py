"""The three commands that Bifrost ever gives Herdr: agent list, agent get and pane read."""

import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bifrost.base.config import Config, inherited, load_config
from bifrost.base.documents import Json
from bifrost.base.errors import BifrostError
from bifrost.base.text import clip, listed
from bifrost.guard.redact import Redacted
from bifrost.herdr import output, screen, settings, ssh
from bifrost.herdr.records import AgentState, Pane, PaneStatus, PaneText
from bifrost.herdr.settings import PREFIX
from bifrost.process.command import Exit, Stop, capture
from bifrost.work.outgoing import redacted, redactor_for

SOURCES = ("visible", "recent", "recent-unwrapped", "detection")
DEFAULT_RECENT_LINES = 80

# w1:pA, or before Herdr 0.7.0 w65a1c2-3. Neither can be taken for an option.
_PANE_ID = re.compile(r"\w[\w-]{0,31}:p[0-9A-Z]{1,13}|w[0-9a-f]{1,32}-[0-9]{1,10}", re.ASCII)
_MOST_ERROR_CHARACTERS = 2000
_SSH_FAILED, _SHELL_CANNOT_RUN = 255, (126, 127)

log = logging.getLogger("bifrost.herdr")


class Herdr:
    """All that it returns or raises is redacted, and names no SSH host, user or key."""

    def __init__(
        self, config: Config | str | None, check_cancelled: Callable[[], None] = lambda: None
    ) -> None:
        """`check_cancelled` is called while a command runs, and ends it by raising."""
        self.settings = settings.Settings(config)
        self._config = None
        with suppress(BifrostError):
            self._config = config if isinstance(config, Config) else load_config(config)
        self._redactor = redactor_for(self._config)
        self._cancelled = check_cancelled

    def agents(self) -> list[Pane]:
        return [
            {
                **self._state(agent),
                "workspace_id": self._text(agent.get("workspace_id")),
                "tab_id": self._text(agent.get("tab_id")),
            }
            for agent in self._list()[0]
        ]

    def status(self, pane_id: str) -> PaneStatus:
        pane_id = _well_formed(pane_id)
        self._require_live(pane_id)
        result, _ = output.reply(self._run("agent", "get", pane_id))
        agent = result.get("agent")
        if not isinstance(agent, dict) or agent.get("pane_id") != pane_id:
            raise output.malformed(f"is not JSON about the agent in {pane_id}")
        return {"type": result.get("type"), **self._state(agent), "raw_keys": sorted(result)}

    def read(self, pane_id: str, source: str = "visible", lines: int | None = None) -> PaneText:
        pane_id, most = _well_formed(pane_id), self.settings.max_lines
        if lines is not None and not 1 <= lines <= most:
            raise BifrostError(f"lines must be from 1 to {most}.")
        options, kept = ["--source", source], lines
        if source.startswith("recent"):
            kept = lines or min(DEFAULT_RECENT_LINES, most)
            # Asked for text, Herdr may scroll the pane with mouse events. For ANSI it never does.
            options += ["--lines", str(kept), "--format", "ansi"]
        preamble = self._require_live(pane_id)
        raw = output.without_preamble(self._run("pane", "read", pane_id, *options), preamble)
        text = ssh.masked(screen.readable(raw, self._redactor), self.settings.remote)
        if kept:
            text = screen.last_lines(text, kept)
        return {
            "pane_id": pane_id,
            "source": source,
            "lines_requested": lines,
            "truncated": len(text) > self.settings.max_output_chars,
            "text": Redacted(screen.newest(text, self.settings.max_output_chars)),
        }

    def _list(self) -> tuple[list[Json], str]:
        result, preamble = output.reply(self._run("agent", "list"))
        agents = result.get("agents")
        if not isinstance(agents, list) or not all(map(_has_a_pane, agents)):
            raise output.malformed("is JSON, but not a list of agents")
        return agents, preamble

    def _require_live(self, pane_id: str) -> str:
        """Herdr itself would read any pane, a plain shell too. Returns the login's preamble."""
        agents, preamble = self._list()
        live = [agent["pane_id"] for agent in agents]
        if pane_id not in live:
            raise BifrostError(
                f"agent_not_found: {pane_id} is not the pane of a live agent.",
                f"Use one of {listed(live, 20)}." if live else "Herdr has no agents now.",
            )
        return preamble

    def _state(self, agent: Json) -> AgentState:
        cwd, name = self._text(agent.get("cwd")), self._text(agent.get("name"))
        return {
            "pane_id": self._text(agent["pane_id"]) or "",
            "agent": self._text(agent.get("agent")),
            "agent_status": self._text(agent.get("agent_status")),
            "cwd": cwd and ssh.masked(cwd, self.settings.remote),
            "name": name and ssh.masked(name, self.settings.remote),
        }

    def _text(self, value: object) -> str | None:
        return redacted(value, self._redactor) if isinstance(value, str) else None

    def _run(self, *arguments: str) -> str:
        log.debug("herdr %s", " ".join(arguments))
        argv = [os.path.expanduser(self.settings.herdr_bin), *arguments]
        if remote := self.settings.remote:
            argv = ssh.command_line(self.settings, remote, arguments)
        env = inherited(self._config) | self.settings.server_choice
        seconds = self.settings.timeout_seconds
        ended, stdout, stderr = capture(argv, env, seconds, cwd=Path.cwd(), check=self._cancelled)
        if ended.code == 0:
            return stdout
        error = self._explained(ended, stderr if stderr.strip() else stdout)
        log.info("herdr %s: %s", " ".join(arguments), error.message)
        log.debug("Its stderr: %r", redacted(stderr, self._redactor))
        raise error

    def _explained(self, ended: Exit, printed: str) -> BifrostError:
        remote = self.settings.remote
        if ended.stop is Stop.TIMEOUT:
            return BifrostError(
                f"timeout: Herdr gave no answer in {self.settings.timeout_seconds:g} s.",
                f"Check that it{' and the connection work' if remote else ' works'}, "
                f"or raise {PREFIX}TIMEOUT_SECONDS.",
            )
        if ended.start_error and remote:
            return BifrostError(
                f"executable_not_found: ssh cannot be started: {ended.start_error}.",
                "Install the OpenSSH client, and put it on Bifrost's PATH.",
            )
        if ended.start_error:
            return BifrostError(
                f"executable_not_found: {self.settings.herdr_bin} cannot be started: "
                f"{ended.start_error}.",
                f"Install Herdr, give its full path in {PREFIX}HERDR_BIN, "
                f"or name the machine where it runs in {PREFIX}SSH_HOST.",
            )
        if ended.code is None or ended.code < 0:
            return BifrostError("command_failed: The command was killed.", "Try again.")
        if remote and ended.code == _SSH_FAILED:
            message, remedy = ssh.failure(printed)
            return BifrostError(f"command_failed: ssh failed. {message}", remedy)
        if remote and ended.code in _SHELL_CANNOT_RUN:
            return BifrostError(
                "executable_not_found: The remote shell cannot find or run Herdr.",
                f"Give its full path in {PREFIX}HERDR_BIN: PATH is often shorter over ssh.",
            )
        code, words, remedy = output.failure(ended.code, printed, over_ssh=remote is not None)
        what = f"reported {clip(code, 60)}" if code else f"exited with {ended.code}"
        words = ssh.masked_error(screen.readable(words, self._redactor), remote)
        words = screen.newest(words.rstrip("."), _MOST_ERROR_CHARACTERS)
        return BifrostError(f"command_failed: Herdr {what}{words and f': {words}'}.", remedy)


def _has_a_pane(agent: object) -> bool:
    return isinstance(agent, dict) and isinstance(agent.get("pane_id"), str)


def _well_formed(pane_id: str) -> str:
    if not _PANE_ID.fullmatch(trimmed := pane_id.strip()):
        raise BifrostError(
            "pane_id must be a pane id such as w1:p2 or w1:pA, not an agent's name or kind.",
            "Copy one from the list of agents.",
        )
    return trimmed
