"""Components as a user would write them, which a namespace's labels switch on."""

from typing import Self

from controller.components import Component, Finding, Kind, KubeObject, Reader, Result

RBAC = "rbac.authorization.k8s.io"


def manifest(api_version, kind, name, snapshot, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": snapshot.name}, **fields}


class Writer(Component):
    async def attach(self, context):
        await context.ensure()

    async def detach(self, context):
        await context.remove()


class GuardRails(Writer):
    """Nothing here is spelled as the server stores it."""

    name = "rails"

    def objects(self, snapshot):
        if "rails" not in snapshot.labels:
            return []
        if snapshot.labels["rails"] == "crash":
            raise KeyError("tier")
        hard = {"memory": snapshot.labels.get("memory", "2048Mi"), "cpu": "0.5"}
        role = {"kind": "ClusterRole", "name": "view"}
        return [
            manifest("networking.k8s.io/v1", "NetworkPolicy", "deny", snapshot, spec={"podSelector": {}}),
            manifest("v1", "ResourceQuota", "quota", snapshot, spec={"hard": hard}),
            manifest("v1", "LimitRange", "limits", snapshot, spec={"limits": [{"type": "Container", "max": hard}]}),
            manifest(
                f"{RBAC}/v1",
                "RoleBinding",
                "devs",
                snapshot,
                roleRef=role,
                subjects=[{"kind": "Group", "name": "devs"}],
            ),
            manifest("v1", "ServiceAccount", "puller", snapshot, imagePullSecrets=[{"name": "registry"}]),
            manifest("v1", "ConfigMap", "settings", snapshot, data={"colour": "blue"}),
        ]


class Pruning(Writer):
    """A ConfigMap for each word of the label `maps`."""

    name, label, prune = "pruning", "maps", True

    def objects(self, snapshot):
        names = snapshot.labels.get(self.label, "").split(".")
        return [manifest("v1", "ConfigMap", name, snapshot) for name in names if name]


class Hoarding(Pruning):
    name, label, prune = "hoarding", "hoard", False


class Odd(Writer):
    """A Secret, and a kind whose plural no rule would guess."""

    name = "odd"

    def objects(self, snapshot):
        if "odd" not in snapshot.labels:
            return []
        return [
            manifest("example.com/v1", "Goose", "gander", snapshot, spec={"loud": True}),
            manifest("v1", "Secret", "password", snapshot, stringData={"password": "hunter2"}),
        ]


class Goose(KubeObject):
    kind = Kind("example.com/v1", "Goose")

    loud: bool

    @classmethod
    def read(cls, raw: Reader) -> Self:
        return cls(loud=bool(raw.value("spec.loud", bool)))


class Listener(Component):
    name, reads = "listener", (Goose,)

    async def attach(self, context):
        geese = context.snapshot.all(Goose)
        return Result(
            [Finding("warning", "Noise", each.title, "It is loud.", "Feed it.") for each in geese if each.loud]
        )

    async def detach(self, context):
        pass
