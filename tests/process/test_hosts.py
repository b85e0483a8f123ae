"""The proxy's rules for names and addresses. Nothing here dials."""

from ipaddress import ip_address

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bifrost.process.sandbox.hosts import Allowlist, entry_for, is_bypassed, is_host
from bifrost.process.sandbox.request import parse

PUBLIC, OWN = "198.51.100.7", "198.51.100.9"
SPECIAL = (
    *("127.0.0.1", "127.8.9.1", "::1", "0.0.0.0", "::", "169.254.169.254", "fe80::1", "224.0.0.1"),
    *("255.255.255.255", "100.100.100.200", "168.63.129.16", "fd00:ec2::254", OWN),
    *("::ffff:127.0.0.1", "::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe", "2002:7f00:1::"),
    "::127.0.0.1",
)


def allows(entries, host, address, port=443, ports=()):
    return Allowlist(entries, ports, {ip_address(OWN)}).allows(host, port, ip_address(address))


@pytest.mark.parametrize(
    ("entry", "yes", "no"),
    [
        ("a.test", ["a.test"], ["b.a.test", "aa.test", "a.test.evil.test", "test"]),
        ("*.a.test", ["b.a.test", "c.b.a.test"], ["a.test", "ba.test", "a.test.b"]),
        ("api.*.a.test", ["api.eu.a.test"], ["api.evil.s3.a.test", "api.a.test"]),
        ("a.test:8443", [], ["a.test"]),
        ("*", ["a.test", "intranet"], []),
    ],
)
def test_a_name_is_allowed_only_by_an_entry_that_covers_it(entry, yes, no):
    assert [host for host in (*yes, *no) if allows([entry], host, PUBLIC)] == yes


@pytest.mark.parametrize("address", SPECIAL)
def test_no_name_or_wildcard_opens_a_special_address(address):
    for entry in ("a.test", "*.test", "*", "*.test:443"):
        assert not allows([entry], "a.test", address)
    assert not allows(["*"], address, address)


def test_the_owner_can_name_one():
    assert allows(["169.254.169.254"], "169.254.169.254", "169.254.169.254")
    assert allows(["a.test", OWN], "a.test", OWN)
    assert allows(["[::1]:443"], "::1", "::1")
    assert allows(["a.test:443"], "a.test", "127.0.0.1")
    assert allows(["a.test"], "a.test", "127.0.0.1", ports=[443])
    assert not allows(["a.test:443"], "a.test", "169.254.169.254")
    assert not allows(["a.test"], "a.test", "127.0.0.1", ports=[80])
    assert not allows([], "a.test", "127.0.0.1", ports=[443])


@pytest.mark.parametrize("address", ["10.1.2.3", "192.168.0.1", "172.20.0.1", "fd12::1"])
def test_a_companys_network_is_reached_by_name_and_is_no_public_host(address):
    assert allows(["mirror.test"], "mirror.test", address)
    assert not allows(["*"], "mirror.test", address)


def test_no_proxy_is_read_as_other_tools_read_it():
    listed = "localhost, .corp.test,*.lab.test 10.0.0.0/8,one.test:81,::1"
    hosts = ("corp.test", "a.corp.test", "a.lab.test", "10.2.3.4", "::1")

    assert all(is_bypassed(host, 80, listed) for host in hosts)
    assert not any(is_bypassed(h, 80, listed) for h in ("acorp.test", "one.test", "11.0.0.1"))
    assert is_bypassed("one.test", 81, listed) and is_bypassed("a.test", 80, "*")


def test_an_address_in_a_setting_allows_its_own_host_and_no_pattern():
    urls = ("https://me:pw@A.test/v1", "http://[::1]:8080/", "https://*.test", "http://${HOST}/")

    assert [*map(entry_for, urls)] == ["a.test", "[::1]:8080", None, None]


@pytest.mark.parametrize(
    "head",
    [
        "CONNECT a.test HTTP/1.1",
        "CONNECT a.test:0 HTTP/1.1",
        "CONNECT a.test:99999 HTTP/1.1",
        "CONNECT 2130706433:80 HTTP/1.1",
        "CONNECT 0x7f.1:80 HTTP/1.1",
        "CONNECT 127.1:80 HTTP/1.1",
        "CONNECT [fe80::1%eth0]:80 HTTP/1.1",
        "GET / HTTP/1.1\r\nHost: a.test",
        "GET http://a.test@evil.test/ HTTP/1.1",
        "GET http://a.test\\.evil.test/ HTTP/1.1",
        "GET http://a.test/ HTTP/1.1\r\nA: b\nHost: evil.test",
        "GET http://a.test/ HTTP/1.1\r\nA: b\r\n folded",
        "POST http://a.test/ HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked",
        "POST http://a.test/ HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2",
        "POST http://a.test/ HTTP/1.1\r\nContent-Length: -1",
    ],
)
def test_a_request_that_could_be_read_in_two_ways_is_refused(head):
    with pytest.raises(ValueError):
        parse(f"{head}\r\n\r\n".encode())


SOUND = (
    b"CONNECT A.test.:443 HTTP/1.0\r\n\r\n",
    b"POST http://a.test:81/x?y HTTP/1.1\r\nHost: evil.test\r\nContent-Length: 3\r\nA: b\r\n\r\n",
    b"PUT http://[::1]?y HTTP/1.1\r\nProxy-Authorization: x\r\nTransfer-Encoding: chunked\r\n\r\n",
)
PIECES = st.sampled_from([*(bytes([c]) for c in b"\r\n\0 \t:@/\\[]%.*#?09"), b"\r\n", b"\xb2"])
SLIPS = st.lists(st.tuples(st.integers(0, 99), st.integers(0, 3), PIECES | st.binary(max_size=3)))


@settings(derandomize=True, max_examples=1500, deadline=None, database=None)
@given(st.sampled_from(SOUND), SLIPS)
def test_whatever_is_accepted_is_passed_on_as_one_request_for_the_judged_host(head, slips):
    for at, length, piece in slips[:4]:
        head = head[:at] + piece + head[at + length :]
    try:
        request = parse(head)
    except ValueError:
        return

    assert is_host(request.host) and 0 < request.port < 65536
    if not request.is_tunnel:
        sent = request.head(for_a_proxy=True)
        assert parse(sent) == request
        assert sent.lower().count(b"\r\nhost:") == sent.count(b"\r\n\r\n") == 1
        assert sent.count(b"\n") == sent.count(b"\r") == sent.count(b"\r\n")
