"""etcd, kube-apiserver and kube-controller-manager on loopback. There is no kubelet: pods never run."""

import http.client
import json
import secrets
import ssl
import threading
from pathlib import Path
from typing import Any

import yaml

from controller.kube.errors import ApiError
from controller.kube.paths import Manifest, collection_of, path_of
from controller.sandbox.processes import Process, free_port
from controller.sandbox.programs import find


class Sandbox:
    variables: dict[str, str] = {}  # The whole environment of the three programs.

    def __init__(self, folder: Path, *, server_flags: tuple[str, ...] = ()) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder = folder
        self.port, self.token = free_port(), secrets.token_hex(16)
        self.server = f"https://127.0.0.1:{self.port}"
        self.etcd_url = f"http://127.0.0.1:{free_port()}"
        self.certificate = folder / "certs" / "apiserver.crt"
        self.kubeconfig = self.write_kubeconfig("kubeconfig", self.token)
        self._local = threading.local()
        (folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        peer = f"http://127.0.0.1:{free_port()}"
        key = folder / "certs" / "apiserver.key"  # The server writes it before it reads the signing key.
        self.etcd = self._process(
            "etcd",
            f"--data-dir={folder / 'etcd'}",
            f"--listen-client-urls={self.etcd_url}",
            f"--advertise-client-urls={self.etcd_url}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
        )
        self.apiserver = self._process(
            "kube-apiserver",
            f"--etcd-servers={self.etcd_url}",
            f"--cert-dir={folder / 'certs'}",
            f"--secure-port={self.port}",
            f"--token-auth-file={folder / 'tokens.csv'}",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--authorization-mode=RBAC",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--disable-admission-plugins=ServiceAccount",
            *server_flags,
        )
        self.controllers = self._process(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            "--controllers=namespace,garbagecollector,resourcequota,serviceaccount-token",
            f"--service-account-private-key-file={key}",
            "--secure-port=0",
            "--leader-elect=false",
            "--kube-api-qps=500",
            "--kube-api-burst=500",
        )

    def __enter__(self) -> "Sandbox":
        try:
            self.etcd.start()
            self.start_apiserver()
            self.controllers.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for process in (self.controllers, self.apiserver, self.etcd):
            process.stop()

    def start_apiserver(self) -> None:
        self.apiserver.start(self._is_ready)

    def write_kubeconfig(self, name: str, token: str, server: str = "") -> Path:
        cluster = {"server": server or self.server, "certificate-authority": str(self.certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "nsdash-sandbox",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": {"token": token}}],
            "contexts": [{"name": "nsdash-sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
        }
        path = self.folder / name
        path.touch(mode=0o600)
        path.write_text(yaml.safe_dump(config))
        return path

    def request(self, method: str, path: str, body: object = None, token: str = "") -> Any:
        """A blocking request, as the administrator unless a token is given."""
        content = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {token or self.token}", "Content-Type": content}
        payload = None if body is None else json.dumps(body)
        try:
            status, answer = self._exchange(method, path, payload, headers)
        except (OSError, http.client.HTTPException):  # The server may have closed the connection, or restarted.
            status, answer = self._exchange(method, path, payload, headers)
        parsed = json.loads(answer) if answer.startswith(b"{") else {"message": answer.decode()}
        if status >= 300:
            raise ApiError(status, parsed.get("reason", ""), parsed.get("message", ""))
        return parsed

    def create(self, manifest: Manifest) -> Manifest:
        """Create an object, with its `status` too, since no controller here would write one."""
        created: Manifest = self.request("POST", collection_of(manifest), manifest)
        wanted = manifest.get("status") or {}
        if any((created.get("status") or {}).get(field) != value for field, value in wanted.items() if value):
            created = self.request("PATCH", f"{path_of(manifest)}/status", {"status": wanted})
        return created

    def _exchange(self, method: str, path: str, body: str | None, headers: dict[str, str]) -> tuple[int, bytes]:
        """Each thread reuses one connection. It is stored again only after a success, so a failed one is dropped."""
        connection = getattr(self._local, "connection", None)
        self._local.connection = None
        if connection is None:
            connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=60, context=self.tls())
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        answer = response.read()
        self._local.connection = connection
        return response.status, answer

    def tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.certificate)
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        return context

    def _is_ready(self) -> bool:
        try:
            return all(self.request("GET", path) for path in ("/readyz", "/api/v1/namespaces/kube-system"))
        except (ApiError, http.client.HTTPException):
            return False

    def _process(self, program: str, *flags: str) -> Process:
        # Our environment is not passed on, so that no ETCD_*, proxy or KUBECONFIG variable redirects the program.
        return Process([find(program), *flags], self.folder / f"{program}.log", env=self.variables)
