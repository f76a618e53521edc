"""The Celery worker, on a thread so that the main one keeps the signals."""

import gc
import json
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from celery.worker import WorkController, state

from controller import db_faults, signals
from controller.errors import StartupError
from controller.worker import ControllerStep, Runtime
from nsdash.celery import app
from nsdash.serve import boot, web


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
    # The collector would otherwise walk all of Django again and again during a burst.
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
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


def run(host: str, health_port: int | None) -> None:
    boot.require_production("worker")
    boot.require_migrated()
    boot.say(f"Cluster:    {boot.describe_cluster(verify=True)}")
    listener = None if health_port is None else web.listen(host, health_port)
    with running() as worker:
        if listener:
            _serve_health(listener, worker)
        while not worker.failure():
            worker.thread.join(0.5)


def _serve_health(listener: socket.socket, worker: Worker) -> None:
    """A worker has no pages, so this answers any GET as /healthz does."""

    class Health(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            fault = db_faults.memory.fault  # A restart would not cure it.
            problem = "" if fault else worker.stuck()
            answer = {"ok": not problem, "problem": problem} | ({"database": str(fault)} if fault else {})
            self.send_response(503 if problem else 200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("", 0), Health, bind_and_activate=False)
    server.socket.close()
    server.socket = listener
    threading.Thread(target=server.serve_forever, name="health", daemon=True).start()
