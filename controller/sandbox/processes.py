"""Child processes that never outlive the process that started them."""

import contextlib
import os
import random
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from controller.basics.errors import StartupError

_PORT_ATTEMPTS = 1000
_MAX_RESERVATIONS = 64
_reservations: list[int] = []  # The file descriptors of the UDP sockets that reserve ports, oldest first.


def free_port() -> int:
    """A free loopback port. It is below the ephemeral range, so no outgoing connection can take it.

    A server may take seconds to bind the port. Meanwhile the UDP port of the same number stays bound, which makes this
    function skip that number, in other processes too.
    """
    for _ in range(_PORT_ATTEMPTS):
        port = random.SystemRandom().randrange(10_000, 32_000)
        with socket.socket() as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp, contextlib.suppress(OSError):
            udp.bind(("127.0.0.1", port))
            tcp.bind(("127.0.0.1", port))
            _reservations.append(udp.detach())
            if len(_reservations) > _MAX_RESERVATIONS:
                os.close(_reservations.pop(0))
            return port
    raise StartupError("Cannot bind any port on 127.0.0.1. Check that the loopback interface is up.")


@cache
def _reaper() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-I", str(Path(__file__).with_name("reaper.py"))],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,
    )


def _tell_reaper(line: str) -> None:
    pipe = _reaper().stdin
    assert pipe
    pipe.write(f"{line}\n".encode())


class Process:
    """A program with a log file, which can be stopped and started again."""

    def __init__(self, command: Sequence[object], log: Path, **options: Any) -> None:
        self.command = [str(part) for part in command]
        self.log = log
        self._options = options
        self.child: subprocess.Popen[bytes] | None = None

    def start(self, ready: Callable[[], object] = lambda: True, timeout: float = 90) -> None:
        name = Path(self.command[0]).name
        try:
            self.child = self._launch()
        except OSError as error:
            raise StartupError(f"Cannot run {self.command[0]}: {error.strerror}.") from None
        _tell_reaper(f"+{self.child.pid}")
        deadline = time.monotonic() + timeout
        while True:
            with contextlib.suppress(OSError):
                if ready():
                    return
            if self.child.poll() is not None or time.monotonic() > deadline:
                self.stop()
                last = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise StartupError(f"{name} did not start: {last[:300]}")
            time.sleep(0.1)

    def stop(self, how: signal.Signals = signal.SIGKILL, timeout: float = 20) -> int | None:
        """Send the signal, kill the process if it still runs after `timeout` seconds, and return its exit status."""
        child, self.child = self.child, None
        if child is None:
            return None
        if child.poll() is None:
            child.send_signal(how)
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(timeout)
        if child.poll() is None:
            os.killpg(child.pid, signal.SIGKILL)
        _tell_reaper(f"-{child.pid}")
        return child.wait()

    def _launch(self) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            # In a new session the child does not get Ctrl-C, so the parent can stop its children in order.
            return subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, **self._options
            )
