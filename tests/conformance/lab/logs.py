"""The kubelet's side of `kubectl logs`."""

import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.conformance.lab.network import GATEWAY

PORT = 10250
NODE_STATUS = {
    "addresses": [{"type": "InternalIP", "address": GATEWAY}],
    "daemonEndpoints": {"kubeletEndpoint": {"Port": PORT}},
}


def serve(cluster):
    class Logs(BaseHTTPRequestHandler):
        def do_GET(self):
            namespace, pod, container = self.path.partition("?")[0].split("/")[-3:]
            log = cluster.folder / "pods" / f"{namespace}.{pod}" / f"{container}.log"
            # As on a real node, a container that never started has no log to give.
            self.send_response(200 if log.exists() else 400)
            self.end_headers()
            self.wfile.write(log.read_bytes() if log.exists() else f"{container} is waiting to start".encode())

        def log_message(self, *_):
            pass

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cluster.certificate, cluster.certificate.with_suffix(".key"))
    server = ThreadingHTTPServer((GATEWAY, PORT), Logs)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, name="logs", daemon=True).start()
    return server
