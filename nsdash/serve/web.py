"""The web server."""

import errno
import os
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from django.conf import settings

from controller.errors import StartupError
from nsdash.serve import boot

LONGEST_SOCKET_MESSAGE = 1024  # Browsers have nothing to say on it.
EVERYWHERE = ("0.0.0.0", "::")


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise StartupError(f"Port {port} on {host} is already in use. Choose another port.") from None
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "the name does not resolve"
        raise StartupError(f"Cannot listen on {host} port {port}: {cause}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(host: str, listener: socket.socket) -> str:
    return f"http://{_host_name(host)}:{listener.getsockname()[1]}"


def serve(host: str, listener: socket.socket, should_stop: Callable[[], bool] = lambda: False) -> None:
    from nsdash.asgi import application
    from nsdash.web import gateway

    class Server(uvicorn.Server):
        async def on_tick(self, counter: int) -> bool:
            return await super().on_tick(counter) or should_stop()

    settings.ALLOWED_HOSTS.append(_host_name(host))
    config = uvicorn.Config(
        application,
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        ws_max_size=LONGEST_SOCKET_MESSAGE,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=2,
        forwarded_allow_ips=settings.TRUSTED_PROXIES,
    )
    _limit_slow_readers(listener, unsent=2 * gateway.PIECE, seconds=gateway.STALL_SECONDS)
    Server(config).run([listener])


def run(host: str, port: int) -> None:
    boot.require_production("web")
    with listen(host, port) as listener:
        boot.require_migrated()
        boot.say(f"Dashboard:  {address_of(host, listener)}")
        boot.announce_first_account()
        serve(host, listener)


def _limit_slow_readers(listener: socket.socket, *, unsent: int, seconds: int) -> None:
    """Where the system can. Connections inherit both options.

    Without the first, megabytes of an export are made for a client that reads none. Without the second, a
    connection that was given up on stays open for as long as its last bytes are unread.
    """
    for name, value in (("TCP_NOTSENT_LOWAT", unsent), ("TCP_USER_TIMEOUT", seconds * 1000)):
        with suppress(AttributeError, OSError):
            listener.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def _host_name(host: str) -> str:
    return "localhost" if host in EVERYWHERE else f"[{host}]" if ":" in host else host
