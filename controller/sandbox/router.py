"""A stand-in for one pod of Fission's router. It routes nothing, and serves on loopback the metrics that it is told."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from prometheus_client import CollectorRegistry, Counter, Gauge, Summary, generate_latest

from controller.kube.paths import Manifest
from controller.sandbox import fission

ADDRESS = "127.0.0.1"
_LABELS = ("function_namespace", "function_name", "path", "method", "code")


class StandInRouter:
    def __init__(self, name: str = "router-0") -> None:
        self.name = name
        self.status = 200  # Of its own answer to /metrics.
        self.readings = 0  # How often it has been asked for its metrics.
        self._lock = threading.Lock()
        self._starts = 0
        self.restart()
        self._server = ThreadingHTTPServer((ADDRESS, 0), self._handler())

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.1,), name=self.name, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def pod(self) -> Manifest:
        """A ready pod in the namespace `fission`, whose address and port are this server's."""
        ports = [{"name": "metrics", "containerPort": self._server.server_port}]
        container = {"name": "router", "image": "sample"}
        running = container | {"imageID": "", "ready": True, "restartCount": 0, "state": {"running": {}}}
        return fission.manifest("v1", "Pod", self.name, "fission", {"svc": "router"}) | {
            "spec": {"serviceAccountName": "fission-router", "containers": [container | {"ports": ports}]},
            "status": {"phase": "Running", "podIP": ADDRESS, "containerStatuses": [running]},
        }

    def count(self, namespace: str, function: str, status: int = 200, times: int = 1, seconds: float = 0.02) -> None:
        """Count requests to a function, each of which got this status after this many seconds."""
        labels = (namespace, function, f"/{function}", "GET", str(status))
        with self._lock:
            self._calls.labels(*labels).inc(times)
            for _ in range(times):
                self._seconds.labels(*labels).observe(seconds)

    def overflow(self) -> None:
        """Until a restart, have only the series in which OpenTelemetry adds up those past its limit."""
        with self._lock:
            self._registry.unregister(self._calls)
            overflowed = Counter("fission_function_calls", "", ["otel_metric_overflow"], registry=self._registry)
            overflowed.labels("true").inc()

    def restart(self) -> None:
        """Forget every count, as a container does that restarts in its pod."""
        with self._lock:
            self._starts += 1
            self._registry = CollectorRegistry()
            self._calls = Counter("fission_function_calls", "", _LABELS, registry=self._registry)
            self._seconds = Summary("fission_function_overhead_seconds", "", _LABELS, registry=self._registry)
            # A real restart takes long enough to show in the start time, so these count as a minute apart.
            Gauge("process_start_time_seconds", "", registry=self._registry).set(60 * self._starts)

    def answer(self) -> tuple[int, bytes]:
        with self._lock:
            self.readings += 1
            return self.status, generate_latest(self._registry)

    def _handler(self) -> type[BaseHTTPRequestHandler]:
        answer = self.answer

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                status, body = answer() if self.path == "/metrics" else (404, b"")
                self.send_response(status)
                self.send_header("Content-Type", "text/plain; version=0.0.4")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, format: str, *args: Any) -> None:
                """A line for each reading would fill the demo's terminal."""

        return Handler
