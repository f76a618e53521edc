"""Stands in for the scheduler and the kubelet. docs/conformance.md lists what it does not imitate."""

import threading
import traceback
from datetime import UTC, datetime

from controller.kube.errors import ApiError
from tests.conformance.lab.pod import Pod
from tests.conformance.lab.services import Services

NODE = "lab"
PERIOD = 0.1


class Kubelet:
    def __init__(self, cluster, images):
        self._cluster, self._images = cluster, images
        self.pods = {}  # By UID.
        self.crash = ""
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="kubelet", daemon=True)

    def start(self):
        self._cluster.make("Node", NODE)
        self._services = Services(self._cluster)
        self._thread.start()

    def stop(self):
        self._stopping.set()
        self._thread.join()
        self._services.close()
        for pod in self.pods.values():
            pod.stop()

    def _run(self):
        try:
            while not self._stopping.wait(PERIOD):
                self._services.sync()
                self._sync_pods()
        except Exception:
            self.crash = traceback.format_exc()
            raise

    def _sync_pods(self):
        listed = {raw["metadata"]["uid"]: raw for raw in self._cluster.request("GET", "/api/v1/pods")["items"]}
        for uid in list(self.pods):
            if uid not in listed or "deletionTimestamp" in listed[uid]["metadata"]:
                self.pods.pop(uid).stop()
        for raw in listed.values():
            try:
                self._sync_pod(raw)
            except ApiError as error:
                if error.status not in (404, 409):  # It changed since the list; the next round sees how.
                    raise

    def _sync_pod(self, raw):
        metadata = raw["metadata"]
        path = self._cluster.path("Pod", metadata["name"], metadata["namespace"])
        if "deletionTimestamp" in metadata:
            self._cluster.request("DELETE", path, {"gracePeriodSeconds": 0})
        elif not raw["spec"].get("nodeName"):
            binding = {"metadata": {"name": metadata["name"]}, "target": {"name": NODE}}
            self._cluster.request("POST", f"{path}/binding", binding)
        else:
            if metadata["uid"] not in self.pods:
                self.pods[metadata["uid"]] = Pod(self._cluster, self._images, raw)
            pod = self.pods[metadata["uid"]]
            status = pod.step()
            if status != pod.reported:
                self._cluster.request("PUT", f"{path}/status", raw | {"status": _with_conditions(status)})
                pod.reported = status


def _with_conditions(status):
    ready = all(container["ready"] for container in status["containerStatuses"])
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    conditions = [
        {"type": kind, "status": str(ready), "lastTransitionTime": now} for kind in ("ContainersReady", "Ready")
    ]
    return status | {"conditions": conditions}
