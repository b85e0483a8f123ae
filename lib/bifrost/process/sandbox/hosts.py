"""Which names and addresses a proxy may dial. Nothing here touches the network."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

Address = IPv4Address | IPv6Address
ANY = "*"
LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
_LAN = (
    *map(ip_network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10")),
    *map(ip_network, ("fc00::/7", "fec0::/10")),
)
# Clouds give out credentials at these, as they do at a link-local address.
_METADATA = (
    *map(ip_network, ("100.100.100.200", "168.63.129.16", "192.0.0.192", "0.0.0.0/8")),
    *map(ip_network, ("fd00:ec2::/32", "fd20:ce::254", "fd00:c1::a9fe:a9fe")),
)
_ENDS_IN_IPV4 = (*map(ip_network, ("::ffff:0:0/96", "64:ff9b::/96", "64:ff9b:1::/48")),)
_NAME = re.compile(r"(?:[a-z\d_-]{1,63}\.)*(?!\d+$|0x[\da-f]*$)[a-z\d_-]{1,63}", re.ASCII)


def address_in(host: str) -> Address | None:
    with suppress(ValueError):
        return ip_address(host)
    return None


def is_host(text: str) -> bool:
    """A resolver takes 0x7f.1 and 2130706433 for addresses, so those are no names."""
    is_name = len(text) < 254 and _NAME.fullmatch(text)
    return bool(is_name or ("%" not in text and address_in(text)))


def is_loopback(host: str) -> bool:
    return host in LOOPBACK or host.endswith(".localhost")


def split(entry: str) -> tuple[str, int | None]:
    """The host and the port of `host`, `host:port` or `[address]:port`."""
    found = re.fullmatch(r"(?:\[(.*)\]|([^:]*))(?::([0-9]{1,5}))?", entry)
    if found is None:
        return entry, None
    return found[1] or found[2] or "", int(found[3]) if found[3] else None


def joined(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def entry_for(url: str) -> str | None:
    """What allows an address that the owner gave."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if is_host(host := parts.hostname or ""):
            return joined(host, parts.port) if parts.port else host
    return None


def _matches(pattern: str, host: str) -> bool:
    """A leading `*.` stands for any names below. Any other `*` stays within one part."""
    wanted, parts = pattern.split("."), host.split(".")
    if wanted[0] == ANY:
        parts = parts[-len(wanted) :]
    return len(wanted) == len(parts) and all(map(fnmatchcase, parts, wanted))


def _plain(address: Address) -> Address:
    if isinstance(address, IPv6Address):
        if any(address in network for network in _ENDS_IN_IPV4):
            return IPv4Address(int(address) & 0xFFFFFFFF)
        return address.sixtofour or address
    return address


@dataclass(frozen=True)
class Allowlist:
    # Names, patterns and addresses, each for any port or for one.
    hosts: Sequence[str]
    ports: Collection[int] = ()
    # This machine's addresses.
    own: Collection[Address] = ()

    def _naming(self, host: str, port: int) -> Iterator[tuple[str, int | None]]:
        entries = ((name, its) for name, its in map(split, self.hosts) if its in (None, port))
        return ((name, its) for name, its in entries if _matches(name, host))

    def allows_name(self, host: str, port: int) -> bool:
        """Asked first, since even a look-up carries the name out."""
        return (is_loopback(host) and port in self.ports) or any(self._naming(host, port))

    def allows(self, host: str, port: int, address: Address) -> bool:
        """Whoever owns a name can point it anywhere, so a name alone opens no special address."""
        address, entries = _plain(address), list(self._naming(host, port))
        if not self.allows_name(host, port):
            return False
        if any(address_in(name) == address for name, _ in self._naming(str(address), port)):
            return True
        if address.is_loopback or address in self.own:
            is_named = any(name == host and its for name, its in entries)
            return is_named or (address.is_loopback and port in self.ports)
        is_special = address.is_link_local or address.is_multicast or address.is_reserved
        if is_special or any(address in network for network in _METADATA):
            return False
        if any(address in network for network in _LAN):
            return any(name != ANY for name, _ in entries)
        return bool(entries)


def is_bypassed(host: str, port: int, no_proxy: str) -> bool:
    """Whether NO_PROXY names it: by its domain, its address or its network."""
    address = address_in(host)
    for entry in no_proxy.lower().replace(",", " ").split():
        name, its = split(entry)
        with suppress(ValueError):
            if address and its in (None, port) and address in ip_network(name, strict=False):
                return True
        if its in (None, port) and (name == ANY or f".{host}".endswith("." + name.lstrip("*."))):
            return True
    return False
