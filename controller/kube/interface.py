"""The part of `KubeClient` that discovery, access reviews and Leases use.

They depend on this protocol because the client imports some of them, and because code that must stay free of the
network, such as the judges, imports their data classes.
"""

from typing import Protocol

from controller.kube.paths import Manifest


class ApiClient(Protocol):
    async def request(self, method: str, path: str, body: Manifest | None = None) -> Manifest: ...

    async def find(self, path: str) -> Manifest | None: ...
