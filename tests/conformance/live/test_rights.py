"""Takes each right in turn from nsdash's fetcher and builder roles, and records what stops working.

The namespace's accounts and bindings are nsdash's alone. Each trial uses a new function, since a
specialised pod would hide a missing right.
"""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import requests

from controller.components import roles
from controller.contract.proof import role_name
from controller.kube.kinds import is_ours
from tests.conformance import recording
from tests.conformance.lab import registry
from tests.conformance.live.functions import build_outcome, create_environment, create_function
from tests.support.cluster import PROVISIONED
from tests.support.product import session
from tests.support.waiting import until

NAME = "rights"
# With signing on, a runtime cannot call its own fetcher, so WebSocket events could not be tried.
VALUES = {"internalAuth.enabled": False, "executor.enableOCIImageVolume": False}


class Trials:
    """Each public method does one thing that a pod's account is for, and returns whether it worked."""

    def __init__(self, site, image):
        self._site, self._image, self._numbers = site, image, itertools.count()
        self._oci = "oci" in site.fission("package", "create", "--help")

    def failing(self, account):
        names = ["build"]
        if account == "fission-fetcher":
            names = ["function", "secret", "configmap", "websocket", *(["oci"] if self._oci else [])]
        with ThreadPoolExecutor() as pool:
            worked = list(pool.map(lambda name: getattr(self, name)(f"{name}-{next(self._numbers)}"), names))
        return [name for name, ok in zip(names, worked, strict=True) if not ok]

    def function(self, name, *flags):
        return self._answers(name, create_function(self._site, NAME, "poolmgr", name, *flags))

    def secret(self, name):
        return self.function(name, "--secret", "wanted")

    def configmap(self, name):
        return self.function(name, "--configmap", "wanted")

    def oci(self, name):
        named = ["--namespace", NAME, "--name", name]
        self._site.fission("function", "create", *named, "--env", "text", "--oci", self._image)
        self._site.fission("httptrigger", "create", *named, "--function", name, "--url", f"/{NAME}/{name}")
        return self._answers(name, "from an image")

    def websocket(self, name):
        """A runtime tells its fetcher of a connection, and the event that this writes keeps the pod from the reaper."""
        pod = self._site.request("GET", f"{self._pods}?labelSelector=environmentName%3Dsockets")["items"][0]
        before = self._events(pod)
        try:
            session().get(f"http://{pod['status']['podIP']}:8000/wsevent/start", timeout=5)
            return until(lambda: self._events(pod) > before, 5)
        except (requests.RequestException, AssertionError):
            return False

    def build(self, name):
        create_function(self._site, NAME, "source", name, "--secret", "wanted", "--configmap", "wanted")
        return build_outcome(self._site, NAME, name) == "succeeded"

    @property
    def _pods(self):
        return self._site.path("Pod", "", NAME)

    def _events(self, pod):
        query = f"fieldSelector=involvedObject.uid%3D{pod['metadata']['uid']},reason%3DWsConnectionStarted"
        return len(self._site.request("GET", f"{self._site.path('Event', '', NAME)}?{query}")["items"])

    def _answers(self, name, text):
        def routed():
            answer = self._site.call(f"/{NAME}/{name}", timeout=15)
            return answer[0] != 404 and answer

        return until(routed, 10) == (200, text)


def rights_of(account):
    return [
        (verb, resource, rule["apiGroups"][0])
        for rule in roles.POD_ACCOUNTS[account]
        for resource in rule["resources"]
        for verb in rule["verbs"]
    ]


def grant(site, account, rights):
    """Make nsdash's role exactly these. Its chart owns the role, so nsdash does not put it back."""
    rules = [roles.rule(group, resource, verb) for verb, resource, group in rights]
    site.patch("ClusterRole", role_name(account), rules=rules)
    for verb, resource, group in rights_of(account):
        wanted = (verb, resource, group) in rights
        until(lambda r=(verb, resource, NAME, group), w=wanted: site.allowed(f"{NAME}:{account}", *r) == w)


def leave_only_nsdashs_accounts(site, app):
    for binding in site.request("GET", site.path("RoleBinding", "", NAME))["items"]:
        if binding["subjects"][0]["name"] in roles.POD_ACCOUNTS and not is_ours(binding):
            site.delete("RoleBinding", binding["metadata"]["name"], NAME)
    site.kubectl("delete", "serviceaccounts", "--namespace", NAME, *roles.POD_ACCOUNTS)
    until(lambda: site.our_names(NAME) == PROVISIONED)
    app.wait(NAME, health="ok")


def prepare(site, app):
    site.label(NAME)
    app.wait(NAME, served="yes")
    leave_only_nsdashs_accounts(site, app)
    site.make("Secret", "wanted", NAME, stringData={"key": "value"})
    site.make("ConfigMap", "wanted", NAME, data={"key": "value"})
    create_environment(site, NAME, poolsize=4)
    sockets = ["--name", "sockets", "--image", "lab/runtime", "--version", "3", "--poolsize", "1"]
    site.fission("environment", "create", "--namespace", NAME, *sockets)


def wait_for_pools(site):
    def ready():
        deployments = site.request("GET", site.path("Deployment", "", NAME))["items"]
        return len(deployments) == 3 and all(
            d["status"].get("readyReplicas") == d["spec"]["replicas"] for d in deployments
        )

    until(ready, 90, "the pools")


def test_nsdashs_accounts_are_enough_and_each_right_is_tried(lab, mode):
    values = VALUES | {"additionalFissionNamespaces": [NAME] if mode == "static" else []}
    with lab(mode, values, [NAME]) as (site, app), registry.serving("from an image") as image:
        prepare(site, app)
        trials, broken = Trials(site, image), {}
        for account in roles.POD_ACCOUNTS:
            rights = rights_of(account)
            wait_for_pools(site)
            assert trials.failing(account) == []
            for taken in rights:
                grant(site, account, [each for each in rights if each != taken])
                wait_for_pools(site)
                verb, resource, group = taken
                failing = broken[f"{account} {verb} {resource}.{group}".rstrip(".")] = trials.failing(account)
                if failing:
                    [finding] = [f for f in app.wait(NAME, "failed")["findings"] if f["component"] == "accounts"]
                    assert f"{account} may not {verb} {resource}" in finding["message"]
                    assert "helm upgrade" in finding["fix"]
                site.kubectl("delete", "functions,httptriggers", "--all", "--namespace", NAME)
                site.kubectl("delete", "pods", "--namespace", NAME, "--selector", "managed=false")
            grant(site, account, rights)

    path = recording.FOLDER / f"{site.release.name}-{mode}" / "rights.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{\n" + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in broken.items()) + "\n}\n")
