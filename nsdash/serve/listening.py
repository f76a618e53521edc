"""Opens the listening sockets of the web server and of a worker's health probe."""

import errno
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from controller.basics.errors import StartupError

ALL = "all"  # Every address, of IPv4 and of IPv6, as far as the machine has them.
EVERYWHERE = ("0.0.0.0", "::")
_NO_SUCH_FAMILY = (errno.EAFNOSUPPORT, errno.EADDRNOTAVAIL)

Listeners = list[socket.socket]


@contextmanager
def listen(host: str, port: int) -> Iterator[Listeners]:
    """Open a socket for each address family.

    On one dual-stack socket, no IPv4 client would match NSDASH_TRUSTED_PROXIES.
    """
    with ExitStack() as stack:
        listeners: Listeners = []
        for address in EVERYWHERE if host == ALL else (host,):
            try:
                listener = socket.create_server(
                    (address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET
                )
            except OSError as error:
                if listeners and error.errno in _NO_SUCH_FAMILY:
                    continue
                raise _cannot_listen(address, port, error) from None
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            listeners.append(stack.enter_context(listener))
            port = listener.getsockname()[1]
        yield listeners


def _cannot_listen(host: str, port: int, error: OSError) -> StartupError:
    if error.errno == errno.EADDRINUSE:
        return StartupError(f"Port {port} on {host} is already in use. Choose another port.")
    cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "the name does not resolve"
    return StartupError(f"Cannot listen on {host} port {port}: {cause}.")


def address_of(host: str, listeners: Listeners) -> str:
    return f"http://{host_name(host)}:{listeners[0].getsockname()[1]}"


def host_name(host: str) -> str:
    return "localhost" if host in (ALL, *EVERYWHERE) else f"[{host}]" if ":" in host else host
