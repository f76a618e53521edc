"""The cluster that a release is recorded on, and that today's code then finds."""

from controller.profiles.shipped import definition
from controller.sandbox import fission
from tests.support.fission import apply, working_function
from tests.support.fission_sources import Own
from tests.support.profiles import quota, thing

MASS = ("mass-1", "mass-2", "mass-3")
HOLDS = {"team-listed": "StillServed", "by-list": "SettingChanged"} | dict.fromkeys(MASS, "MassRemoval")
STAYING = ("steady", "paused", "paused-a-while")
TIERED = ("held-1", "held-2", "released")  # Their profile has lost its LimitRange.
NAMESPACES = (*STAYING, *HOLDS, *TIERED, "departed", "unlabelled")
SECRET = "made-up-credential"
KEPT = [quota(), thing("ConfigMap", "settings", data={"key": f"{SECRET}-of-the-profile"})]
SETTINGS = {
    "NSDASH_COMPONENTS": "quota.Quota",
    "NSDASH_REMOVAL_GRACE": "3s",
    "NSDASH_HISTORY_RETENTION": 0,  # The recordings grow old.
}


def build(cluster):
    """Fission in static mode, and every namespace, with no label yet."""
    fission.install_crds(cluster, [*Own().crds("1.27.0"), definition()])
    apply(cluster, Own().install("1.27.0", "static"))
    for name in NAMESPACES:
        if not cluster.get("Namespace", name):
            cluster.namespace(name, labelled=False)
    for name in ("team-listed", "steady", "unlabelled"):
        working_function(cluster, name, path=f"/{name}")


def namespace_uids(cluster):
    return {name: cluster.get("Namespace", name)["metadata"]["uid"] for name in ("kube-system", *NAMESPACES)}
