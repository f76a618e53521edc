"""The web server."""

import errno
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import uvicorn
from django.conf import settings

from controller.basics.errors import StartupError
from nsdash.serve import boot

if TYPE_CHECKING:
    from nsdash.serve.worker import Worker

LONGEST_SOCKET_MESSAGE = 1024  # Browsers have nothing to say on it.
ALL = "all"  # Every address, of IPv4 and of IPv6, as far as the machine has them.
EVERYWHERE = ("0.0.0.0", "::")
_NO_SUCH_FAMILY = (errno.EAFNOSUPPORT, errno.EADDRNOTAVAIL)

Listeners = list[socket.socket]


@contextmanager
def listen(host: str, port: int) -> Iterator[Listeners]:
    """A socket for each family. On one dual-stack socket, no IPv4 client would match NSDASH_TRUSTED_PROXIES."""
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
    return f"http://{_host_name(host)}:{listeners[0].getsockname()[1]}"


def serve(host: str, listeners: Listeners, worker: "Worker | None" = None) -> None:
    """With a worker in the same process, the probes speak for it too, and its failure stops the server."""
    from nsdash.asgi import application
    from nsdash.web import gateway, probes

    async def with_the_worker(scope: dict[str, Any], receive: Any, send: Any) -> None:
        await application(scope | {probes.WORKER_CHECK: worker.stuck if worker else None}, receive, send)

    class Server(uvicorn.Server):
        async def on_tick(self, counter: int) -> bool:
            return await super().on_tick(counter) or bool(worker and worker.failure())

    settings.ALLOWED_HOSTS.append(_host_name(host))
    config = uvicorn.Config(
        with_the_worker,
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        ws_max_size=LONGEST_SOCKET_MESSAGE,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=2,
        forwarded_allow_ips=settings.TRUSTED_PROXIES,
    )
    for listener in listeners:
        _limit_slow_readers(listener, unsent=2 * gateway.PIECE, seconds=gateway.STALL_SECONDS)
    Server(config).run(listeners)


def run(host: str, port: int) -> None:
    boot.require_production("web")
    with listen(host, port) as listeners:
        boot.require_migrated()
        boot.say(f"Dashboard:  {address_of(host, listeners)}")
        boot.announce_first_account()
        serve(host, listeners)


def _limit_slow_readers(listener: socket.socket, *, unsent: int, seconds: int) -> None:
    """Where the system can. Connections inherit both options.

    Without the first, megabytes of an export are made for a client that reads none. Without the second, a
    connection that was given up on stays open for as long as its last bytes are unread.
    """
    for name, value in (("TCP_NOTSENT_LOWAT", unsent), ("TCP_USER_TIMEOUT", seconds * 1000)):
        with suppress(AttributeError, OSError):
            listener.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def _host_name(host: str) -> str:
    return "localhost" if host in (ALL, *EVERYWHERE) else f"[{host}]" if ":" in host else host
