"""A read-only image registry with one image, for functions whose Package is an OCI image."""

import gzip
import hashlib
import io
import json
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.conformance.lab.network import GATEWAY

MEDIA = "application/vnd.oci.image"


@contextmanager
def serving(text):
    """Yields the reference of an image that holds one file with this text."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        entry = tarfile.TarInfo("function")
        entry.size = len(text)
        archive.addfile(entry, io.BytesIO(text.encode()))
    layer = gzip.compress(packed.getvalue())
    config = json.dumps(
        {"os": "linux", "rootfs": {"type": "layers", "diff_ids": [_digest(packed.getvalue())]}}
    ).encode()
    manifest = {
        "schemaVersion": 2,
        "config": {"mediaType": f"{MEDIA}.config.v1+json", "digest": _digest(config), "size": len(config)},
        "layers": [{"mediaType": f"{MEDIA}.layer.v1.tar+gzip", "digest": _digest(layer), "size": len(layer)}],
    }
    contents = {_digest(config): config, _digest(layer): layer, "latest": json.dumps(manifest).encode()}

    class Registry(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", f"{MEDIA}.manifest.v1+json")
            self.end_headers()
            self.wfile.write(contents.get(self.path.rpartition("/")[2], b"{}"))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((GATEWAY, 0), Registry) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"{GATEWAY}:{server.server_port}/function:latest"
        server.shutdown()


def _digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"
