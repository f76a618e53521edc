"""A cluster with one release of Fission, installed by its own chart and running."""

import asyncio
import base64
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import requests
import yaml

from controller.leader import storagesvc
from controller.sandbox import fission, programs
from tests.conformance.lab import editor
from tests.conformance.lab.images import Images
from tests.conformance.lab.kubelet import Kubelet
from tests.support.chart import PACKAGING
from tests.support.cluster import Cluster
from tests.support.product import session
from tests.support.waiting import until

PROGRAMS = ("fission-bundle", "fetcher", "builder", "fission")
ROUTER, STORAGESVC = "http://router.fission", "http://storagesvc.fission"
# The first two would report to Fission's makers, and the last needs KEDA.
VALUES = {"analytics": False, "gaTrackingID": "", "preUpgradeChecks.enabled": False, "mqt_keda.enabled": False}


@dataclass(frozen=True)
class Release:
    programs: Path
    checkout: Path

    @property
    def chart(self):
        return self.checkout / "charts" / "fission-all"

    @property
    def version(self):
        return yaml.safe_load((self.chart / "Chart.yaml").read_text())["version"].removeprefix("v")

    @property
    def name(self):
        """The chart of Fission's main branch still has the version of the release before it."""
        is_main = self.version == "1.27.0" and (self.checkout / "crds" / "v1" / "fission.io_workflows.yaml").exists()
        return "main" if is_main else self.version

    @property
    def has_tenancy(self):
        return (self.checkout / "crds" / "v1" / "fission.io_fissiontenants.yaml").exists()

    def built_version(self):
        """What the programs say that they are, or "" if they were built without a version."""
        said = subprocess.run([self.programs / "fission-bundle", "--version"], env={}, capture_output=True, text=True)
        found = re.search(r'"Version":"v?(\d+\.\d+\.\d+)', said.stdout)
        return found[1] if found else ""


