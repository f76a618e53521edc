"""Stands in for cluster DNS and kube-proxy, from the real Services and EndpointSlices."""

import asyncio
import contextlib
import random
import socket
import struct
import threading
from functools import partial

from tests.conformance.lab.network import GATEWAY

_A_RECORD = 1


class Services(asyncio.DatagramProtocol):
    def __init__(self, cluster):
        self._cluster = cluster
        self._addresses = {}  # By a Service's name and namespace.
        self._backends = {}  # By its address and port.
        self._listeners = {}
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="services", daemon=True).start()
        self._call(self._loop.create_datagram_endpoint(lambda: self, local_addr=(GATEWAY, 53)))

    def sync(self):
        slices = self._cluster.request("GET", "/apis/discovery.k8s.io/v1/endpointslices")["items"]
        addresses, backends = {}, {}
        for service in self._cluster.request("GET", "/api/v1/services")["items"]:
            name, namespace = service["metadata"]["name"], service["metadata"]["namespace"]
            address = service["spec"].get("clusterIP", "None")
            if address == "None":
                continue
            addresses[name, namespace] = address
            for port in service["spec"]["ports"]:
                if ready := list(_ready_endpoints(slices, name, namespace, port.get("name", ""))):
                    backends[address, port["port"]] = ready
        backends[addresses["kubernetes", "default"], 443] = [("127.0.0.1", self._cluster.port)]
        self._addresses = addresses
        self._call(self._listen(backends))

    def close(self):
        self._call(self._listen({}))
        self._loop.call_soon_threadsafe(self._dns.close)

    def connection_made(self, transport):
        self._dns = transport

    def datagram_received(self, query, sender):
        """Answers NAME.NAMESPACE, with or without .svc.cluster.local. Nothing else exists."""
        labels, at = [], 12
        while query[at]:
            labels.append(query[at + 1 : at + 1 + query[at]].decode())
            at += 1 + query[at]
        question, kind = query[12 : at + 5], int.from_bytes(query[at + 1 : at + 3])
        is_ours = labels[2:] == ["svc", "cluster", "local"][: len(labels) - 2]
        address = self._addresses.get(tuple(labels[:2])) if is_ours else None
        answer = b""
        if address and kind == _A_RECORD:
            answer = struct.pack("!HHHIH", 0xC00C, _A_RECORD, 1, 0, 4) + socket.inet_aton(address)
        flags = 0x8580 if address else 0x8583  # An answer, or "no such name".
        self._dns.sendto(query[:2] + struct.pack("!HHHHH", flags, 1, bool(answer), 0, 0) + question + answer, sender)

    async def _listen(self, backends):
        """A Service with no ready pod has no listener, so that connections are refused, as kube-proxy does."""
        self._backends = backends
        for front in self._listeners.keys() - backends.keys():
            self._listeners.pop(front).close()
        for front in backends.keys() - self._listeners.keys():
            self._listeners[front] = await asyncio.start_server(partial(self._forward, front), *front)

    async def _forward(self, front, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError, KeyError):
            pod_reader, pod_writer = await asyncio.open_connection(*random.choice(self._backends[front]))
            await asyncio.gather(_copy(reader, pod_writer), _copy(pod_reader, writer))

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()


def _ready_endpoints(slices, name, namespace, port_name):
    for each in slices:
        metadata = each["metadata"]
        if (metadata["labels"].get("kubernetes.io/service-name"), metadata["namespace"]) != (name, namespace):
            continue
        for port in each.get("ports") or ():
            for endpoint in each.get("endpoints") or ():
                if port["name"] == port_name and endpoint["conditions"].get("ready"):
                    yield endpoint["addresses"][0], port["port"]


async def _copy(reader, writer):
    with contextlib.closing(writer):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
