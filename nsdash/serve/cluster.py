"""The checks of the cluster that come before a worker starts. Each fails with one line that names the cause."""

import asyncio
from contextlib import suppress

from django.utils import timezone

from controller.components import catalog
from controller.config import Config
from controller.database.db import writing
from controller.kube import leases
from controller.kube.client import KubeClient
from controller.kube.errors import ApiError
from controller.leader.cluster_lease import note_if_superseded
from controller.models import Cluster
from controller.worker.runtime import verify_cluster


def describe_cluster(config: Config, *, verify: bool = False) -> str:
    """Check the kubeconfig and the components, and return the cluster's address and context.

    With `verify`, also check that the database belongs to this cluster. That reads the Lease too, so that a database
    that was restored from a backup is recognised before any token is accepted.
    """
    catalog.load(config.components)
    cluster = Cluster.load() if verify else None

    async def check() -> tuple[str, leases.WriterLease | None]:
        async with KubeClient(config.kubeconfig, config.context) as client:
            lease = None
            if cluster and cluster.uid and await verify_cluster(client, cluster):
                with suppress(ApiError, TimeoutError):  # The leader reads the Lease again later.
                    lease = await asyncio.wait_for(leases.read(client), 3)
            context = (await client.connect()).context
            return f"{client.server} ({f'context {context}' if context else 'in-cluster'})", lease

    description, lease = asyncio.run(check())
    if lease:
        with writing():
            note_if_superseded(lease, timezone.now())
    return description
