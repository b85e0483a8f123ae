"""A run's network: what it may reach, and how its programs find the way out."""

from collections.abc import Iterable, Mapping

from bifrost.process.sandbox import hosts
from bifrost.process.sandbox.policy import PROXY, PROXY_PORT, Network

# Each JVM says on stderr that it picked these up. The last is for Maven 3.9.
_JAVA = (
    *(f"-D{scheme}.proxyHost=127.0.0.1" for scheme in ("http", "https")),
    *(f"-D{scheme}.proxyPort={PROXY_PORT}" for scheme in ("http", "https")),
    "-Daether.connector.http.useSystemProperties=true",
)


def of(
    entries: Iterable[str], ports: Iterable[int], env: Mapping[str, str], proxy: str = ""
) -> Network:
    """`proxy` is the user's own, if their variables name none."""
    entries = sorted({*entries})
    local = (port for host, port in map(hosts.split, entries) if port and hosts.is_loopback(host))

    def given(scheme: str) -> str:
        return env.get(f"{scheme}_proxy") or env.get(f"{scheme.upper()}_PROXY") or ""

    upstream = {scheme: given(scheme) or given("all") or proxy for scheme in ("http", "https")}
    return Network(entries, sorted({*ports, *local}), upstream | {"no": given("no")})


def variables(env: Mapping[str, str], network: Network | None) -> dict[str, str]:
    """The user's own proxy, and its password, stay outside."""
    ours = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), PROXY)
    ours["no_proxy"] = ",".join(hosts.LOOPBACK)
    kept = {name: value for name, value in env.items() if name.lower() not in ours}
    if network is None or network.hosts is None:
        return kept
    return {
        **kept,
        **ours,
        **{name.upper(): value for name, value in ours.items()},
        **dict.fromkeys(("YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"), PROXY),
        "NODE_USE_ENV_PROXY": "1",
        "JAVA_TOOL_OPTIONS": " ".join([*_JAVA, env.get("JAVA_TOOL_OPTIONS", "")]).strip(),
    }
