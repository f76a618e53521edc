"""`--host all`, with loopback addresses in the place of the two wildcards."""

import socket

import pytest

from nsdash.serve import listening


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.mark.skipif(not has_ipv6(), reason="This machine has no IPv6 loopback")
def test_both_families_listen_on_one_port(monkeypatch):
    monkeypatch.setattr(listening, "EVERYWHERE", ("127.0.0.1", "::1"))
    with listening.listen("all", 0) as listeners:
        port = listeners[0].getsockname()[1]
        assert [each.getsockname()[:2] for each in listeners] == [("127.0.0.1", port), ("::1", port)]


def test_a_machine_without_ipv6_listens_on_ipv4(monkeypatch):
    monkeypatch.setattr(listening, "EVERYWHERE", ("127.0.0.1", "2001:db8::1"))  # No machine has it, so binding fails.
    with listening.listen("all", 0) as listeners:
        assert [each.family for each in listeners] == [socket.AF_INET]
