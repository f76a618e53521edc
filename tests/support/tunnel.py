"""A SOCKS5 and HTTP CONNECT proxy on loopback. Whatever is asked for, it leads to one loopback port."""

import select
import socket
import threading
from base64 import b64encode
from socketserver import StreamRequestHandler, ThreadingTCPServer


class Tunnel(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port, login=""):
        super().__init__(("127.0.0.1", 0), _Visit)
        self.target, self.login = ("127.0.0.1", port), login.encode()
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.asked = []  # Each host and port.
        self.heard = b""  # Every CONNECT request, whole.

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients hang up all the time here."""


class _Visit(StreamRequestHandler):
    def handle(self):
        admitted = self.socks() if self.rfile.peek(1)[:1] == b"\x05" else self.connect()
        if not admitted:
            return
        with socket.create_connection(self.server.target) as upstream:
            other = {upstream: self.connection, self.connection: upstream}
            while True:
                for ready in select.select(list(other), [], [])[0]:
                    if not (data := ready.recv(65536)):
                        return
                    other[ready].sendall(data)

    def socks(self):
        self.versioned()
        self.wfile.write(b"\x05\x02" if self.server.login else b"\x05\x00")
        if self.server.login:
            right = self.versioned() + b":" + self.counted() == self.server.login
            self.wfile.write(b"\x01\x00" if right else b"\x01\x01")
            if not right:
                return False
        by_name = self.rfile.read(4)[3] == 3
        host = self.counted().decode() if by_name else socket.inet_ntoa(self.rfile.read(4))
        self.server.asked.append(f"{host}:{int.from_bytes(self.rfile.read(2))}")
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        return True

    def connect(self):
        head = b""
        while (line := self.rfile.readline()).strip():
            head += line
        self.server.heard += head
        if self.server.login and b"Basic " + b64encode(self.server.login) not in head:
            self.wfile.write(b"HTTP/1.1 407 Who are you\r\nContent-Length: 0\r\n\r\n")
            return False
        self.server.asked.append(head.split()[1].decode())
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return True

    def versioned(self):
        self.rfile.read(1)
        return self.counted()

    def counted(self):
        return self.rfile.read(self.rfile.read(1)[0])
