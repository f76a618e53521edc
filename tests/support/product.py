"""Runs the real `nsdash` command, and talks to it as its users do."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from tempfile import TemporaryDirectory

import requests
from websockets.sync.client import connect

from controller.sandbox.processes import Process, free_port
from tests.support.needs import ROOT
from tests.support.waiting import until

PASSWORD = "a test password"
COMMAND = [sys.executable, "-m", "nsdash"]
RUNNING = []  # The clusters of this process.


def session():
    client = requests.Session()
    client.trust_env = False
    return client


def environment(**variables):
    """Nothing of the user's own: no kubeconfig, proxy or setting."""
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "LANG", "NSDASH_CACHE_DIR") if name in os.environ}
    paths = os.pathsep.join(map(str, (ROOT, ROOT / "docs" / "examples")))
    return (
        kept
        | {"PYTHONPATH": paths, "KUBECONFIG": "/nonexistent"}
        | {"SSL_CERT_FILE": os.devnull}  # No test needs a public authority, and reading them slows every start.
        | {name: str(value) for name, value in variables.items()}
    )


@cache
def _migrated_folder():
    """Migrating and hashing the password are a third of a first start."""
    folder = TemporaryDirectory()
    variables = environment(NSDASH_DATA_DIR=folder.name, NSDASH_ADMIN_PASSWORD=PASSWORD)
    subprocess.run([*COMMAND, "migrate"], env=variables, check=True, capture_output=True)
    return folder


class Nsdash:
    """`nsdash up`. Settings are given as variables, and `start` may change them."""

    command = COMMAND

    def __init__(self, folder, kubeconfig, **settings):
        folder.mkdir(exist_ok=True)
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = {
            "KUBECONFIG": kubeconfig,
            "NSDASH_DATA_DIR": folder / "data",
            "NSDASH_ADMIN_PASSWORD": PASSWORD,
            "NSDASH_REMOVAL_GRACE": 0,
            "NSDASH_RATE_LIMIT": 0,
        } | settings
        self.processes = {}
        self.http = session()
        self.token = ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)
        for cluster in RUNNING:
            cluster.forget_lease()
        print(self.log())  # pytest shows it if the test failed.

    def start(self, fresh=True, **settings):
        self.settings |= settings
        self.launch()
        if fresh:
            self.wait_fresh()
        return self

    @property
    def is_plain(self):
        """This checkout, with the usual password. Then it may start from a copy of a database that is migrated."""
        usual = self.command == COMMAND and "PYTHONPATH" not in self.settings
        return usual and self.settings["NSDASH_ADMIN_PASSWORD"] == PASSWORD

    def launch(self):
        data = self.settings["NSDASH_DATA_DIR"]
        if self.is_plain and not data.exists():
            shutil.copytree(_migrated_folder().name, data)
        self.spawn("up", "up", "--port", self.port, ready=lambda: self.http.get(f"{self.url}/readyz").ok)
        self.token = json.loads((self.settings["NSDASH_DATA_DIR"] / "local.json").read_text())["token"]

    def spawn(self, name, *arguments, ready=lambda: True, **settings):
        settings, log = self.settings | settings, self.folder / f"{name}.log"
        self.processes[name] = Process([*self.command, *arguments], log, env=environment(**settings), cwd=self.folder)
        self.processes[name].start(ready)

    def stop(self, how=signal.SIGTERM):
        with ThreadPoolExecutor() as pool:
            statuses = list(pool.map(lambda process: process.stop(how), self.processes.values()))
        self.processes = {}
        return statuses

    def restart(self, **settings):
        self.stop()
        return self.start(**settings)

    def log(self):
        return "\n".join(f"--- {path.name}\n{path.read_text()}" for path in sorted(self.folder.glob("*.log")))

    def run(self, *arguments, timeout=120, **settings):
        return subprocess.run(
            [*self.command, *map(str, arguments)],
            env=environment(**self.settings | settings),
            cwd=self.folder,
            timeout=timeout,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    def request(self, method, path, **options):
        headers = {"Authorization": f"Bearer {self.token}"}
        return self.http.request(method, f"{self.url}/api/v1{path}", headers=headers, timeout=30, **options)

    def get(self, path, /, **query):
        response = self.request("GET", path, params=query)
        assert response.status_code == 200, f"{path}: {response.status_code} {response.text}"
        return response.json()

    def post(self, path, **body):
        response = self.request("POST", path, json=body or None)
        assert response.status_code == 202, f"{path}: {response.status_code} {response.text}"
        return response.json()

    def wait_fresh(self, timeout=60):
        def fresh():
            controller = self.get("/summary")["controller"]
            assert not controller["stale"], controller
            return True

        until(fresh, timeout, "a fresh controller")

    def wait(self, name, phase="active", timeout=45, **fields):
        """The record, once it is in this phase and up to date, and has these fields."""

        def reached():
            record = self.get(f"/namespaces/{name}")
            assert record["phase"] == phase and record["observed_generation"] == record["generation"], record
            assert all(record[field] == value for field, value in fields.items()), record
            return record

        return until(reached, timeout, f"{name} to be {phase} {fields}")

    def wait_count(self, phase, count, q="", timeout=120):
        def reached():
            found = self.get("/namespaces", phase=phase, q=q, limit=1)["count"]
            assert found == count, self.get("/summary")["phases"]
            return True

        until(reached, timeout, f"{count} {phase}", every=0.2)

    def wait_ticks(self):
        """Until the reconciler has run twice more: the wait before asserting that nothing happened."""
        for _ in range(2):
            last = self.get("/summary")["controller"]["reconciler_ran_at"]
            until(lambda last=last: self.get("/summary")["controller"]["reconciler_ran_at"] != last, every=0.2)

    def component(self, name, component):
        return next((each for each in self.get(f"/namespaces/{name}")["components"] if each["name"] == component), {})

    def history(self, name):
        return self.get(f"/namespaces/{name}/events", limit=1000)["items"][::-1]

    def phases(self, name):
        return [event["phase"] for event in self.history(name) if event["phase"]]

    def socket(self, token="", **options):
        headers = {"Authorization": f"Bearer {token or self.token}"}
        return connect(f"ws://127.0.0.1:{self.port}/ws/updates", additional_headers=headers, proxy=None, **options)

    def sign_in(self, username="admin", password=PASSWORD):
        client = session()
        client.get(f"{self.url}/login/")
        form = {
            "username": username,
            "password": password,
            "csrfmiddlewaretoken": client.cookies["csrftoken"],
        }
        assert client.post(f"{self.url}/login/", data=form, allow_redirects=False).status_code == 302
        return client
