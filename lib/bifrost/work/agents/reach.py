"""What an agent must reach: its provider, its sign-in and its MCP servers. Never a repo's word."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Template

from bifrost.base.config import Agent, Config
from bifrost.process.sandbox import hosts
from bifrost.work.agents import registry
from bifrost.work.agents.clouds import PROVIDERS, read_settings

PROXY_SETTING = re.compile(
    r"""(?P<name>\b(?:https?|all)_proxy["']?\s*[:=]\s*["']?)([^\s"']+)""", re.I
)
# A whole value, and not a word in a text, as of a rule about commands.
_ADDRESS = re.compile(r"""(?:(?:^[^\S\n]*|[:=,\[]\s*)["']|=\s*)((?:http|ws)s?://[^\s"',]+)""", re.M)
_NO_SETTING = re.compile(r"""^[^\S\n]*(#|//).*|"\$schema"\s*:\s*"[^"]*"|"\w+\([^"]*\)\"""", re.M)
_NAMES_A_PROVIDER = re.compile(
    r"((?<!data)base.?url|api.?(base|url|host)|endpoint(.url)?|ollama.host)$", re.I
)


@dataclass(frozen=True)
class Reach:
    hosts: list[str]
    # The words of its settings, among them the commands of its MCP servers and hooks.
    words: list[str]
    # One that only its settings name.
    proxy: str


def of(config: Config, agent: Agent, env: Mapping[str, str]) -> Reach:
    """`env` is what it is started with."""
    profile, own = registry.needs_of(agent), tuple(registry.variables_of(config, agent))
    options = [f"={word}" for word in agent.args]
    if profile.reader:
        text = "\n".join([*options, *_files(config, agent, env)])
    else:
        names = {word.partition("=")[0] for word in agent.args if word.startswith("-")}
        given = agent.option_values(*filter(_NAMES_A_PROVIDER.search, names))
        text = "\n".join(f"={value}" for value in given)
    for name, value in env.items():
        is_given = name in (*agent.env, *agent.pass_env) and _NAMES_A_PROVIDER.search(name)
        if is_given or any(Path(name).match(each) for each in own):
            text += f"\n{name}={value}"
    text = _NO_SETTING.sub("", text)
    addresses = _ADDRESS.findall(PROXY_SETTING.sub("", text))
    keys = (name.removesuffix("_API_KEY").lower() for name in env if name.endswith("_API_KEY"))
    named = [*profile.hosts(agent, env), *(host for key in keys for host in PROVIDERS.get(key, ()))]
    for cloud in registry.clouds_of(config, agent):
        named += (Template(h).safe_substitute({**env, **cloud.own_variables}) for h in cloud.hosts)
    found = {*(host.lower() for host in named if "$" not in host), *map(hosts.entry_for, addresses)}
    proxy = PROXY_SETTING.search(text)
    words = re.findall(r"""(?<=["'\s])~?/[^\s"']+""", text)
    return Reach(sorted(filter(None, found)), words, proxy[2] if proxy else "")


def _files(config: Config, agent: Agent, env: Mapping[str, str]) -> Iterator[str]:
    paths = [
        path
        for state in registry.needs_of(agent).state
        for pattern in (*state.settings, *state.sign_in)
        for path in state.place(env).glob(pattern)
    ]
    for word in (*agent.args, env.get("OPENCODE_CONFIG", "")):
        path = Path(re.sub(r"^-[\w-]+=", "", word))
        if path.is_absolute() and not path.is_relative_to(config.workspace):
            paths += [path] * (path.suffix in (".json", ".jsonc", ".toml"))
    return map(read_settings, paths)
