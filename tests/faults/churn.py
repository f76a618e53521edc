"""Labels, unlabels, deletes and resyncs namespaces at random, in the background."""

import http.client
import random
import threading

import requests

from controller.kube.errors import ApiError
from tests.support.product import session

NAMES = [f"t{number:02}" for number in range(24)]


class Churn:
    def __init__(self, cluster, app, seed):
        self.cluster, self.app, self.random = cluster, app, random.Random(seed)
        self.resyncs = {}  # The highest generation accepted, by UID.
        self.foreign = []
        self.steps = 0
        self.http = session()
        self.http.headers["Authorization"] = f"Bearer {app.token}"

    def __enter__(self):
        self.stop = threading.Event()
        self.thread = threading.Thread(target=self.run)
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.stop.set()
        self.thread.join()

    def run(self):
        while not self.stop.wait(0.1):
            try:
                self.step()
            except (ApiError, OSError, http.client.HTTPException, requests.RequestException):
                continue  # The fault under test can refuse the change too.
            self.steps += 1

    def step(self):
        name = self.random.choice(NAMES)
        action = self.random.choices(("label", "unlabel", "delete", "resync"), (8, 5, 1, 6))[0]
        if action == "resync":
            self.resync(name)
        elif not self.cluster.get("Namespace", name):
            self.create(name)
        elif action == "delete":
            self.cluster.delete("Namespace", name)
        else:
            getattr(self.cluster, action)(name)

    def create(self, name):
        uid = self.cluster.namespace(name, labelled=False)
        if int(name[1:]) % 3 == 0:
            self.foreign.append((uid, self.cluster.make("ServiceAccount", "fission-builder", name)))
        self.foreign.append((uid, self.cluster.bind("theirs", name, "view", "fission-fetcher")))
        self.cluster.label(name)

    def resync(self, name):
        url = f"{self.app.url}/api/v1/namespaces/{name}"
        uid = self.http.get(url, timeout=10).json().get("uid")
        accepted = self.http.post(f"{url}/resync", timeout=10)
        if accepted.status_code == 202 and self.http.get(url, timeout=10).json().get("uid") == uid:
            self.resyncs[uid] = accepted.json()["generation"]
