"""Connect ChatGPT: run the server, the watcher and OpenAI's tunnel-client until Ctrl-C.

It asks once for what it cannot find, and keeps the key in the system's keyring. Or set these, in
the environment or in the .env beside the config:
  TUNNEL_CLIENT_EXE        the program, if it is not on the PATH
  SAFE_BIFROST_TUNNEL_ID   tunnel_ and 32 letters or digits
  CONTROL_PLANE_API_KEY    a runtime key with Tunnels Read and Use

example: bifrost tunnel
"""

import getpass
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from threading import Lock

from bifrost.base.config import Config, find_config
from bifrost.base.env_file import variables_beside
from bifrost.base.errors import BifrostError
from bifrost.cli.terminal.command import Command, Parser
from bifrost.cli.terminal.console import Console
from bifrost.process.relayed import interrupt_on_stop_signals
from bifrost.setup.tunnel import settings, stores
from bifrost.setup.tunnel.session import Session, Tunnel, sole_tunnel
from bifrost.setup.tunnel.settings import ID_VARIABLE, KEY_VARIABLE, PROGRAM, PROGRAM_VARIABLE
from bifrost.spool.layout import Spool
from bifrost.work.queue import presence

_TRIES = 3


def declare(parser: Parser) -> None:
    parser.add_argument("--tools", metavar="LIST", default="tasks", help="as for bifrost-mcp")
    parser.add_argument("--reset-key", action="store_true", help="forget the stored key, and exit")


def run(cli: Command) -> None:
    if cli.reset_key:
        _reset_key(cli.config_path)
        return
    config, console, one_line_at_a_time = cli.config, cli.console, Lock()

    def say(line: str) -> None:
        with one_line_at_a_time:
            console.line(line)

    with sole_tunnel(config):
        setup = _Setup(config, say)
        interrupt_on_stop_signals()
        with suppress(KeyboardInterrupt), Session(config, setup.tunnel, say) as session:
            console.redactor.learn(*session.secrets)
            session.start_bifrost(cli.tools)
            session.check()
            setup.keep()
            say(f"Opening {setup.tunnel.id}. In ChatGPT, choose Tunnel and no authentication.")
            say("Keep this running. Ctrl-C closes the tunnel.")
            session.run()
    with suppress(OSError):  # The terminal may be gone.
        say("The tunnel is closed.")


class _Setup:
    """Finds what the tunnel needs, asks for the rest, and can keep the answers."""

    def __init__(self, config: Config, say: Callable[[str], None]) -> None:
        self._config, self._say = config, say
        self._answers: dict[str, str] = {}
        self._stores: list[stores.Store] = []
        where = f"{PROGRAM} (github.com/openai/{PROGRAM}) is not on the PATH. Its full path"
        self.tunnel = Tunnel(
            settings.find_program(config)
            or self._ask(where, PROGRAM_VARIABLE, settings.checked_program),
            settings.find_id(config) or self._ask("Tunnel id", ID_VARIABLE, settings.checked_id),
            self._find_key()
            or self._ask("Runtime API key (not shown)", KEY_VARIABLE, settings.checked_key),
        )
        settings.check_no_agent_is_given(config, self.tunnel.key)
        holders = sorted(settings.holders_of(self.tunnel.key))
        if holders and presence.is_watched(Spool(config.spool_dir)):
            say(
                f"A watcher is running already. If it has {' or '.join(holders)} too, its agents "
                "may get the tunnel's key. Stop it, and the tunnel's own will take over."
            )
            return
        for name in sorted(set(holders) - {KEY_VARIABLE}):
            say(f"{name} holds the tunnel's key, so agents will not get it. Give them their own.")

    def _find_key(self) -> str | None:
        if given := settings.variable(self._config, KEY_VARIABLE):
            return settings.checked_key(given)
        path = settings.variable(self._config, stores.PATH_VARIABLE)
        if path and sys.platform != "win32":
            self._say(f"{stores.PATH_VARIABLE} is ignored: DPAPI exists only on Windows.")
        try:
            self._stores = stores.available(path)
            return next(filter(None, (store.load() for store in self._stores)), None)
        except BifrostError as error:
            self._say(str(error))
            return None

    def _ask(self, question: str, name: str, checked: Callable[[str], str]) -> str:
        is_terminal = sys.stdin.isatty()
        read = getpass.getpass if name == KEY_VARIABLE and is_terminal else input
        tries = _TRIES if is_terminal else 1
        while True:
            try:
                self._answers[name] = checked(read(f"{question}: ").strip())
                return self._answers[name]
            except EOFError:
                raise BifrostError(
                    f"{name} is not set, and there is nobody to ask.",
                    f"Run this in a terminal, or set it in {self._config.env_file}.",
                ) from None
            except BifrostError as error:
                if not (tries := tries - 1):
                    raise
                self._say(error.message)
            finally:
                if not is_terminal:
                    self._say("")

    def keep(self) -> None:
        """A failure costs only the same question next time, so the tunnel goes on."""
        if plain := {name: value for name, value in self._answers.items() if name != KEY_VARIABLE}:
            try:
                path = settings.remember(self._config, plain)
                self._say(f"Saved {' and '.join(plain)} in {path}.")
            except OSError as error:
                self._say(f"{self._config.env_file} cannot be written: {error.strerror}.")
        if KEY_VARIABLE in self._answers:
            self._say(self._keep_key())

    def _keep_key(self) -> str:
        obstacle = "This system has no keyring."
        try:
            if self._stores:
                self._stores[0].save(self.tunnel.key)
                return f"Saved the key in {self._stores[0]}."
        except BifrostError as error:
            obstacle = str(error)
        return (
            f"{obstacle} The key was not saved, and will be asked for again. To keep it in plain "
            f"text instead, set {KEY_VARIABLE} in {self._config.env_file}."
        )


def _reset_key(config_path: str | None) -> None:
    variables = dict(os.environ)
    with suppress(BifrostError):  # The stored key belongs to no one config.
        variables = variables_beside(find_config(config_path)) | variables
    console = Console(None)
    candidates = stores.available(variables.get(stores.PATH_VARIABLE))
    emptied = [str(store) for store in candidates if store.forget()]
    console.line(f"Removed the key from {' and '.join(emptied)}." if emptied else "No key is kept.")
    if variables.get(KEY_VARIABLE):
        console.line(f"{KEY_VARIABLE} is still set, in the environment or the config's .env.")
