"""One running Pod. Each container is a process with the pod's network, and a root folder of its own."""

import base64
import http.client
import os
import time
from contextlib import closing
from datetime import UTC, datetime

from controller.kube.errors import ApiError
from controller.sandbox.processes import Process
from tests.conformance.lab.images import CODE, KILLED
from tests.conformance.lab.network import PodNetwork

ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
API = "10.96.0.1"
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "HOME": "/tmp", "USER": "lab", "KUBECONFIG": f"{ACCOUNT}/kubeconfig"}
BACKOFF, LONGEST_BACKOFF = 2, 60
# A container counts as running only after this long, so that one which dies at once is never seen ready.
FIRST_BREATH = 1


def timestamp():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class CannotStart(Exception):
    """Its arguments are the reason and the message that a kubelet would report."""


class Pod:
    def __init__(self, cluster, images, raw):
        self.cluster, self.images, self.metadata, self.spec = cluster, images, raw["metadata"], raw["spec"]
        self.folder = cluster.folder / "pods" / f"{self.metadata['namespace']}.{self.metadata['name']}"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.network = PodNetwork()
        self.inits = [Container(self, spec, init=True) for spec in self.spec.get("initContainers", ())]
        self.containers = [Container(self, spec) for spec in self.spec["containers"]]
        self.reported = None

    def step(self):
        """Start what should run, and return the pod's status."""
        for container in self.inits:
            container.step()
            if not container.finished:
                break
        else:
            for container in self.containers:
                container.step()
        if all(container.finished for container in self.containers):
            phase = "Succeeded"
        else:
            phase = "Running" if all(container.starts for container in self.containers) else "Pending"
        address = self.network.address
        return {
            "phase": phase,
            "podIP": address,
            "podIPs": [{"ip": address}],
            "initContainerStatuses": [container.status() for container in self.inits],
            "containerStatuses": [container.status() for container in self.containers],
        }

    def stop(self):
        for container in (*self.inits, *self.containers):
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
        for field, kind in (("secretKeyRef", "Secret"), ("configMapKeyRef", "ConfigMap")):
            if reference := source.get(field):
                name, key = reference["name"], reference["key"]
                value = self._data(kind, name, reference.get("optional")).get(key)
                if value is None and not reference.get("optional"):
                    raise CannotStart("CreateContainerConfigError", f"{kind} {name} lacks {key}")
                return value
        return variable.get("value", "")

    def values(self, source):
        """The variables of one entry of envFrom."""
        kind, reference = (
            ("Secret", source["secretRef"]) if "secretRef" in source else ("ConfigMap", source["configMapRef"])
        )
        return self._data(kind, reference["name"], reference.get("optional"))

    def _files(self, volume):
        if "secret" in volume:
            return self._data("Secret", volume["secret"]["secretName"])
        if "configMap" in volume:
            return self._data("ConfigMap", volume["configMap"]["name"])
        if "image" in volume:
            if not (reference := volume["image"]["reference"]).partition(":")[0].endswith(CODE):
                raise _cannot_pull(reference)
            return {"function": "from an image"}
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
    def __init__(self, pod, spec, init=False):
        self._pod, self._spec, self._init = pod, spec, init
        self._process, self._not_before = None, 0.0
        self._state = _waiting("PodInitializing" if pod.spec.get("initContainers") else "ContainerCreating", "")
        self._last_state = {}
        self.starts, self.finished, self._ready = 0, False, False

    def step(self):
        if self._process and (code := self._process.child.poll()) is not None:
            self._exited(code)
        if not self._process and not self.finished and time.monotonic() > self._not_before:
            try:
                self._start()
            except CannotStart as error:
                self._state, self._not_before = _waiting(*error.args), time.monotonic() + BACKOFF
        elif self._process and time.monotonic() > self._started + FIRST_BREATH:
            self._state = {"running": {"startedAt": self._started_at}}
            self._ready = not self._init and (self._ready or self._probe())

    def status(self):
        return {
            "name": self._spec["name"],
            "image": self._spec["image"],
            "imageID": "",
            "ready": self.finished if self._init else self._ready,
            "restartCount": max(0, self.starts - 1),
            "state": self._state,
            "lastState": self._last_state,
        }

    def _exited(self, code):
        self.stop()
        reason = {0: "Completed", KILLED: "OOMKilled"}.get(code, "Error")
        times = {"startedAt": self._started_at, "finishedAt": timestamp()}
        ended = {"terminated": {"exitCode": code, "reason": reason, **times}}
        self.finished = code == 0 and (self._init or self._pod.spec["restartPolicy"] != "Always")
        if self.finished:
            self._state = ended
            return
        wait = min(BACKOFF * 4 ** (self.starts - 1), LONGEST_BACKOFF)
        message = f"back-off {wait}s restarting failed container={self._spec['name']}"
        self._state, self._last_state = _waiting("CrashLoopBackOff", message), ended
        self._not_before = time.monotonic() + wait

    def stop(self):
        if self._process:
            self._process.stop()
        self._process, self._ready = None, False

    def _start(self):
        pod, spec = self._pod, self._spec
        image = pod.images.find(spec["image"])
        if image is None:
            raise _cannot_pull(spec["image"])
        variables = ENVIRONMENT | {"HOSTNAME": pod.metadata["name"]}
        for source in spec.get("envFrom", ()):
            variables |= pod.values(source)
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
        self._started, self._started_at = time.monotonic(), timestamp()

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


def _cannot_pull(image):
    return CannotStart("ImagePullBackOff", f'Back-off pulling image "{image}"')


def _waiting(reason, message):
    return {"waiting": {"reason": reason, "message": message}}
