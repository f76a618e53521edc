"""Stands in for the scheduler and the kubelet. docs/conformance.md lists what it does not imitate."""

import threading
import traceback

from controller.kube.errors import ApiError
from tests.conformance.lab import logs
from tests.conformance.lab.pod import Pod, timestamp
from tests.conformance.lab.services import Services

NODE = "lab"
PERIOD = 0.3
UNSCHEDULABLE = {
    "type": "PodScheduled",
    "status": "False",
    "reason": "Unschedulable",
    "message": "0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector.",
}


class Kubelet:
    def __init__(self, cluster, images):
        self._cluster, self.images = cluster, images
        self.pods = {}  # By UID.
        self.crash = ""
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="kubelet", daemon=True)

    def start(self):
        self._cluster.make("Node", NODE, status=logs.NODE_STATUS)
        self._logs = logs.serve(self._cluster)
        self._services = Services(self._cluster)
        self._thread.start()

    def stop(self):
        self._stopping.set()
        self._thread.join()
        self._services.close()
        self._logs.shutdown()
        self._logs.server_close()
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
        elif raw["spec"].get("nodeSelector"):  # The one node has no labels.
            if not raw["status"].get("conditions"):
                conditions = [UNSCHEDULABLE | {"lastTransitionTime": timestamp()}]
                self._cluster.request("PATCH", f"{path}/status", {"status": {"conditions": conditions}})
        elif not raw["spec"].get("nodeName"):
            binding = {"metadata": {"name": metadata["name"]}, "target": {"name": NODE}}
            self._cluster.request("POST", f"{path}/binding", binding)
        else:
            if metadata["uid"] not in self.pods:
                self.pods[metadata["uid"]] = Pod(self._cluster, self.images, raw)
            pod = self.pods[metadata["uid"]]
            status = pod.step()
            if status != pod.reported:
                self._cluster.request("PUT", f"{path}/status", raw | {"status": _with_conditions(status, raw)})
                pod.reported = status


def _with_conditions(status, raw):
    initialized = all(container["ready"] for container in status["initContainerStatuses"])
    ready = all(container["ready"] for container in status["containerStatuses"])
    facts = {"PodScheduled": True, "Initialized": initialized, "ContainersReady": ready, "Ready": ready}
    since = {(each["type"], each["status"]): each["lastTransitionTime"] for each in raw["status"].get("conditions", ())}
    conditions = [
        {"type": kind, "status": str(fact), "lastTransitionTime": since.get((kind, str(fact))) or timestamp()}
        for kind, fact in facts.items()
    ]
    return status | {"conditions": conditions}
