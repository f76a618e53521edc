"""The Celery worker. It runs on its own thread, so that the main thread can handle signals."""

import gc
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from celery.worker import WorkController, state
from django.conf import settings

from controller.basics.errors import StartupError
from controller.config import Config
from controller.database import signals
from controller.worker.celery import attach
from controller.worker.runtime import Runtime
from nsdash.celery import app
from nsdash.serve import listening
from nsdash.serve.cluster import describe_cluster
from nsdash.startup import process, schema
from nsdash.web import probes


class Worker:
    def __init__(self, config: Config) -> None:
        self.runtime = Runtime(config, in_production=settings.PRODUCTION)
        attach(app, self.runtime)
        name = f"nsdash.{os.getpid()}@{socket.gethostname()}"
        celery = WorkController(
            app=app, hostname=name, without_heartbeat=True, without_mingle=True, without_gossip=True
        )
        self.thread = threading.Thread(target=celery.start, name="celery", daemon=True)

    def failure(self) -> StartupError | None:
        if self.runtime.fatal:
            return self.runtime.fatal
        return None if self.thread.is_alive() else StartupError("The Celery worker stopped; see the log above.")

    def stuck(self) -> str:
        return str(self.failure() or self.runtime.stuck())


@contextmanager
def running(config: Config) -> Iterator[Worker]:
    worker = Worker(config)
    # The collector would otherwise walk all of Django again and again during a burst.
    gc.freeze()
    worker.thread.start()
    try:
        yield worker
        if failure := worker.failure():
            raise failure
    finally:
        # The lease goes first, so that another worker need not wait for Celery to wind down.
        worker.runtime.stop()
        state.should_stop = 0
        signals.wake_workers()  # This ends Celery's wait for a message.
        worker.thread.join(3)


def run(config: Config, host: str, health_port: int | None) -> None:
    process.require_production("worker")
    schema.require_migrated()
    process.announce(f"Cluster:    {describe_cluster(config, verify=True)}")
    with ExitStack() as stack:
        listeners = [] if health_port is None else stack.enter_context(listening.listen(host, health_port))
        worker = stack.enter_context(running(config))
        for listener in listeners:
            _serve_health(listener, worker)
        while not worker.failure():
            worker.thread.join(0.5)


def _serve_health(listener: socket.socket, worker: Worker) -> None:
    """A worker has no pages, so this answers any GET as /healthz does."""

    class Health(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            answer = probes.alive(worker.stuck)
            self.send_response(answer.status_code)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(answer.content)

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("", 0), Health, bind_and_activate=False)
    server.socket.close()
    server.socket = listener
    threading.Thread(target=server.serve_forever, name="health", daemon=True).start()
