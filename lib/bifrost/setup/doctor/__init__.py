"""Finding what is wrong with a set-up, without changing it."""

from collections.abc import Callable, Iterator

from bifrost.base.config import Config, load_config
from bifrost.base.errors import BifrostError
from bifrost.setup.doctor import agents, confinement, guards, machine, places, services, trials
from bifrost.setup.doctor.check import Check, fail, warn

Checks = Callable[[Config], Iterator[Check]]

_WITH_A_CONFIG: tuple[Checks, ...] = (
    places.config_files,
    places.newer_keys,
    places.workspace,
    places.spool,
    guards.guards,
    guards.test_commands,
    confinement.sandbox,
    machine.scripts,
    machine.helpers,
    agents.agents,
    agents.variables,
    confinement.providers,
    trials.repos,
    services.watcher,
    services.http,
)


def examine(config_path: str | None, *toolsets: Checks) -> Iterator[Check]:
    """`toolsets` checks what lies beside this layer, such as Herdr."""
    yield from machine.installation()
    yield machine.git()
    try:
        config = load_config(config_path)
    except BifrostError as error:
        yield fail("config", error.message, error.remedy or "Correct the config.")
        return
    for checks in (*_WITH_A_CONFIG, *toolsets, services.tunnel):
        try:
            yield from checks(config)
        except BifrostError as error:
            yield warn(checks.__name__, error.message, error.remedy or "Mend that.")
        except OSError as error:
            detail = f"This could not be checked: {error}."
            yield warn(checks.__name__, detail, "Check that file and its permissions.")
