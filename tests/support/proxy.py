"""A loopback proxy in front of the sandbox's API server that breaks things on request."""

import contextlib
import http.client
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Proxy(ThreadingHTTPServer):
    """`fault` is called with each request's method and path, and may return a status or "half"."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, cluster, token=""):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.cluster, self.tls = cluster, cluster.tls()
        self.kubeconfig = cluster.write_kubeconfig(
            f"proxy-{self.server_port}", token or cluster.token, f"http://127.0.0.1:{self.server_port}"
        )
        self.fault = lambda method, path: None
        self.seen = []  # Time, method, path and fault.
        self.injected = []
        self.open_watches = set()
        self.silenced = set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients hang up all the time here."""

    def silence_watches(self):
        """The open watches stay connected, and never deliver or end."""
        self.silenced |= self.open_watches

    def cut_watches(self):
        for watch in list(self.open_watches):
            with contextlib.suppress(OSError):
                watch.connection.shutdown(2)

    def faults_served(self):
        return len(self.injected)


class _Forwarder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    upstream = None

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.fault(self.command, self.path)
        self.server.seen.append((time.monotonic(), self.command, self.path, fault))
        self.server.injected += [fault] if fault else []
        if isinstance(fault, int):
            self.answer(
                fault,
                json.dumps({"code": fault, "reason": "Injected", "message": f"injected {fault}"}).encode(),
            )
            return
        self.upstream = self.upstream or http.client.HTTPSConnection(
            "127.0.0.1", self.server.cluster.port, context=self.server.tls
        )
        del self.headers["Accept-Encoding"]  # Replies are passed on without their headers.
        self.upstream.request(self.command, self.path, body, dict(self.headers))
        response = self.upstream.getresponse()
        if "watch=true" in self.path and response.status == 200:
            self.stream(response)
        else:
            self.answer(response.status, response.read(), half=fault == "half")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward

    def answer(self, status, body, half=False):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if half else body)
        self.close_connection = half

    def stream(self, response):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.server.open_watches.add(self)
        try:
            while True:
                chunk = response.read1()
                if self in self.server.silenced:
                    self.rfile.read()  # Until the client gives up.
                    self.close_connection = True
                    return
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
                if not chunk:
                    return
        finally:
            self.server.open_watches.discard(self)

    def log_message(self, *_):
        pass
