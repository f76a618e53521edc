"""A component of your own: every tenant gets a pod quota, and is asked to name its owner."""

from controller.components import Component, Context, Finding, Fix, Kind, Result, Snapshot


class Quota(Component):
    name = "quota"
    writes = (Kind("v1", "ResourceQuota", "resourcequotas"),)

    def objects(self, snapshot: Snapshot) -> list[dict]:
        metadata = {"name": "tenant-quota", "namespace": snapshot.name}
        return [
            {
                "apiVersion": "v1",
                "kind": "ResourceQuota",
                "metadata": metadata,
                "spec": {"hard": {"pods": "50"}},
            }
        ]

    async def attach(self, context: Context) -> Result:
        await context.ensure()
        name = context.snapshot.name
        if "owner" in context.snapshot.labels:
            return Result()
        fix = Fix("Name its team", f"kubectl label namespace {name} owner=TEAM")
        return Result([Finding("warning", "NoOwner", f"Namespace/{name}", "Nobody owns this namespace.", fix)])

    async def detach(self, context: Context) -> None:
        await context.remove()
