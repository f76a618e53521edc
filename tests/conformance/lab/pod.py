"""One running Pod. Each container is a process with the pod's network, and a root folder of its own."""

import base64
import http.client
import os
import time
from contextlib import closing

from controller.kube.errors import ApiError
from controller.sandbox.processes import Process
from tests.conformance.lab.network import PodNetwork

ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
API = "10.96.0.1"
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "HOME": "/tmp", "USER": "lab", "KUBECONFIG": f"{ACCOUNT}/kubeconfig"}
BACKOFF = 2


class CannotStart(Exception):
    """Its arguments are the reason and the message that a kubelet would report."""


class Pod:
    def __init__(self, cluster, images, raw):
        self.cluster, self.images, self.metadata, self.spec = cluster, images, raw["metadata"], raw["spec"]
        self.folder = cluster.folder / "pods" / f"{self.metadata['namespace']}.{self.metadata['name']}"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.network = PodNetwork()
        self.containers = [Container(self, spec) for spec in self.spec["containers"]]
        self.reported = None

    def step(self):
        """Start what should run, and return the pod's status."""
        statuses = [container.step() for container in self.containers]
        if all(container.finished for container in self.containers):
            phase = "Succeeded"
        else:
            phase = "Running" if all(container.starts for container in self.containers) else "Pending"
        address = self.network.address
        return {"phase": phase, "podIP": address, "podIPs": [{"ip": address}], "containerStatuses": statuses}

    def stop(self):
        for container in self.containers:
            container.stop()
        self.network.close()

    def volume(self, name):
        """The folder of a volume, filled when it is first used."""
        volume = next(each for each in self.spec["volumes"] if each["name"] == name)
        folder = self.folder / name
        if "persistentVolumeClaim" in volume:
            folder = self.cluster.folder / "claims" / volume["persistentVolumeClaim"]["claimName"]
        if not folder.exists():
            files = self._files(volume)
            folder.mkdir(parents=True)
            for file, content in files.items():
                (folder / file).write_text(content)
        return folder

    def value(self, variable):
        """Of an environment variable; None if it is optional and absent."""
        source = variable.get("valueFrom", {})
        if "fieldRef" in source:
            return self._field(source["fieldRef"])
        if reference := source.get("secretKeyRef"):
            value = self._data("Secret", reference["name"], reference.get("optional")).get(reference["key"])
            if value is None and not reference.get("optional"):
                raise CannotStart("CreateContainerConfigError", f"Secret {reference['name']} lacks {reference['key']}")
            return value
        return variable.get("value", "")

    def _files(self, volume):
        if "secret" in volume:
            return self._data("Secret", volume["secret"]["secretName"])
        if "configMap" in volume:
            return self._data("ConfigMap", volume["configMap"]["name"])
        if "downwardAPI" in volume:
            return {item["path"]: self._field(item["fieldRef"]) for item in volume["downwardAPI"]["items"]}
        return self._account() if "projected" in volume else {}

    def _account(self):
        """A token that is bound to this pod and its ServiceAccount, as a kubelet's is."""
        namespace = self.metadata["namespace"]
        account = self.cluster.path("ServiceAccount", self.spec["serviceAccountName"], namespace)
        bound = {"apiVersion": "v1", "kind": "Pod", "name": self.metadata["name"], "uid": self.metadata["uid"]}
        try:
            answer = self.cluster.request("POST", f"{account}/token", {"spec": {"boundObjectRef": bound}})
        except ApiError as error:
            raise CannotStart("ContainerCreating", str(error)) from None
        token = answer["status"]["token"]
        kubeconfig = self.cluster.write_kubeconfig("pod", token, f"https://{API}").read_text()
        return {
            "token": token,
            "namespace": namespace,
            "ca.crt": self.cluster.certificate.read_text(),
            "kubeconfig": kubeconfig.replace(str(self.cluster.certificate), "ca.crt"),
        }

    def _field(self, reference):
        return self.metadata[reference["fieldPath"].removeprefix("metadata.")]

    def _data(self, kind, name, optional=False):
        found = self.cluster.get(kind, name, self.metadata["namespace"])
        if not found and not optional:
            raise CannotStart("CreateContainerConfigError", f'{kind.lower()} "{name}" not found')
        data = (found or {}).get("data", {})
        return {key: base64.b64decode(text).decode() for key, text in data.items()} if kind == "Secret" else data


class Container:
    def __init__(self, pod, spec):
        self._pod, self._spec = pod, spec
        self._process, self._state, self._not_before = None, {}, 0.0
        self.starts, self.finished, self._ready = 0, False, False

    def step(self):
        if self._process and (code := self._process.child.poll()) is not None:
            self.stop()
            self.finished = code == 0 and self._pod.spec["restartPolicy"] != "Always"
            self._state = {"terminated": {"exitCode": 0}} if self.finished else _waiting("CrashLoopBackOff", "")
            self._not_before = time.monotonic() + BACKOFF
        if not self._process and not self.finished and time.monotonic() > self._not_before:
            try:
                self._start()
            except CannotStart as error:
                self._state, self._not_before = _waiting(*error.args), time.monotonic() + BACKOFF
        self._ready = bool(self._process) and (self._ready or self._probe())
        return {
            "name": self._spec["name"],
            "image": self._spec["image"],
            "imageID": "",
            "ready": self._ready,
            "restartCount": max(0, self.starts - 1),
            "state": self._state,
        }

    def stop(self):
        if self._process:
            self._process.stop()
        self._process, self._ready = None, False

    def _start(self):
        pod, spec = self._pod, self._spec
        image = pod.images.find(spec["image"])
        if image is None:
            raise CannotStart("ImagePullBackOff", f'Back-off pulling image "{spec["image"]}"')
        variables = ENVIRONMENT | {"HOSTNAME": pod.metadata["name"]}
        variables |= {each["name"]: value for each in spec.get("env", ()) if (value := pod.value(each)) is not None}
        command = [*pod.network.enter, *image.sandbox, "--clearenv"]
        for mount in spec.get("volumeMounts", ()):
            command += ["--bind", pod.volume(mount["name"]) / mount.get("subPath", ""), mount["mountPath"]]
        for name, value in variables.items():
            command += ["--setenv", name, value]
        command += [*spec.get("command", image.entrypoint), *spec.get("args", ())]
        self._process = Process(command, pod.folder / f"{spec['name']}.log", env={"PATH": os.environ["PATH"]})
        self._process.start()
        self.starts += 1
        self._state = {"running": {}}

    def _probe(self):
        asked = self._spec.get("readinessProbe", {}).get("httpGet")
        if not asked:
            return True
        try:
            with closing(http.client.HTTPConnection(self._pod.network.address, asked["port"], timeout=1)) as link:
                link.request("GET", asked["path"])
                return link.getresponse().status < 400
        except (OSError, http.client.HTTPException):
            return False


def _waiting(reason, message):
    return {"waiting": {"reason": reason, "message": message}}