class Site(Cluster):
    variables = {"GOGC": "400"}
    left_out = ()

    def __init__(self, folder, release):
        super().__init__(folder)
        self.release = release
        self.kubelet = Kubelet(self, Images(release.programs))
        # As in any real cluster, a Pod is refused while its account does not exist.
        self.apiserver.command.remove("--disable-admission-plugins=ServiceAccount")
        self.apiserver.command.append("--feature-gates=ImageVolume=true")
        # With this etcd, a watch from "now" of a kind that seldom changes times out in the server's cache.
        self.apiserver.command.append("--watch-cache-sizes=replicationcontrollers#0")
        self.controllers.command.append("--controllers=deployment,replicaset,job,endpointslice,serviceaccount")

    def __enter__(self):
        super().__enter__()
        self.kubelet.start()
        return self

    def __exit__(self, *_):
        self.kubelet.stop()
        super().__exit__()

    def install(self, values):
        """Install or upgrade Fission with these Helm values, and wait until all of it runs."""
        self.values = values
        if not self.get("CustomResourceDefinition", "functions.fission.io"):
            self.kubectl("create", "--validate=false", "-k", self.release.checkout / "crds" / "v1")
        helm = [programs.fetch(PACKAGING) / "bin" / "helm", "--kubeconfig", self.kubeconfig]
        ours = VALUES | ({"crds.mode": "none"} if self.release.name == "main" else {})  # They are there already.
        settings = [f"--set-json={name}={json.dumps(value)}" for name, value in (ours | values).items()]
        release = ["fission", self.release.chart, "--namespace", "fission", "--create-namespace"]
        upgrading = self.get("Deployment", "webhook", "fission")
        # Helm 4 would refuse to undo what a scenario changed by hand.
        self._run([*helm, "upgrade", "--install", "--force-conflicts", *release, *settings])
        if upgrading:  # The chart has made it a new certificate, and the lab never refreshes a volume.
            self.kubectl("delete", "pods", "--namespace", "fission", "--selector", "svc=webhook-service")
        until(self.fission_is_ready, 120, "Fission to start", every=0.3)

    def upgrade(self, release, values):
        """As Fission's own guide has it: the CRDs first, and then the chart."""
        self.release, self.kubelet.images = release, Images(release.programs)
        self.kubectl(
            "apply", "--server-side", "--force-conflicts", "--validate=false", "-k", release.checkout / "crds" / "v1"
        )
        self.install(values)

    def fission_is_ready(self):
        assert not self.kubelet.crash, self.kubelet.crash
        for deployment in self.request("GET", self.path("Deployment", "", "fission"))["items"]:
            status, wanted = deployment["status"], deployment["spec"]["replicas"]
            assert status.get("observedGeneration") == deployment["metadata"]["generation"]
            counts = {status.get(count, 0) for count in ("replicas", "updatedReplicas", "availableReplicas")}
            assert counts == {wanted}, deployment["metadata"]["name"]
        # The webhook has no readiness probe, so only a request shows that it answers.
        probe = {"apiVersion": "fission.io/v1", "kind": "Environment", "metadata": {"name": "probe"}}
        spec = {"version": 3, "runtime": {"image": "probe"}}
        return self.request("POST", f"{self.path('Environment', '', 'default')}?dryRun=All", probe | {"spec": spec})

    def fission_processes(self):
        """Changes if any of Fission's own pods is replaced, or any of its containers restarts."""
        pods = [pod for pod in list(self.kubelet.pods.values()) if pod.metadata["namespace"] == "fission"]
        return {pod.metadata["name"]: [container.starts for container in pod.containers] for pod in pods}

    def master_key(self):
        """Of Fission's internal signing, which it has from 1.23."""
        secret = self.get("Secret", "fission-internal-auth", "fission")
        return base64.b64decode(secret["data"]["secret"]).decode() if secret else ""

    def fission(self, *arguments):
        """Fission's own command line. The lab has no port forwarding, so it is told where storagesvc is."""
        return self._run([self.release.programs / "fission", *arguments], FISSION_STORAGESVC_URL=STORAGESVC)

    def shell(self, line, edits=None):
        """A line as an operator would paste it. `edits` is what they would type into `kubectl edit`."""
        return self._run(
            ["/bin/sh", "-c", line],
            PATH=f"{programs.find('kubectl').parent}:{self.release.programs}:{os.defpath}",
            FISSION_NAMESPACE="fission",  # Where the command line finds the key that uploads are signed with.
            FISSION_STORAGESVC_URL=STORAGESVC,
            KUBE_EDITOR=f"{sys.executable} -I {editor.__file__}",
            LAB_EDITS=json.dumps(edits or {}),
        )

    def call(self, path, method="GET", host="", timeout=40):
        """The router's status and body. Status 0 means that no answer came in time."""
        try:
            response = session().request(
                method, ROUTER + path, headers={"Host": host or None}, timeout=timeout, allow_redirects=False
            )
        except (requests.Timeout, requests.ConnectionError):
            return 0, ""
        return response.status_code, response.text

    def invocations(self, namespace, cause):
        """How often the namespace's functions have run for this timer, watched object, topic or queued request."""
        logs = (self.folder / "pods").glob(f"{namespace}.*/*.log")
        return sum(log.read_text(errors="replace").count(f"invoked for {cause}\n") for log in logs)

    def wait_for_router_resync(self):
        """Until the router has walked all the cluster's triggers, as it does each minute with FissionTenants."""
        name = f"marker-{uuid4().hex[:8]}"
        self.namespace(name, labelled=False, **{"fission.io/enabled": "false"})
        self.create(fission.trigger(name, name, f"/{name}", "none"))
        until(lambda: self.get("HTTPTrigger", name, name).get("status"), 90, "the router's resync", every=0.5)
        self.delete("Namespace", name)

    def stored_archives(self):
        return asyncio.run(storagesvc.stored_ids(STORAGESVC, self.master_key()))

    def _run(self, command, **variables):
        variables |= {"HOME": str(self.folder), "USER": "lab", "KUBECONFIG": str(self.kubeconfig)}
        # `fission package update` can lose a race with Fission's own controllers, and then says to try again.
        for _ in range(3):
            done = subprocess.run(command, env=variables, cwd=self.folder, capture_output=True, text=True, timeout=300)
            if done.returncode == 0 or "the object has been modified" not in done.stdout + done.stderr:
                break
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
