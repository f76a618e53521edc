"""The Celery worker, on a thread so that the main one keeps the signals."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from celery.worker import WorkController, state

from controller import signals
from controller.errors import StartupError
from controller.worker import ControllerStep, Runtime
from nsdash.celery import app


class Worker:
    def __init__(self) -> None:
        app.steps["worker"].add(ControllerStep)
        name = f"nsdash.{os.getpid()}@{socket.gethostname()}"
        celery = WorkController(
            app=app, hostname=name, without_heartbeat=True, without_mingle=True, without_gossip=True
        )
        self.thread = threading.Thread(target=celery.start, name="celery", daemon=True)

    def failure(self) -> StartupError | None:
        if Runtime.current and Runtime.current.fatal:
            return Runtime.current.fatal
        return None if self.thread.is_alive() else StartupError("The Celery worker stopped; see the log above.")

    def stuck(self) -> str:
        return str(self.failure() or (Runtime.current.stuck() if Runtime.current else ""))


@contextmanager
def running() -> Iterator[Worker]:
    worker = Worker()
    worker.thread.start()
    try:
        yield worker
        if failure := worker.failure():
            raise failure
    finally:
        # The lease goes first, so that another worker need not wait for Celery to wind down.
        if Runtime.current:
            Runtime.current.stop()
        state.should_stop = 0
        signals.wake_workers()  # Ends its wait for a message.
        worker.thread.join(3)
