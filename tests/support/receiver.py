"""A webhook on loopback, which keeps what Apprise sends it."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.waiting import until

SECRET = "s3cret-in-the-path"


class Receiver:
    def __init__(self):
        self.messages = []  # Those that it took, each with `title`, `message`, `type` and `at`.
        self.tries = 0
        self.status = 200
        self.answering = threading.Event()  # While it is clear, a message is taken and the answer withheld.
        self.answering.set()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                message, status = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), receiver.status
                if status == 200:
                    receiver.messages.append(message | {"at": time.perf_counter()})
                receiver.tries += 1
                receiver.answering.wait()
                self.send_response(status)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # A sender that was killed.
        self.url = f"json://127.0.0.1:{self._server.server_port}/{SECRET}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    def titles(self, start=0):
        """Without the cluster's name."""
        return [each["title"].partition(": ")[2] for each in self.messages[start:]]

    def wait(self, title, count=1):
        def matching():
            found = [each for each in self.messages if each["title"].partition(": ")[2] == title]
            assert len(found) >= count, self.titles()
            return found[-1]

        return until(matching, what=title, every=0.01)
