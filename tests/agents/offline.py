"""A network namespace with nothing but loopback. The CLIs call their vendors wherever they can."""

import os

import psutil

_CONNECT = (
    'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && '
    # The capabilities were lent for that alone, and bubblewrap refuses to start with them.
    'exec setpriv --inh-caps=-all --ambient-caps=-all "$@"'
)


def command(*argv):
    """`argv`, made to run in a new namespace."""
    user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    return ["unshare", "--net", *user, "sh", "-c", _CONNECT, "sh", *map(str, argv)]


def is_offline():
    return {name for name, link in psutil.net_if_stats().items() if link.isup} == {"lo"}
