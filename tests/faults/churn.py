"""Labels, unlabels, deletes and resyncs namespaces at random, in the background. It changes profiles and triggers."""

import http.client
import random
import threading
from contextlib import suppress

import psycopg
import requests

from controller.kube.errors import ApiError
from controller.kube.kinds import MANAGED_BY, ON_REMOVE
from controller.profiles.kinds import DEFINITION
from controller.profiles.shipped import definition
from controller.sandbox.fission import KINDS, install_crds, schemaless_crd, trigger
from controller.tenant_status import shipped as for_statuses
from tests.support.cluster import LABEL
from tests.support.product import session
from tests.support.profiles import binding, deny_all, limits, profile, quota

NAMES = [f"t{number:02}" for number in range(24)]
TIERS = ("small", "large")
TEAMS = ("red", "blue", "green")
WEIGHTS = {"label": 8, "unlabel": 5, "delete": 1, "resync": 6, "move": 4, "edit_profile": 1, "tamper": 1, "release": 3}
WEIGHTS |= {"break_or_mend": 5, "edit_labels": 2, "start_or_end_a_pod": 1, "edit_access": 1}


class Churn:
    def __init__(self, cluster, app, seed):
        self.cluster, self.app, self.random = cluster, app, random.Random(seed)
        self.resyncs = {}  # The highest generation accepted, by UID.
        self.foreign = []
        self.steps = 0
        self.upgraded_at = 0  # The last line of history from before there were profiles.
        self.http = session()
        self.http.headers["Authorization"] = f"Bearer {app.token}"

    def install_profiles(self):
        has_it = self.cluster.get("CustomResourceDefinition", DEFINITION)  # The chart brings both CRDs.
        ours = [] if has_it else [definition(), for_statuses.definition()]
        install_crds(self.cluster, [*ours, *map(schemaless_crd, KINDS)])
        self.cluster.create(profile("rails", deny_all(), on_remove="keep"))
        self.cluster.create(profile("access", binding(group="auditors"), audited="yes"))
        for tier in TIERS:
            self.cluster.create(self.some_profile(tier))

    def some_profile(self, tier):
        """The LimitRange comes and goes, so that objects are pruned and that is sometimes held."""
        objects = [quota(str(self.random.randrange(1, 99)), labels={"for": "${namespace}"})]
        return profile(tier, *objects, *([limits()] if self.random.random() < 0.6 else []), tier=tier)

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
        action = self.random.choices(list(WEIGHTS), WEIGHTS.values())[0]
        if action in ("resync", "edit_profile", "edit_access", "release", "break_or_mend"):
            getattr(self, action)(name)
        elif not self.cluster.get("Namespace", name):
            self.create(name)
        elif action == "delete":
            self.cluster.delete("Namespace", name)
        elif action == "move":
            self.cluster.label(name, self.random.choice([*TIERS, None]), "tier")
        elif action in ("edit_labels", "start_or_end_a_pod"):
            getattr(self, action)(name)
        elif action == "tamper":
            self.cluster.patch("NetworkPolicy", "deny", name, spec={"ingress": [{}]})
            self.cluster.delete("ResourceQuota", "tenant", name)
        else:
            getattr(self.cluster, action)(name)

    def edit_profile(self, _):
        tier = self.random.choice(TIERS)
        self.cluster.patch("TenantProfile", tier, spec=self.some_profile(tier)["spec"])

    def edit_access(self, _):
        """With no label to select by, it would bind every tenant."""
        selector = {"matchLabels": {"audited": self.random.choice(["yes", None])}}
        self.cluster.patch("TenantProfile", "access", spec={"namespaceSelector": selector})

    def edit_labels(self, name):
        """As a tenant may: it copies an object with its labels, or edits those of one that nsdash has recorded."""
        if not (found := self.cluster.get("ResourceQuota", "tenant", name)):
            return
        how = self.random.choice(["copy", "keep", "strip"])
        if how == "copy":
            copy = self.cluster.make("LimitRange", "copy", name, found["metadata"]["labels"], spec={"limits": []})
            self.foreign.append((self.cluster.get("Namespace", name)["metadata"]["uid"], copy))
        elif self.is_recorded(found["metadata"]["uid"]):
            labels = {ON_REMOVE: "keep"} if how == "keep" else {MANAGED_BY: None}
            metadata = {"labels": labels, "resourceVersion": found["metadata"]["resourceVersion"]}
            self.cluster.patch("ResourceQuota", "tenant", name, metadata=metadata)

    def is_recorded(self, uid):
        with suppress(psycopg.Error):
            return self.app.query(f"SELECT 1 FROM controller_ownedobject WHERE uid = '{uid}'")

    def start_or_end_a_pod(self, name):
        """None starts in a namespace that has lost its label, where it would race with the removal."""
        if self.cluster.get("Pod", "job", name):
            self.cluster.delete("Pod", "job", name)
        elif LABEL in self.cluster.get("Namespace", name)["metadata"]["labels"]:
            self.cluster.make("Pod", "job", name, spec={"containers": [{"name": "job", "image": "example.com/job"}]})

    def break_or_mend(self, name):
        if self.cluster.get("HTTPTrigger", "broken", name):
            self.cluster.delete("HTTPTrigger", "broken", name)
        else:
            self.cluster.create(trigger(name, "broken", f"/{name}", "missing"))

    def release(self, _):
        self.http.post(f"{self.app.url}/api/v1/release", timeout=10)

    def create(self, name):
        audited = "yes" if int(name[1:]) % 4 == 1 else "no"
        team = TEAMS[int(name[1:]) % len(TEAMS)]
        uid = self.cluster.namespace(name, labelled=False, tier=self.random.choice(TIERS), audited=audited, team=team)
        if int(name[1:]) % 8 == 0:  # It is all that the profile asks for, so it fails no tenant.
            self.foreign.append((uid, self.cluster.make("LimitRange", "tenant", name, spec=limits()["spec"])))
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
