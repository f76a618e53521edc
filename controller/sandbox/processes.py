"""Child processes that never outlive their owner."""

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

_MOST_RESERVED = 64
_reserved: list[int] = []  # Descriptors.


def free_port() -> int:
    """A loopback port below the ephemeral range, which no outgoing connection can take meanwhile.

    Its server may take seconds to bind it. Holding the UDP port of that number keeps other callers off it.
    """
    while True:
        port = random.SystemRandom().randrange(10_000, 32_000)
        with socket.socket() as probe, socket.socket(type=socket.SOCK_DGRAM) as mark, contextlib.suppress(OSError):
            mark.bind(("127.0.0.1", port))
            probe.bind(("127.0.0.1", port))
            _reserved.append(mark.detach())
            if len(_reserved) > _MOST_RESERVED:
                os.close(_reserved.pop(0))
            return port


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

    def stop(self, how: signal.Signals = signal.SIGKILL, patience: float = 20) -> int | None:
        """End it, and return its exit status."""
        child, self.child = self.child, None
        if child is None:
            return None
        if child.poll() is None:
            child.send_signal(how)
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(patience)
        if child.poll() is None:
            os.killpg(child.pid, signal.SIGKILL)
        _tell_reaper(f"-{child.pid}")
        return child.wait()

    def _launch(self) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            # Its own session, so that Ctrl-C reaches only the owner, which stops things in order.
            return subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, **self._options
            )
