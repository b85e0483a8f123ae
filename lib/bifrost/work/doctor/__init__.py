"""Finding what is wrong with a set-up, without changing it."""

from collections.abc import Callable, Iterator

from bifrost.base.config import Config, load_config
from bifrost.base.errors import BifrostError
from bifrost.work.doctor import agents, guards, machine, places, services
from bifrost.work.doctor.check import Check, fail, warn

_WITH_A_CONFIG: tuple[Callable[[Config], Iterator[Check]], ...] = (
    places.config_files,
    places.workspace,
    places.spool,
    guards.guards,
    guards.test_commands,
    machine.sandbox,
    machine.helpers,
    agents.agents,
    services.watcher,
    services.http,
    services.herdr,
    services.tunnel,
)


def examine(config_path: str | None) -> Iterator[Check]:
    yield from machine.installation()
    yield machine.git()
    try:
        config = load_config(config_path)
    except BifrostError as error:
        yield fail("config", error.message, error.remedy or "Correct the config.")
        return
    for checks in _WITH_A_CONFIG:
        try:
            yield from checks(config)
        except BifrostError as error:
            yield warn(checks.__name__, error.message, error.remedy or "Mend that.")
        except OSError as error:
            detail = f"This could not be checked: {error}."
            yield warn(checks.__name__, detail, "Check that file and its permissions.")
