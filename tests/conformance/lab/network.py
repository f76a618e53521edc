"""The lab's network: a bridge, and a network namespace on it for each pod.

Fission's programs listen on every interface, so all of this lives inside one outer network
namespace that has no link to the machine. `python -m tests.conformance` creates it.
"""

import socket
import subprocess
from ipaddress import ip_network
from itertools import islice

GATEWAY = "10.244.0.1"
SERVICES = "10.96.0.0/16"  # The sandbox's range for cluster addresses.
_addresses = islice(ip_network("10.244.0.0/16").hosts(), 1, None)


def prepare(folder):
    """Call once, in the outer namespace."""
    if [name for _, name in socket.if_nameindex() if _is_up(name)]:
        raise RuntimeError("The lab runs only in a new network namespace. Start it with `make conformance`.")
    _run("mount", "-t", "tmpfs", "lab", "/run")  # `ip netns` keeps its names there.
    resolver = folder / "resolv.conf"
    resolver.write_text(f"nameserver {GATEWAY}\n")
    _run("mount", "--bind", resolver, "/etc/resolv.conf")
    _ip(
        "link set lo up",
        "link add pods type bridge",
        f"address add {GATEWAY}/16 dev pods",
        "link set pods address 02:00:00:00:00:01 up",  # Or it would change as pods come and go.
        f"route add local {SERVICES} dev lo",
    )


class PodNetwork:
    def __init__(self):
        address = next(_addresses)
        self.address, self._name = str(address), f"pod{int(address) % 65536}"
        _ip(
            f"netns add {self._name}",
            f"link add {self._name} type veth peer name eth0 netns {self._name}",
            f"link set {self._name} master pods up",
        )
        _ip(
            "link set lo up",
            f"address add {address}/16 dev eth0",
            "link set eth0 up",
            f"route add default via {GATEWAY}",
            inside=self._name,
        )

    @property
    def enter(self):
        """The start of a command that runs in it."""
        return ["nsenter", f"--net=/run/netns/{self._name}"]

    def close(self):
        _ip(f"netns delete {self._name}")


def _is_up(interface):
    return bool(_run("ip", "link", "show", "dev", interface, "up"))


def _ip(*lines, inside=""):
    _run("ip", *(["-netns", inside] if inside else []), "-batch", "-", stdin="\n".join(lines))


def _run(*command, stdin=None):
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout
